/* The files of one image, each read once however many processes are modelled over them. */
#pragma once

#include "base/files.h"
#include "stack/elf/elf.h"
#include "stack/loader/ldcache.h"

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
    const char *unreadable; /* Why a file could not be read, where the job's loader would have read it. */
    struct map binaries_by_path, binaries_by_identity, directories, loaders;
    struct ldcache *cache;
};

struct image *image_new(struct root root, const char *working_directory);
/* NULL where the loader would see no file and search on. */
struct binary *image_binary(struct image *image, const char *path);
/* PATH made absolute and free of `..`, or NULL if it is no directory. */
const char *image_directory(struct image *image, const char *path);
const struct ldcache *image_cache(struct image *image);
