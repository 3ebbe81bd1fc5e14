/* The files of an image archive, by the names that its manifests use: JSON documents, and layers.
 *
 * A directory or a plain tar on disk is read where it lies, and only as far as it is asked for. A pipe or a
 * compressed tar passes only once, and its manifest may come last, so each layer is recorded as it passes. */
#pragma once

#include "archive/overlay.h"
#include "archive/spool.h"
#include "base/files.h"

#include <jansson.h>

struct blobs {
    struct root root;
    const char *directory; /* under ROOT */
    struct map recorded_layers;
    struct spool spool;
    size_t arena_size_at_start;
};

/* PATH may be `-`, for stdin. */
bool blobs_open(struct blobs *blobs, const char *path, const char *temporary_directory, struct error *error);

bool blobs_have(const struct blobs *blobs, const char *name);
/* Always false. */
bool blobs_explain_absence(const char *name, struct error *error);
/* Fails where the blob is missing, or has another size than SIZE. */
bool blobs_check_size(const struct blobs *blobs, const char *name, uint64_t size, struct error *error);
/* The caller releases the result, unless it is NULL. */
json_t *blobs_read_json(const struct blobs *blobs, const char *name, struct error *error);
bool blobs_apply_layer(struct blobs *blobs, const char *name, struct overlay *overlay, struct error *error);
