/* An image in an archive or an OCI layout, opened as a root without being unpacked. */
#pragma once

#include "base/files.h"

#include <jansson.h>

struct image_archive_request {
    const char *path;
    const char *image_name; /* or NULL */
    const char *platform;   /* or NULL */
    const char *temporary_directory;
};

/* The caller releases *CONFIG, which is the image's config. The root's descriptors stay open. */
bool image_archive_open(const struct image_archive_request *request, struct root *root, json_t **config,
                        struct error *error);
