/* A tree of files in memory, and the resolution of paths in it as the kernel does under chroot.
 * The tree either mirrors a directory, and grows as it is explored, or is the whole index of an archive. */
#pragma once

#include "base/map.h"
#include "base/text.h"

#include <sys/types.h>

typedef VEC(gid_t) gid_vec;

/* Where a file's bytes lie, in a descriptor that other files may share. */
struct file_extent {
    int fd;
    uint64_t offset;
    uint64_t size;
};

struct file_node {
    struct file_node *parent; /* The top of the tree is its own parent. */
    const char *name;
    mode_t mode;
    uid_t owner;
    gid_t group;
    union {
        struct map children;       /* of a directory */
        const char *link_target;   /* of a symbolic link */
        struct file_extent extent; /* of a regular file in an archive; it may hold only the file's start */
    };

    const char *disk_path; /* Set only in a mirror. */

    /* Set only in an archive. */
    uint64_t size;
    uint32_t inode;
    uint32_t layer; /* the last that wrote this, or anything below it */
};

/* Whose permissions hold in a tree. Where a function takes NULL for one, all is permitted. */
struct file_user {
    const char *name;
    uid_t id;
    gid_vec groups;
    const struct file_node *_Atomic denied; /* the first file that was closed to this user, or NULL */
};

/* An empty tree, or the mirror of the directory at DISK_PATH if that is not NULL. */
struct file_node *file_tree_new(const char *disk_path);
/* A copy of ATTRIBUTES becomes the child NAME, in place of any other. */
struct file_node *file_tree_add(struct file_node *directory, const char *name, struct file_node attributes);

/* These return NULL and set errno where there is no such file. */
struct file_node *file_tree_child(struct file_node *directory, const char *name);
/* Follows every link in PATH. A relative one starts at DIRECTORY. Neither a link nor `..` leaves the tree. */
struct file_node *file_tree_resolve(struct file_node *directory, const char *path);
/* The same, through only the directories that USER may search. */
struct file_node *file_tree_resolve_as(struct file_user *user, struct file_node *directory, const char *path);
/* ACCESS is R_OK or X_OK. */
bool file_tree_permits(struct file_user *user, const struct file_node *node, int access);

const char *file_tree_path(const struct file_node *node);
