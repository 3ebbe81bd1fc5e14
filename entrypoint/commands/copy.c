#include "commands/copy.h"

#include "base/files.h"
#include "base/path.h"
#include "live/probe_exec.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char *own_bytes(size_t *size)
{
    struct stat status;
    int fd = file_open(&own_root, "/proc/self/exe", &status);
    if (fd < 0) /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the path as a number. */
        fd = file_open(&own_root, (const char *)getauxval(AT_EXECFN), &status);
    const char *bytes = fd < 0 ? NULL : file_read_descriptor(fd, SIZE_MAX, size);
    if (fd >= 0)
        close(fd);
    return bytes;
}

bool copy_program(const char *destination, bool the_probe, struct error *error)
{
    size_t size = (size_t)(probe_end - probe_start);
    const char *bytes = the_probe ? probe_start : own_bytes(&size);
    if (!bytes)
        return error_set(error, "cannot read this program's own file: %s", strerror(errno));
    if (file_is_directory(&own_root, destination))
        destination = path_join(destination, the_probe ? PROBE_NAME : "cudagate");
    umask(0); /* The container that runs the copy may have another user. */
    return file_replace(destination, bytes, size, 0755, error);
}
