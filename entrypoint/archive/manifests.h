/* The images that an archive holds, from its index.json (OCI) or manifest.json (Docker). */
#pragma once

#include "archive/blobs.h"

struct listed_layer {
    const char *blob;
    bool has_size;
    uint64_t size;
    bool is_encrypted;
};

struct listed_image {
    string_vec names;
    const char *platform; /* as linux/arm64, or with a variant as linux/arm64/v8 */
    const char *config_blob;
    VEC(struct listed_layer) layers; /* the lowest first */
};

typedef VEC(struct listed_image) listed_image_vec;

/* On success there is at least one. */
bool manifests_list_images(const struct blobs *blobs, listed_image_vec *images, struct error *error);
