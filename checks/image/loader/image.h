/* The files of one image, each read once however many processes are modelled over them. */
#pragma once

#include "base/files.h"
#include "image/elf/elf.h"

/* One file, by whatever paths it is reached. */
struct binary {
    const struct elf *elf;
    const char *identity;            /* device and inode */
    struct device_code *device_code; /* filled on first use */
    struct found_version *version;   /* filled on first use */
};

struct image {
    struct root root;
    const char *working_directory;
    struct map directories;

    /* The image that image_new made. Only there are the fields below filled in. */
    struct image *base;
    const char *unreadable; /* why we could not read something that the job's loader would have read */
    bool has_hung;          /* A search outside the job's own directories ran out of time. */
    struct map binaries_by_path;
    struct map binaries_by_identity;
};

struct image *image_new(struct root root, const char *working_directory);
/* The same files, as seen from another working directory. */
struct image *image_at(struct image *image, const char *working_directory);
/* Keeps the first reason why what was read proves nothing. */
void image_give_up(struct image *image, const char *why);

/* NULL where the loader would see no file and search on. PATH is absolute. */
struct binary *image_binary(struct image *image, const char *path);
/* PATH made absolute and free of `..`, or NULL if it is no directory. */
const char *image_directory(struct image *image, const char *path);
/* The files under DIRECTORY that match PATTERN, with their directories as image_directory gives them. */
string_vec image_glob(struct image *image, const char *directory, const char *pattern);
struct reader image_cache(struct image *image);

/* What is built into an image's dynamic loader, read from the loader itself (glibc.c). */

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

/* /etc/ld.so.cache, in its old, new and compat layouts (ldcache.c). */

/* The paths for GLIBC's machine under NAME, or all of them if NAME is NULL. A corrupt cache is empty, as it
 * is to the loader. */
string_vec ldcache_paths(struct reader cache, const struct glibc *glibc, const char *name);
/* The paths for NAME that GLIBC could take, best first. */
string_vec ldcache_find(struct reader cache, const struct glibc *glibc, const char *name);
