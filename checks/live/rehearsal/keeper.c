/* Runs a program so that nothing of it is left afterwards, not even a daemon that it has started.
 *
 *     checker ── keeper ── program ── whatever it starts
 *
 * When the checker says so, or dies, the keeper interrupts the program, so that it can release its locks. It
 * then kills the program and its orphans, and removes the scratch directory. */
#include "live/rehearsal/rehearsal.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REPLY_DESCRIPTOR = 3, /* Like stdout and stderr, it leads to the output pipe. */
    STATUS_CANNOT_RUN = 127,
    NAP_MICROSECONDS = 1000,
    MAX_NAPS_FOR_ORPHANS = 1000,
    MAX_OPEN_DIRECTORIES = 16,
};

static bool become_user(const struct account *account)
{
    return setgroups(account->other_groups.count, account->other_groups.items) == 0 &&
           setgid(account->group) == 0 && setuid(account->id) == 0;
}

/* The job may have been handed descriptors, such as its launcher's, that only it may use. */
static void close_inherited_descriptors(void)
{
    string_vec names = file_list(&own_root, "/proc/self/fd", "*");

    vec_each (name, &names) {
        int fd = text_to_int(*name, 0);
        if (fd > REPLY_DESCRIPTOR)
            (void)close(fd);
    }
}

/* The input is in memory, where no other user can read it. */
static bool redirect(const struct buffer *input, int output)
{
    for (int fd = STDOUT_FILENO; fd <= REPLY_DESCRIPTOR; fd++) {
        (void)dup2(output, fd);
        (void)fcntl(fd, F_SETFD, 0);
    }
    close_inherited_descriptors();

    (void)close(STDIN_FILENO);
    return memfd_create("input", 0) == STDIN_FILENO &&
           file_write_all(STDIN_FILENO, input->data, input->length) && lseek(STDIN_FILENO, 0, SEEK_SET) == 0;
}

/* The start script may have yet to make the job's. */
static const char *directory_for(const struct command *command)
{
    const char *directory = command->image->working_directory;
    return file_is_directory(&own_root, directory) ? directory : "/";
}

static _Noreturn void become_program(const struct keeper *keeper, pid_t parent, int output)
{
    const struct rehearsal_plan *plan = keeper->plan;

    sigset_t none;
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGINT, SIG_DFL); /* A shell ignores it for a command in the background. */
    (void)setsid(); /* It has no terminal to read from, and it leads a group that can be killed as one. */
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    string_vec words = keeper->words;
    vec_push(&words, keeper->scratch);
    vec_push(&words, NULL);

    /* -B holds for the interpreter, and the variable for any other that a package starts. */
    struct environment environment =
        environment_with(&plan->command->environment, "PYTHONDONTWRITEBYTECODE", "1");

    bool is_ready = redirect(&keeper->input, output) && chdir(directory_for(plan->command)) == 0 &&
                    (!plan->account || become_user(plan->account));
    if (is_ready) {
        child_die_with(parent, SIGKILL); /* A change of user would undo this. */
        (void)execve(words.items[0], (char **)words.items, environment_array(&environment));
    }

    (void)dprintf(STDERR_FILENO, "%s\n", strerror(errno));
    _exit(STATUS_CANNOT_RUN);
}

static bool is_running(pid_t program)
{
    siginfo_t end = {0};
    return waitid(P_PID, (id_t)program, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid;
}

/* Returns when the program has ended, or when the keeper is told to stop. */
static void await_end(pid_t program, const sigset_t *signals)
{
    while (is_running(program))
        if (sigwaitinfo(signals, NULL) == SIGTERM)
            return;
}

/* PyTorch locks the build of an extension with a file, which only its `finally` removes. */
static void interrupt(pid_t program, double grace_seconds)
{
    double until = clock_monotonic() + grace_seconds;

    (void)kill(-program, SIGINT);
    while (is_running(program) && clock_monotonic() < until)
        (void)usleep(NAP_MICROSECONDS);
}

/* Only our own children can be waited for, so no other process is ever signalled. */
static void kill_children(void)
{
    string_vec names = file_list(&own_root, "/proc", "[1-9]*");

    vec_each (name, &names) {
        pid_t pid = text_to_int(*name, 0);
        if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0)
            (void)kill(pid, SIGKILL);
    }
}

/* Each orphan that dies hands its own children to the keeper. */
static void end_orphans(void)
{
    for (int naps = 0; naps < MAX_NAPS_FOR_ORPHANS;) {
        pid_t reaped = waitpid(-1, NULL, WNOHANG);
        if (reaped < 0)
            return;
        if (reaped > 0)
            continue;

        kill_children();
        (void)usleep(NAP_MICROSECONDS);
        naps++;
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status;
    (void)kind;
    (void)position;
    (void)remove(path);
    return 0;
}

/* It follows no link, and enters no other file system. */
static void remove_scratch(const char *scratch)
{
    (void)nftw(scratch, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static _Noreturn void keep(const struct keeper *keeper, pid_t checker, int output)
{
    sigset_t signals;
    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGCHLD);
    (void)sigaddset(&signals, SIGTERM);
    (void)sigprocmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGCHLD, SIG_DFL);

    /* In a group of its own, it outlives a kill of the gate's group, and can clean up. */
    (void)setpgid(0, 0);
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    child_die_with(checker, SIGTERM);

    pid_t own_pid = getpid();
    pid_t pid = fork();
    if (pid == 0)
        become_program(keeper, own_pid, output);
    if (pid > 0) {
        await_end(pid, &signals);
        interrupt(pid, keeper->plan->grace_seconds);
        (void)kill(-pid, SIGKILL);
        (void)kill(pid, SIGKILL);
        (void)waitpid(pid, keeper->status, 0);
    }

    end_orphans();
    remove_scratch(keeper->scratch);
    _exit(EXIT_SUCCESS);
}

static const char *make_scratch(const struct environment *environment)
{
    const char *parents[] = {environment_value(environment, "TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};

    array_each (parent, parents) {
        if (!text_starts_with(*parent, "/"))
            continue;

        const char *scratch = mkdtemp(text_format("%s/cudagate-XXXXXX", *parent));
        if (scratch)
            return scratch;
    }
    return NULL;
}

static bool fork_keeper(struct keeper *keeper, struct error *error)
{
    const struct account *account = keeper->plan->account;
    if (account && chown(keeper->scratch, account->id, account->group) != 0)
        return error_set(error, "the job runs as user %u, which cudagate cannot become", account->id);

    enum { READING_END, WRITING_END };
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, "cannot make a pipe: %s", strerror(errno));

    pid_t checker = getpid();
    keeper->output = ends[READING_END];
    keeper->pid = fork();
    if (keeper->pid == 0) {
        (void)close(ends[READING_END]);
        keep(keeper, checker, ends[WRITING_END]);
    }

    int cause = errno;
    (void)close(ends[WRITING_END]);
    if (keeper->pid > 0)
        return true;

    (void)close(ends[READING_END]);
    return error_set(error, "cannot start a process: %s", strerror(cause));
}

bool keeper_start(struct keeper *keeper, struct error *error)
{
    keeper->status = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (keeper->status == MAP_FAILED)
        return error_set(error, "cannot map memory: %s", strerror(errno));
    *keeper->status = W_EXITCODE(0, SIGKILL); /* If the keeper dies first, that kills the program. */

    keeper->scratch = make_scratch(&keeper->plan->command->environment);
    if (!keeper->scratch)
        return error_set(error, "none of TMPDIR, /tmp, /var/tmp and /dev/shm can hold its caches");
    if (fork_keeper(keeper, error))
        return true;

    remove_scratch(keeper->scratch);
    return false;
}

struct program_end keeper_finish(struct keeper *keeper, double until)
{
    char unwanted[BUFSIZ];

    /* A full pipe would stop a program that prints as it cleans up. */
    (void)fcntl(keeper->output, F_SETFL, O_NONBLOCK);
    (void)kill(keeper->pid, SIGTERM);
    while (waitpid(keeper->pid, NULL, WNOHANG) == 0 && clock_now() < until)
        if (read(keeper->output, unwanted, sizeof unwanted) <= 0)
            (void)usleep(NAP_MICROSECONDS);
    (void)close(keeper->output);

    int status = *keeper->status;
    if (WIFSIGNALED(status))
        return (struct program_end){.signal = WTERMSIG(status)};
    return (struct program_end){.exit_code = WEXITSTATUS(status)};
}
