/* The files of one image, each read once however many processes are modelled over them. */
#pragma once

#include "base/files.h"
#include "image/elf/elf.h"
#include "image/loader/ldcache.h"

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
    struct ldcache *cache;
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
const struct ldcache *image_cache(struct image *image);
