#include "live/probe_process.h"

#include "base/child.h"
#include "base/files.h"
#include "base/path.h"
#include "known/variables.h"
#include "probe/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U /* Linux 6.3 */
#endif

enum { OUR_END, PROBES_END };

static char probe_name[] = PROBE_NAME;
static char *const arguments[] = {probe_name, NULL};

static bool write_probe(int fd)
{
    return fd >= 0 && file_write_all(fd, probe_start, (size_t)(probe_end - probe_start));
}

/* Each of these returns only on failure, with errno. */
static int exec_descriptor(int fd, char **environment)
{
    (void)syscall(SYS_execveat, fd, "", arguments, environment, AT_EMPTY_PATH);
    int cause = errno;
    if (cause == ENOSYS || cause == EPERM || cause == ENOENT) { /* qemu-user, or an old seccomp profile */
        (void)fcntl(fd, F_SETFD, 0); /* An interpreter opens the path again, after the exec. */
        (void)execve(text_format("/proc/self/fd/%d", fd), arguments, environment);
        cause = errno;
    }

    (void)close(fd);
    return cause;
}

static int exec_from_memory(char **environment)
{
    int fd = memfd_create(probe_name, MFD_CLOEXEC | MFD_EXEC);
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create(probe_name, MFD_CLOEXEC);

    if (!write_probe(fd))
        return errno;
    return exec_descriptor(fd, environment);
}

static int exec_from_directory(const char *directory, char **environment)
{
    char *path = text_format("%s/.%s.XXXXXX", directory, probe_name);
    int writable = mkostemp(path, O_CLOEXEC);
    if (writable < 0)
        return errno;

    /* A file that is open for writing cannot be executed. */
    int fd = -1;
    if (write_probe(writable) && fchmod(writable, S_IRWXU) == 0)
        fd = open(path, O_RDONLY | O_CLOEXEC);
    int cause = errno;
    (void)unlink(path);
    (void)close(writable);

    if (fd < 0)
        return cause;
    return exec_descriptor(fd, environment);
}

static void exec_installed(char **environment)
{
    const char *self = file_real_path(&own_root, "/proc/self/exe");
    if (self)
        (void)execve(path_join(path_directory(self), probe_name), arguments, environment);

    (void)execve("/usr/local/bin/" PROBE_NAME, arguments, environment);
    (void)execve("/usr/bin/" PROBE_NAME, arguments, environment);
}

/* Replaces this process with the probe, in any way that the container allows. If it returns, it says why no
 * way worked. */
static const char *probe_exec(const struct environment *environment)
{
    char **variables = environment_array(environment);

    int memory_error = exec_from_memory(variables);
    if (memory_error == ENOENT) {
        exec_installed(variables);
        return "the probe cannot start, because this image has no glibc loader";
    }

    const char *directories[] = {environment_value(environment, "TMPDIR"), "/tmp", "/var/tmp", "/run",
                                 "/dev/shm"};
    int file_error = 0;
    array_each (directory, directories)
        if (*directory)
            file_error = exec_from_directory(*directory, variables);

    exec_installed(variables);
    return text_format(
        "the probe can run neither from memory (%s) nor from a temporary file (%s); mount a writable /tmp "
        "without noexec, or install %s beside cudagate",
        strerror(memory_error), strerror(file_error), probe_name);
}

static struct environment probe_environment(const struct environment *job)
{
    struct environment environment = {0};
    vec_each (entry, &job->entries)
        if (!text_matches(text_until(*entry, "="), WITHHELD_FROM_WORKERS))
            vec_push(&environment.entries, *entry);

    array_each (setting, worker_settings)
        environment = environment_with(&environment, setting->name, setting->value);
    if (!environment_get(job, "CUDA_MODULE_LOADING"))
        vec_push(&environment.entries, "CUDA_MODULE_LOADING=LAZY");
    return environment;
}

static void detach(void)
{
    (void)setpgid(0, 0);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){.rlim_cur = 0, .rlim_max = 0});

    sigset_t none;
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
}

static void arrange_descriptors(int socket, int output)
{
    (void)dup2(output, STDOUT_FILENO);
    (void)dup2(output, STDERR_FILENO);

    (void)dup2(socket, WIRE_DESCRIPTOR);
    (void)fcntl(WIRE_DESCRIPTOR, F_SETFD, 0); /* in case the socket already had that number */

    (void)close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) < 0)
        (void)open("/", O_RDONLY);
}

static _Noreturn void become_probe(const struct environment *environment)
{
    const char *why_not = probe_exec(environment);

    struct wire_record record;
    size_t size = wire_encode(&record, WIRE_DONE, OUTCOME_UNCHECKED, 0, "execve", why_not);
    (void)send(WIRE_DESCRIPTOR, &record, size, MSG_NOSIGNAL);
    (void)pause(); /* Exiting with commands unread would reset the connection, and lose that reply. */
    _exit(EXIT_FAILURE);
}

/* Keeps errno, and is always 0. */
static pid_t close_pair(const int pair[2])
{
    int cause = errno;
    (void)close(pair[OUR_END]);
    (void)close(pair[PROBES_END]);
    errno = cause;
    return 0;
}

pid_t probe_process_start(const struct environment *job_environment, int *channel, int *output)
{
    int sockets[2];
    int pipe_ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return 0;
    if (pipe2(pipe_ends, O_CLOEXEC) != 0)
        return close_pair(sockets);

    struct environment environment = probe_environment(job_environment);
    pid_t pid = child_fork();
    if (pid < 0) {
        (void)close_pair(pipe_ends);
        return close_pair(sockets);
    }
    if (pid == 0) {
        detach();
        arrange_descriptors(sockets[PROBES_END], pipe_ends[PROBES_END]);
        become_probe(&environment);
    }

    (void)setpgid(pid, pid); /* The child does this too, so the group exists whichever of us runs first. */
    (void)close(sockets[PROBES_END]);
    (void)close(pipe_ends[PROBES_END]);
    (void)fcntl(pipe_ends[OUR_END], F_SETFL, O_NONBLOCK);

    *channel = sockets[OUR_END];
    *output = pipe_ends[OUR_END];
    return pid;
}
