/* Starting the job. With --supervise we stay as its parent, without the job or whoever started it being the
 * worse for it. The job keeps our process group and our terminal. We pass on signals, and stop and die as it
 * does. */
#include "base/child.h"
#include "base/files.h"
#include "cluster/channel.h"
#include "io/print.h"
#include "process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A supervised job stays in our process group, so a signal sent to the group reaches it by itself, while one
 * sent to our PID must be passed on. The kernel does not say which kind a signal was. The witness is an idle
 * helper in the same group: whatever it got too was sent to the group. */

enum { MILLISECONDS_TO_ANSWER = 5000 };

static void close_unless_kept(int fd, int kept)
{
    if (fd != kept && fd != STDERR_FILENO)
        (void)close(fd);
}

/* Closes all but stderr and KEPT, so that whoever waits for the job to close a pipe does not wait for us. */
static void close_the_jobs_descriptors(int kept)
{
    /* These two come first, for where there is no /proc. */
    close_unless_kept(STDIN_FILENO, kept);
    close_unless_kept(STDOUT_FILENO, kept);

    string_vec names = file_list(&own_root, "/proc/self/fd", "*");
    vec_each (name, &names)
        close_unless_kept(text_to_int(*name, kept), kept);
}

/* A signal sent by name, as with `pkill cudagate`, must miss the witness, or it would never reach the job. */
static void drop_our_name(void)
{
    static const char name[] = "signal-witness";
    (void)prctl(PR_SET_NAME, name);

    /* That file shows our own memory, from the first argument on. */
    size_t size = 0;
    if (file_read(&own_root, "/proc/self/cmdline", SIZE_MAX, &size) && size > 0)
        (void)strncpy(program_invocation_name, name, size - 1);
}

static void bear_witness(void *unused, struct channel *supervisor)
{
    static const struct timespec no_wait;
    (void)unused;

    close_the_jobs_descriptors(supervisor->fd);
    if (supervisor->fd != STDERR_FILENO)
        (void)close(STDERR_FILENO);
    drop_our_name();

    unsigned char number;
    while (recv(supervisor->fd, &number, sizeof number, 0) > 0) {
        sigset_t asked = signal_set_of(number);
        bool was_pending = sigtimedwait(&asked, NULL, &no_wait) == number;
        (void)send(supervisor->fd, &was_pending, sizeof was_pending, MSG_NOSIGNAL);
    }
}

/* It may be stopped, and then would not see its channel close. */
static void witness_end(struct helper *witness)
{
    if (witness->pid)
        (void)kill(witness->pid, SIGKILL);
    helper_stop(witness);
}

/* Whether the witness got this signal since it was last asked. Without a witness the answer is no. */
static bool witness_got(struct helper *witness, int number)
{
    if (!witness->pid)
        return false;

    unsigned char question = (unsigned char)number;
    struct pollfd answer = {.fd = witness->channel.fd, .events = POLLIN};
    bool was_pending = false;

    if (send(witness->channel.fd, &question, sizeof question, MSG_NOSIGNAL) <= 0 ||
        poll(&answer, 1, MILLISECONDS_TO_ANSWER) <= 0 ||
        recv(witness->channel.fd, &was_pending, sizeof was_pending, 0) <= 0)
        witness_end(witness); /* A signal that comes twice is better than one that is lost. */
    return was_pending;
}

struct supervisor {
    pid_t job;
    struct helper witness;
    bool job_is_stopped;
    int stop_to_follow;    /* the signal that stopped the job, until we have stopped too */
    bool was_told_to_stop; /* by Ctrl-Z or its like, since we last stopped */
    bool job_has_ended;
    struct job_ending ending;
};

/* PID 1 takes no default action, and then this does nothing. */
static void take_default_action(int number)
{
    sigset_t only = signal_set_of(number);
    sigset_t before;

    (void)signal(number, SIG_DFL);
    (void)kill(getpid(), number);
    (void)sigprocmask(SIG_UNBLOCK, &only, &before);
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
}

/* Such a shell puts each job into a process group of its own, on the shell's terminal. */
static bool parent_does_job_control(void)
{
    pid_t parent = getppid();
    if (getsid(parent) != getsid(0) || getpgid(parent) == getpgrp())
        return false;

    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0)
        return false;

    (void)close(terminal);
    return true;
}

static void stop_with_job(struct supervisor *supervisor)
{
    /* Someone who stops the job by its own PID will continue only the job, so we stay awake for that. */
    if (!supervisor->was_told_to_stop && !parent_does_job_control())
        return;

    take_default_action(supervisor->stop_to_follow);
    supervisor->stop_to_follow = 0;
    supervisor->was_told_to_stop = false;
}

static void note_status(struct supervisor *supervisor, int status)
{
    supervisor->job_is_stopped = WIFSTOPPED(status);
    supervisor->stop_to_follow = 0;

    if (WIFSTOPPED(status)) {
        supervisor->stop_to_follow = WSTOPSIG(status);
    } else if (WIFSIGNALED(status)) {
        supervisor->job_has_ended = true;
        supervisor->ending.signal = WTERMSIG(status);
        supervisor->ending.exit_code = EXIT_SIGNAL_BASE + WTERMSIG(status);
    } else if (WIFEXITED(status)) {
        supervisor->job_has_ended = true;
        supervisor->ending.exit_code = WEXITSTATUS(status);
    }
}

/* As PID 1, this reaps the job's orphans too. */
static void collect_children(struct supervisor *supervisor)
{
    for (;;) {
        int status;
        pid_t child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED);
        if (child <= 0)
            return;

        if (child == supervisor->job)
            note_status(supervisor, status);
        else if (child == supervisor->witness.pid && WIFSTOPPED(status))
            (void)kill(child, SIGCONT);
        else if (child == supervisor->witness.pid && !WIFCONTINUED(status))
            supervisor->witness.pid = 0;
    }
}

static void pass_on_group_signal(const struct supervisor *supervisor, int number)
{
    pid_t jobs_group = getpgid(supervisor->job);

    /* Alone, the job would have led our group, and setpgid(0, 0) would have left it there. */
    if (jobs_group == supervisor->job && getpgrp() == getpid())
        (void)kill(-jobs_group, number);
    /* The witness's SIGCONT may have come from us. */
    else if (number == SIGCONT && supervisor->job_is_stopped)
        (void)kill(supervisor->job, number);
}

static void pass_on(struct supervisor *supervisor, const siginfo_t *received)
{
    int number = received->si_signo;
    bool is_from_the_job = received->si_code == SI_USER && received->si_pid == supervisor->job;

    if (witness_got(&supervisor->witness, number))
        pass_on_group_signal(supervisor, number);
    else if (received->si_code == SI_QUEUE)
        (void)sigqueue(supervisor->job, number, received->si_value);
    else if (!is_from_the_job)
        (void)kill(supervisor->job, number);
    else if (getppid() > 0) /* The job meant its parent. */
        (void)kill(getppid(), number);
}

static void follow_job(struct supervisor *supervisor, const sigset_t *all)
{
    while (!supervisor->job_has_ended) {
        siginfo_t received;
        int number = sigwaitinfo(all, &received);

        if (signal_asks_to_end(number))
            supervisor->ending.was_told_to_end = true;
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
            supervisor->was_told_to_stop = true;

        collect_children(supervisor);
        if (number > 0 && number != SIGCHLD && !supervisor->job_has_ended)
            pass_on(supervisor, &received);

        if (supervisor->stop_to_follow)
            stop_with_job(supervisor);
    }
}

int launch_exec(char **command)
{
    (void)execvp(command[0], command);
    int cause = errno;

    char *program[] = {command[0], NULL};
    print_complaint(text_format("cannot start `%s`: %s", command_text(program), strerror(cause)));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

struct job_ending supervisor_run(char **command)
{
    sigset_t all;
    (void)sigfillset(&all);
    (void)sigprocmask(SIG_BLOCK, &all, NULL);
    (void)prctl(PR_SET_CHILD_SUBREAPER, 0); /* The job's orphans go where they would without us. */

    /* The job comes first. A signal to the group in between then comes twice, rather than not at all. */
    struct supervisor supervisor = {.job = child_fork()}; /* SIGKILL cannot be passed on. */
    if (supervisor.job <= 0) {
        signals_restore();
        _exit(launch_exec(command));
    }

    /* Linux signals the younger members of a group first, so the witness has its copy before we ask. */
    (void)helper_start(&supervisor.witness, bear_witness, NULL);
    close_the_jobs_descriptors(supervisor.witness.channel.fd);
    follow_job(&supervisor, &all);
    witness_end(&supervisor.witness);

    /* The other signals stay blocked, so that none of them can change the status from here on. */
    if (signal_asks_to_end(supervisor.ending.signal) || signals_pending_stop())
        supervisor.ending.was_told_to_end = true;
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    return supervisor.ending;
}

/* A shell ends its loop at a Ctrl-C only if the command died of the signal. */
int supervisor_end_alike(struct job_ending ending)
{
    if (ending.signal) {
        (void)prctl(PR_SET_DUMPABLE, 0); /* Our core must not replace the job's. */
        take_default_action(ending.signal);
    }
    return ending.exit_code;
}
