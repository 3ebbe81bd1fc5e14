/* What is built into an image's dynamic loader, read from the loader itself. */
#pragma once

#include "stack/loader/image.h"

struct glibc {
    const char *path;
    struct binary *binary;
    uint16_t machine;
    string_vec default_directories;
    const char *lib_token; /* what $LIB stands for */
    bool has_hwcaps, has_legacy_hwcaps;
};

/* The loader at PATH, or the image's usual one if PATH is NULL. NULL if that is absent or is not glibc's. */
const struct glibc *glibc_find(struct image *image, const char *path, struct error *error);

/* What $PLATFORM stands for on this processor. */
const char *glibc_platform(const struct glibc *glibc);
/* The names under glibc-hwcaps/ that this processor can run, best first. */
string_vec glibc_hwcaps(const struct glibc *glibc);
/* Whether SONAME is one of glibc's own libraries. */
bool glibc_owns(const char *soname);
