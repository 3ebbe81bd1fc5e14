/* An image in an archive or an OCI layout, opened as a root without being unpacked. An archive holds files,
 * which OCI calls blobs, and some of them describe its images. */
#pragma once

#include "archive/layers.h"
#include "base/files.h"
#include "io/json_fields.h"

struct image_archive {
    const char *path;
    const char *wanted_name;     /* or NULL */
    const char *wanted_platform; /* or NULL */
    const char *temporary_directory;

    /* What was opened. */
    struct root root; /* Its descriptors stay open. */
    const char *name; /* NULL if it has no tag */
};

/* Returns the image's config, which the caller releases, or NULL. The rest of this header is for the folder.
 */
json_t *image_archive_open(struct image_archive *archive, struct error *error);

/* The files, by the names that the manifests use: blobs.c
 *
 * A directory or a plain tar on disk is read where it lies, and only as far as it is asked for. A pipe or a
 * compressed tar passes only once, and its manifest may come last, so each layer is recorded as it passes. */

struct blobs {
    struct root root;
    const char *directory; /* under ROOT */
    struct overlay files;
    struct map recorded_layers;
    struct spool spool;
};

/* PATH may be `-`, for stdin. */
bool blobs_open(struct blobs *blobs, const char *path, const char *temporary_directory, struct error *error);

bool blobs_have(const struct blobs *blobs, const char *name);
/* Fails where the blob is missing, or where SIZE is neither 0 nor its size. */
bool blobs_check(const struct blobs *blobs, const char *name, uint64_t size, struct error *error);
/* The caller releases the result, unless it is NULL. */
json_t *blobs_read_json(const struct blobs *blobs, const char *name, struct error *error);

/* Records those of the named layers that are compressed, side by side. Their faults show when they are
 * applied. */
void blobs_record_layers(struct blobs *blobs, const string_vec *names);
bool blobs_apply_layer(struct blobs *blobs, const char *name, struct overlay *overlay, struct error *error);

/* The images, from index.json (OCI) or manifest.json (Docker): manifests.c */

struct listed_layer {
    const char *blob;
    uint64_t size; /* 0 if the manifest does not say */
};

struct listed_image {
    string_vec names;
    const char *platform; /* as linux/arm64, or with a variant as linux/arm64/v8 */
    const char *config_blob;
    bool is_encrypted;
    VEC(struct listed_layer) layers; /* the lowest first */
};

typedef VEC(struct listed_image) listed_image_vec;

/* On success there is at least one. */
bool manifests_list_images(const struct blobs *blobs, listed_image_vec *images, struct error *error);
