/* File access under a root. Paths are the image's own: links and `..` never leave the root.
 * Only regular files are opened, so that a FIFO or a device in a file's place cannot block. */
#pragma once

#include "base/error.h"
#include "base/file_tree.h"

#include <sys/stat.h>

struct root {
    /* An archive's index, or what is known of a directory. NULL for the root that this process sees. */
    struct file_node *tree;
    /* Whom the image runs as. NULL in our own root, and in one that was unpacked without its owners. */
    struct file_user *user;
};

extern const struct root own_root;

/* A root that remembers its lookups, for files that do not change. */
struct root root_in_directory(const char *directory);
/* Whether the job would get EACCES where we did. In an unpacked image, it may be only we who lack permission.
 */
bool root_denies_the_job(const struct root *root);

/* These set errno when they fail. */
const char *file_real_path(const struct root *root, const char *path);
bool file_stat(const struct root *root, const char *path, struct stat *status);
/* For mapping and pread. The caller closes the extent's descriptor. */
bool file_open_extent(const struct root *root, const char *path, struct stat *status,
                      struct file_extent *extent);

bool file_exists(const struct root *root, const char *path);
bool file_is_directory(const struct root *root, const char *path);
bool file_is_executable(const struct root *root, const char *path);

/* The first LIMIT bytes, with a NUL after them, or NULL. */
char *file_read(const struct root *root, const char *path, size_t limit, size_t *length);
/* The same, as a string. */
char *file_head(const struct root *root, const char *path, size_t limit);
/* The first MiB, which holds all of any configuration or /proc file that we read. */
char *file_text(const struct root *root, const char *path);

/* The names in DIRECTORY that match PATTERN, in version order. */
string_vec file_list(const struct root *root, const char *directory, const char *pattern);
/* The existing paths that match PATTERN, in which any component may hold wildcards, under DIRECTORY.
 * Where links give a directory several names, a wildcard searches it only under the first. */
string_vec file_glob(const struct root *root, const char *directory, const char *pattern);
const char *file_glob_first(const struct root *root, const char *directory, const char *pattern);

/* It waits for room even if FD does not block. Sets errno when it fails. */
bool file_write_all(int fd, const void *data, size_t size);
