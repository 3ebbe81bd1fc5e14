/* What is built into an image's dynamic loader, read from the loader itself. */
#pragma once

#include "image/loader/image.h"

struct glibc {
    const char *path;
    struct binary *binary;
    uint16_t machine;
    string_vec default_directories;
    const char *lib_token;       /* what $LIB stands for */
    const char *platform;        /* what $PLATFORM stands for on this processor */
    string_vec hwcaps;           /* the names under glibc-hwcaps/ that this processor can run, best first */
    string_vec subdirectories;   /* those and the legacy ones, which are searched before their directory */
    bool settles_stack_at_start; /* From 2.41, a dlopen cannot make the stack executable. */
};

/* The loader at PATH, or the image's usual one if PATH is NULL. NULL if that is absent or is not glibc's. */
const struct glibc *glibc_find(struct image *image, const char *path, struct error *error);

/* Whether SONAME is one of glibc's own libraries. */
bool glibc_owns(const char *soname);
