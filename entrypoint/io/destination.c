#include "io/print.h"

#include "base/files.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { NO_DESCRIPTOR = -1, MAX_LINKS = 40, NEW_FILE_MODE = 0666, NEW_DIRECTORY_MODE = 0777 };

/* These names mean a descriptor, also in a container that has no /proc for them to lead through. */
static int descriptor_named(const char *path)
{
    if (text_equal(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (text_equal(path, "/dev/stderr"))
        return STDERR_FILENO;
    if (text_is_one_of(path_directory(path), "/dev/fd /proc/self/fd"))
        return text_to_int(path_name(path), NO_DESCRIPTOR);
    return NO_DESCRIPTOR;
}

static bool writes_to(int fd, const struct stat *file)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_dev != file->st_dev || status.st_ino != file->st_ino)
        return false;

    return (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static int descriptor_writing_to(const struct stat *file)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (writes_to(fd, file))
            return fd;

    string_vec names = file_list(&own_root, "/proc/self/fd", "*");
    vec_each (name, &names) {
        int fd = text_to_int(*name, NO_DESCRIPTOR);
        if (writes_to(fd, file))
            return fd;
    }
    return NO_DESCRIPTOR;
}

static bool is_in_proc(const char *path)
{
    struct statfs status;
    return statfs(path_directory(path), &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* It stops at a link such as /proc/1/fd/1, which stands for an open stream rather than for a name. */
static const char *follow_links(const char *path)
{
    char target[PATH_MAX];

    for (int links = 0; links < MAX_LINKS && !is_in_proc(path); links++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0)
            break;
        path = path_join(path_directory(path), text_slice(target, (size_t)length));
    }
    return path;
}

struct destination destination_find(const char *path)
{
    int fd = descriptor_named(path);
    if (fd != NO_DESCRIPTOR)
        return (struct destination){.kind = DESTINATION_OUR_STREAM, .path = path, .fd = fd};

    mode_t mask = umask(0);
    (void)umask(mask);
    struct destination found = {
        .kind = DESTINATION_NEW_FILE, .path = follow_links(path), .mode = NEW_FILE_MODE & ~mask};
    if (stat(found.path, &found.old) != 0)
        return found;

    found.mode = found.old.st_mode & ACCESSPERMS;
    found.fd = descriptor_writing_to(&found.old);
    if (found.fd != NO_DESCRIPTOR)
        found.kind = DESTINATION_OUR_STREAM;
    else if (!S_ISREG(found.old.st_mode) || is_in_proc(found.path))
        found.kind = DESTINATION_OTHER_STREAM;
    else
        found.kind = DESTINATION_OLD_FILE;
    return found;
}

/* The next four return 0, or the errno of the step that failed. */

static int write_and_close(int fd, const void *data, size_t size)
{
    if (fd < 0)
        return errno;

    int failure = file_write_all(fd, data, size) ? 0 : errno;
    if (close(fd) != 0 && !failure) /* A network file system reports a full disk only here. */
        failure = errno;
    return failure;
}

static int replace_through_draft(const struct destination *file, const void *data, size_t size)
{
    /* The name is random, since in containers every run has the same PID. */
    char *draft = text_format("%s/.cudagate-XXXXXX", path_directory(file->path));
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return errno;

    /* Only root may give a file away, and some file systems have neither owners nor modes. */
    if (file->kind == DESTINATION_OLD_FILE && fchown(fd, file->old.st_uid, file->old.st_gid) != 0)
        (void)!fchown(fd, geteuid(), file->old.st_gid);
    (void)fchmod(fd, file->mode);

    int failure = write_and_close(fd, data, size);
    if (!failure && rename(draft, file->path) != 0)
        failure = errno;
    if (failure)
        (void)unlink(draft);
    return failure;
}

static int rewrite_in_place(const char *path, const void *data, size_t size)
{
    int failure = write_and_close(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC), data, size);
    if (failure)
        (void)!truncate(path, 0);
    return failure;
}

static int write_by_kind(const struct destination *destination, const void *data, size_t size)
{
    const char *path = destination->path;

    if (destination->kind == DESTINATION_OUR_STREAM)
        return file_write_all(destination->fd, data, size) ? 0 : errno;
    if (destination->kind == DESTINATION_OTHER_STREAM)
        return write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY), data, size);

    int failure = replace_through_draft(destination, data, size);
    bool is_irreplaceable = failure == EBUSY || failure == EROFS || failure == EACCES || failure == EPERM;
    if (is_irreplaceable && destination->kind == DESTINATION_OLD_FILE)
        return rewrite_in_place(path, data, size);
    return failure;
}

bool destination_write(const struct destination *destination, const void *data, size_t size,
                       struct error *error)
{
    int failure = write_by_kind(destination, data, size);
    if (failure)
        return error_set(error, "cannot write %s: %s", destination->path, strerror(failure));
    return true;
}

void destination_make_directories(const struct destination *destination)
{
    if (destination->kind != DESTINATION_NEW_FILE)
        return;

    /* If one cannot be made, the write that follows reports it. */
    const char *path = destination->path;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        (void)mkdir(text_slice(path, (size_t)(slash - path)), NEW_DIRECTORY_MODE);
}

void destination_discard(const struct destination *destination)
{
    if (destination->kind == DESTINATION_OLD_FILE && unlink(destination->path) != 0)
        (void)!truncate(destination->path, 0);
}
