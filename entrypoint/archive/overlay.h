/* The file tree that layers add up to, by the rules of the OCI image specification's "Image Layer Filesystem
 * Changeset". It exists only in memory, so no name in a layer can reach a real file. */
#pragma once

#include "archive/tar.h"

struct overlay {
    struct file_node *top;
    uint32_t layer; /* the one being applied, counted from 1 */
    uint32_t last_inode;
    struct map device_whiteouts; /* of this layer, by their names in it */
};

struct overlay overlay_new(void);
void overlay_begin_layer(struct overlay *overlay);
/* A regular file's entry must have its extent. */
bool overlay_apply(struct overlay *overlay, const struct tar_entry *entry, struct error *error);
