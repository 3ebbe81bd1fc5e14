#include "base/files.h"

#include "base/path.h"
#include "base/quantity.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

const struct root own_root;

static bool fail_with(int code)
{
    errno = code;
    return false;
}

struct root root_in_directory(const char *directory)
{
    return (struct root){.tree = file_tree_new(directory)};
}

bool root_denies_the_job(const struct root *root)
{
    return !root->tree || (root->user && root->user->denied);
}

/* ACCESS is F_OK, or the permission that the root's user needs. A file with no disk_path is in an archive. */
static bool locate(const struct root *root, const char *path, int access, struct file_node *file)
{
    assert(path);

    if (!root->tree) {
        *file = (struct file_node){.disk_path = path};
        return true;
    }

    const struct file_node *node = file_tree_resolve_as(root->user, root->tree, path);
    if (!node || (access != F_OK && !file_tree_permits(root->user, node, access)))
        return false;
    *file = *node;
    return true;
}

const char *file_real_path(const struct root *root, const char *path)
{
    if (root->tree) {
        const struct file_node *node = file_tree_resolve_as(root->user, root->tree, path);
        if (!node)
            return NULL;
        return file_tree_path(node);
    }

    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return NULL;
    return text_slice(resolved, strlen(resolved));
}

static bool read_status(const struct file_node *node, struct stat *status)
{
    if (node->disk_path)
        return stat(node->disk_path, status) == 0;

    *status = (struct stat){
        .st_mode = node->mode,
        .st_uid = node->owner,
        .st_gid = node->group,
        .st_ino = node->inode,
        .st_nlink = 1,
        .st_size = (off_t)node->size,
    };
    return true;
}

bool file_stat(const struct root *root, const char *path, struct stat *status)
{
    struct file_node file;
    return locate(root, path, F_OK, &file) && read_status(&file, status);
}

bool file_open_extent(const struct root *root, const char *path, struct stat *status,
                      struct file_extent *extent)
{
    struct file_node file;
    if (!locate(root, path, R_OK, &file) || !read_status(&file, status))
        return false;
    if (!S_ISREG(status->st_mode))
        return fail_with(S_ISDIR(status->st_mode) ? EISDIR : EINVAL);

    if (file.disk_path) {
        *extent = (struct file_extent){.size = (uint64_t)status->st_size};
        extent->fd = open(file.disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    } else {
        *extent = file.extent;
        extent->fd = fcntl(extent->fd, F_DUPFD_CLOEXEC, 0);
    }
    return extent->fd >= 0;
}

bool file_exists(const struct root *root, const char *path)
{
    struct stat status;
    return file_stat(root, path, &status);
}

bool file_is_directory(const struct root *root, const char *path)
{
    struct stat status;
    return file_stat(root, path, &status) && S_ISDIR(status.st_mode);
}

bool file_is_executable(const struct root *root, const char *path)
{
    struct stat status;
    if (!file_stat(root, path, &status) || !S_ISREG(status.st_mode))
        return false;

    /* In an image that is judged from outside, our own permissions say nothing about the job's. */
    struct file_node file;
    if (root->tree)
        return status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH) && locate(root, path, X_OK, &file);
    return access(path, X_OK) == 0;
}

static bool read_up_to(struct file_extent extent, size_t limit, struct buffer *content)
{
    char chunk[32 * KIB];

    while (content->length < limit) {
        size_t wanted = MIN(sizeof chunk, limit - content->length);
        ssize_t got = pread(extent.fd, chunk, wanted, (off_t)(extent.offset + content->length));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
        if (got > 0)
            buffer_append(content, chunk, (size_t)got);
    }
    return true;
}

char *file_read(const struct root *root, const char *path, size_t limit, size_t *length)
{
    struct stat status;
    struct file_extent extent;
    if (!file_open_extent(root, path, &status, &extent))
        return NULL;

    /* A file on disk is read to its end, since those of /proc and /sys do not know their sizes. */
    bool is_archived = root->tree && !root->tree->disk_path;
    struct buffer content = {0};
    bool was_read = read_up_to(extent, is_archived ? MIN(limit, extent.size) : limit, &content);
    (void)close(extent.fd);

    /* Of a file that an archive kept only in part, the string is whole if it ends within that part. */
    char *text = buffer_text(&content);
    if (extent.size < MIN(limit, (size_t)status.st_size) && strlen(text) == content.length)
        was_read = fail_with(ENODATA);

    *length = content.length;
    return was_read ? text : NULL;
}

char *file_head(const struct root *root, const char *path, size_t limit)
{
    size_t length;
    return file_read(root, path, limit, &length);
}

char *file_text(const struct root *root, const char *path)
{
    return file_head(root, path, MIB);
}

static void add_if_matching(string_vec *names, const char *name, const char *pattern)
{
    if (fnmatch(pattern, name, FNM_PERIOD) == 0)
        vec_push(names, text_slice(name, strlen(name)));
}

static string_vec list_on_disk(const char *directory, const char *pattern)
{
    string_vec names = {0};
    DIR *stream = opendir(directory);
    if (!stream)
        return names;

    for (struct dirent *entry = readdir(stream); entry; entry = readdir(stream))
        add_if_matching(&names, entry->d_name, pattern);
    (void)closedir(stream);
    return names;
}

static string_vec list_in_archive(const struct file_node *directory, const char *pattern)
{
    string_vec names = {0};
    if (!S_ISDIR(directory->mode))
        return names;

    add_if_matching(&names, ".", pattern);
    add_if_matching(&names, "..", pattern);
    const struct map *children = &directory->children;
    map_each (child, children)
        add_if_matching(&names, child->key, pattern);
    return names;
}

string_vec file_list(const struct root *root, const char *directory, const char *pattern)
{
    string_vec names = {0};
    struct file_node file;
    if (!locate(root, directory, R_OK, &file))
        return names;

    if (file.disk_path)
        names = list_on_disk(file.disk_path, pattern);
    else
        names = list_in_archive(&file, pattern);
    strings_sort(&names);
    return names;
}

/* Without this, N links from a directory to itself would multiply the paths by N at every wildcard. */
static string_vec without_aliases(const struct root *root, const string_vec *paths)
{
    if (paths->count < 2)
        return *paths;

    string_vec distinct = {0};
    struct map seen = {0};
    vec_each (path, paths) {
        struct stat status;
        if (!file_stat(root, *path, &status))
            continue;

        const char *identity = text_format("%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
        if (map_add(&seen, identity, *path))
            vec_push(&distinct, *path);
    }
    return distinct;
}

static string_vec expand_wildcard(const struct root *root, const string_vec *directories, const char *pattern)
{
    string_vec paths = {0};
    string_vec distinct = without_aliases(root, directories);
    vec_each (directory, &distinct) {
        string_vec names = file_list(root, *directory, pattern);
        vec_each (name, &names)
            vec_push(&paths, path_join(*directory, *name));
    }
    return paths;
}

static string_vec expand_name(const struct root *root, const string_vec *directories, const char *name)
{
    string_vec paths = {0};
    vec_each (directory, directories) {
        const char *path = path_join(*directory, name);
        if (file_exists(root, path))
            vec_push(&paths, path);
    }
    return paths;
}

string_vec file_glob(const struct root *root, const char *directory, const char *pattern)
{
    string_vec paths = words_of(directory);
    string_vec components = text_words(pattern, "/");

    vec_each (component, &components) {
        if (strpbrk(*component, "*?["))
            paths = expand_wildcard(root, &paths, *component);
        else
            paths = expand_name(root, &paths, *component);
    }
    return paths;
}

const char *file_glob_first(const struct root *root, const char *directory, const char *pattern)
{
    return word_at(file_glob(root, directory, pattern), 0);
}

bool file_write_all(int fd, const void *data, size_t size)
{
    for (const char *rest = data; size;) {
        ssize_t written = write(fd, rest, size);
        if (written >= 0) {
            rest += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            /* O_NONBLOCK may be shared with the job, so it must stay as it is. */
            (void)poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}
