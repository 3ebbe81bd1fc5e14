/* `cudagate copy`: cudagate's own image has no cp with which to put it into a volume. */
#include "tools/tools.h"

#include "base/files.h"
#include "base/path.h"
#include "io/print.h"
#include "live/probe_process.h"

#include <errno.h>
#include <sys/auxv.h>

/* The container that runs the copy may have another user. */
enum { PROGRAM_MODE = 0755 };

/* NULL if it cannot be read. */
static const char *own_program(size_t *size)
{
    const char *bytes = file_read(&own_root, "/proc/self/exe", SIZE_MAX, size);
    if (!bytes) /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the path as a number. */
        bytes = file_read(&own_root, (const char *)getauxval(AT_EXECFN), SIZE_MAX, size);
    return bytes;
}

static bool copy_program(const struct options *options, struct error *error)
{
    const char *path = options->command[0];
    if (!path || options->command[1])
        return error_set(error, "`copy` takes one argument, the file or directory to copy to");
    if (file_is_directory(&own_root, path))
        path = path_join(path, options->copies_probe ? PROBE_NAME : "cudagate");

    size_t size = (size_t)(probe_end - probe_start);
    const char *bytes = options->copies_probe ? probe_start : own_program(&size);
    if (!bytes)
        return error_set(error, "cannot read this program's own file: %s", strerror(errno));

    struct destination destination = destination_find(path);
    destination.mode = PROGRAM_MODE;
    return destination_write(&destination, bytes, size, error);
}

const char *copy_command(const struct options *options, struct error *error)
{
    return copy_program(options, error) ? "" : NULL;
}
