#include "base/files.h"

#include "base/path.h"
#include "base/quantity.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

const struct root own_root;

static const char *fail_with(int code)
{
    errno = code;
    return NULL;
}

static const char *outside(const struct root *root, const char *real_path)
{
    return root->directory ? text_format("%s%s", root->directory, real_path) : real_path;
}

const char *file_real_path(const struct root *root, const char *path)
{
    enum { MAX_LINKS = 40 }; /* as in the kernel */
    char target[PATH_MAX];
    const char *resolved =
        *path != '/' && !root->directory && getcwd(target, sizeof target) ? text_format("%s", target) : "/";
    for (int links = 0; *(path += strspn(path, "/"));) {
        const char *name = text_until(path, "/");
        path += strlen(name);
        const char *next = path_join(resolved, name);
        if (text_equal(name, "..")) {
            resolved = path_directory(resolved);
            continue;
        }
        ssize_t length = readlink(outside(root, next), target, sizeof target);
        if (length < 0 && errno != EINVAL)
            return NULL;
        if (length < 0) {
            resolved = next;
            continue;
        }
        if (++links > MAX_LINKS)
            return fail_with(ELOOP);
        path = text_format("%.*s%s", (int)length, target, path);
        if (*path == '/')
            resolved = "/";
    }
    return resolved;
}

/* The path to hand to the kernel. */
static const char *locate(const struct root *root, const char *path)
{
    if (!root->directory)
        return path;
    const char *real_path = file_real_path(root, path);
    return real_path ? outside(root, real_path) : NULL;
}

bool file_stat(const struct root *root, const char *path, struct stat *status)
{
    const char *located = locate(root, path);
    return located && stat(located, status) == 0;
}

int file_open(const struct root *root, const char *path, struct stat *status)
{
    const char *located = locate(root, path);
    if (!located || stat(located, status) != 0)
        return -1;
    if (!S_ISREG(status->st_mode)) {
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    return open(located, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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
    return root->directory ? (status.st_mode & 0111) != 0 : access(path, X_OK) == 0;
}

char *file_read_descriptor(int fd, size_t limit, size_t *length)
{
    struct buffer content = {0};
    char chunk[32 * KIB];
    while (content.length < limit) {
        ssize_t got = read(fd, chunk, MIN(sizeof chunk, limit - content.length));
        if (got < 0 && errno != EINTR)
            return NULL;
        if (got == 0)
            break;
        if (got > 0)
            buffer_append(&content, chunk, (size_t)got);
    }
    *length = content.length;
    return buffer_text(&content);
}

char *file_head(const struct root *root, const char *path, size_t limit)
{
    struct stat status;
    int fd = file_open(root, path, &status);
    if (fd < 0)
        return NULL;
    size_t length;
    char *text = file_read_descriptor(fd, limit, &length);
    close(fd);
    return text;
}

char *file_text(const struct root *root, const char *path)
{
    return file_head(root, path, MIB);
}

string_vec file_list(const struct root *root, const char *directory, const char *pattern)
{
    string_vec names = {0};
    const char *located = locate(root, directory);
    DIR *stream = located ? opendir(located) : NULL;
    if (!stream)
        return names;
    for (struct dirent *entry; (entry = readdir(stream));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0)
            vec_push(&names, text_slice(entry->d_name, strlen(entry->d_name)));
    closedir(stream);
    strings_sort(&names);
    return names;
}

string_vec file_glob(const struct root *root, const char *directory, const char *pattern)
{
    string_vec paths = {0}, components = text_words(pattern, "/");
    vec_push(&paths, directory);
    vec_each (component, &components) {
        string_vec deeper = {0};
        vec_each (path, &paths) {
            string_vec names = {0};
            if (strpbrk(*component, "*?["))
                names = file_list(root, *path, *component);
            else if (file_exists(root, path_join(*path, *component)))
                vec_push(&names, *component);
            vec_each (name, &names)
                vec_push(&deeper, path_join(*path, *name));
        }
        paths = deeper;
    }
    return paths;
}

const char *file_glob_first(const struct root *root, const char *directory, const char *pattern)
{
    string_vec paths = file_glob(root, directory, pattern);
    return paths.count ? paths.items[0] : NULL;
}

bool file_write_all(int fd, const void *data, size_t size)
{
    for (const char *rest = data; size;) {
        ssize_t written = write(fd, rest, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            rest += written;
            size -= (size_t)written;
        }
    }
    return true;
}

static bool write_and_close(int fd, const void *data, size_t size)
{
    if (fd < 0)
        return false;
    bool written = file_write_all(fd, data, size);
    int cause = errno;
    bool closed = close(fd) == 0;
    if (!written)
        errno = cause;
    return written && closed;
}

bool file_replace(const char *path, const void *data, size_t size, mode_t mode, struct error *error)
{
    /* A pipe or device such as /dev/stderr cannot be renamed over, and neither can a bind mount. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists || S_ISREG(status.st_mode)) {
        const char *real_path = exists ? file_real_path(&own_root, path) : NULL;
        const char *target = real_path ? real_path : path;
        const char *draft = text_format("%s.%d.tmp", target, getpid());
        int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        bool drafted = write_and_close(fd, data, size);
        if (drafted && rename(draft, target) == 0)
            return true;
        int cause = errno;
        if (fd >= 0)
            unlink(draft);
        if (!exists || (cause != EBUSY && cause != EROFS && cause != EACCES))
            return error_set(error, "cannot write %s: %s", path, strerror(cause));
    }
    if (write_and_close(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NONBLOCK), data, size))
        return true;
    return error_set(error, "cannot write %s: %s", path, strerror(errno));
}
