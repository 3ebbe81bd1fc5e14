/* From layers to a file tree.
 *
 * A plain layer on disk is only indexed: the tree points at each file where it lies. A compressed layer, or
 * one from a pipe, passes only once, before anyone knows which of its files the verdict needs. So it is
 * recorded: its entries, and an excerpt of each file, go to a temporary file. Layers can be recorded in any
 * order and side by side, and are then replayed from the lowest up.
 *
 *   plain        tar ------------------------------------> overlay
 *   compressed   tar --> excerpts --> spool --> replay --> overlay */
#pragma once

#include "archive/tar.h"
#include "base/quantity.h"

/* A temporary file: spool.c. It has no name, so nothing is left behind however the process ends. It is
 * made when it is first needed, and failure is sticky. */

/* A hole saves room only where it covers whole blocks of the disk. */
enum { BLOCK_SIZE = 4 * KIB, MIN_HOLE = 2 * BLOCK_SIZE };

struct spool {
    const char *directory;
    const char *failure;
    bool is_open;
    int fd;
    uint64_t size; /* with its holes */
};

int spool_descriptor(struct spool *spool);
void spool_write(struct spool *spool, struct reader bytes);
/* Leaves a hole, which reads as zeros and takes no room. */
void spool_skip(struct spool *spool, uint64_t count);
/* Moves the next COUNT bytes of TAR's current file to the spool, and leaves holes for runs of zeros. */
void spool_copy(struct spool *spool, struct tar *tar, uint64_t count);
/* Makes a hole at the end readable. More may be written later. */
void spool_finish(struct spool *spool);

/* What is kept of a file: excerpt.c */

/* Gives ENTRY, which is TAR's current one, an extent in the spool if it is a file and has none yet. */
void excerpt_keep(struct tar *tar, struct tar_entry *entry, struct spool *spool);

/* The tree that layers add up to: overlay.c. It exists only in memory, so no name in a layer can reach a
 * real file. */

struct overlay {
    struct file_node *top;
    uint32_t layer; /* the one being applied, counted from 1 */
    uint32_t last_inode;
    struct map device_whiteouts; /* of this layer, by their names in it */
    size_t arena_size_at_start;
};

struct overlay overlay_new(void);
void overlay_begin_layer(struct overlay *overlay);
/* A regular file's entry must have its extent. */
bool overlay_apply(struct overlay *overlay, const struct tar_entry *entry, struct error *error);
/* Whether all that was allocated since overlay_new is within the limit. */
bool overlay_fits(const struct overlay *overlay, struct error *error);

/* Whole layers: layers.c. Those that take a tar close it. */

struct recorded_layer {
    struct spool *spool;
    VEC(uint64_t) entries; /* where each lies in the spool */
    struct error error;    /* It matters only if the chosen image uses this layer. */
};

bool layer_close(struct tar *tar, struct spool *spool, struct error *error);
bool layer_apply(struct tar *tar, struct spool *spool, struct overlay *overlay, struct error *error);
struct recorded_layer layer_record(struct tar *tar, struct spool *spool);
bool layer_replay(const struct recorded_layer *layer, struct overlay *overlay, struct error *error);
