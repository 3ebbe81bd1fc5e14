#include "live/probe_exec.h"

#include "base/files.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U /* Linux 6.3 */
#endif

static char probe_name[] = PROBE_NAME;
static char *const arguments[] = {probe_name, NULL};

static bool write_probe(int fd)
{
    return fd >= 0 && file_write_all(fd, probe_start, (size_t)(probe_end - probe_start));
}

/* Each of these returns only on failure, with errno. */
static int exec_descriptor(int fd, char **environment)
{
    syscall(SYS_execveat, fd, "", arguments, environment, AT_EMPTY_PATH);
    int cause = errno;
    if (cause == ENOSYS || cause == EPERM || cause == ENOENT) { /* qemu-user, or an old seccomp profile */
        fcntl(fd, F_SETFD, 0); /* An interpreter opens the path again, after the exec. */
        execve(text_format("/proc/self/fd/%d", fd), arguments, environment);
        cause = errno;
    }
    close(fd);
    return cause;
}

static int exec_from_memory(char **environment)
{
    int fd = memfd_create(probe_name, MFD_CLOEXEC | MFD_EXEC);
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create(probe_name, MFD_CLOEXEC);
    return write_probe(fd) ? exec_descriptor(fd, environment) : errno;
}

static int exec_from_directory(const char *directory, char **environment)
{
    char *path = text_format("%s/.%s.XXXXXX", directory, probe_name);
    int writable = mkostemp(path, O_CLOEXEC);
    if (writable < 0)
        return errno;
    /* A file that is open for writing cannot be executed. */
    int fd = write_probe(writable) && fchmod(writable, 0700) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    int cause = errno;
    unlink(path);
    close(writable);
    return fd < 0 ? cause : exec_descriptor(fd, environment);
}

static int exec_installed(char **environment)
{
    const char *self = file_real_path(&own_root, "/proc/self/exe");
    const char *directories[] = {self ? path_directory(self) : NULL, "/usr/local/bin", "/usr/bin"};
    array_each (directory, directories)
        if (*directory)
            execve(path_join(*directory, probe_name), arguments, environment);
    return errno;
}

const char *probe_exec(const struct environment *environment)
{
    char **variables = environment_array(environment);
    int in_memory = exec_from_memory(variables), in_file = 0;
    const char *directories[] = {environment_value(environment, "TMPDIR"), "/tmp", "/var/tmp", "/run",
                                 "/dev/shm"};
    array_each (directory, directories)
        if (*directory && in_memory != ENOENT)
            in_file = exec_from_directory(*directory, variables);
    exec_installed(variables);
    if (in_memory == ENOENT)
        return "the probe cannot start, because this image has no glibc loader";
    return text_format(
        "the probe can run neither from memory (%s) nor from a temporary file (%s); mount a writable /tmp "
        "without noexec, or install %s beside cudagate",
        strerror(in_memory), strerror(in_file), probe_name);
}
