#include "process/watchdog.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A checker with workers keeps the deadline itself, and can name the call that hung. */
static const double grace_with_workers = 2, grace_alone = 0.2, seconds_to_stop = 1;

struct shared_state *shared_state_new(double deadline, enum mode mode)
{
    struct shared_state *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        abort();
    shared->deadline = deadline;
    shared->exit_code = -1;
    shared->mode = (int)mode;
    shared->watchdog = getpid();
    return shared;
}

void shared_state_move_deadline(struct shared_state *shared, double deadline)
{
    bool is_sooner = deadline < shared->deadline;
    shared->deadline = deadline;
    if (is_sooner)
        kill(shared->watchdog, SIGCHLD); /* It looks at the time whenever it wakes. */
}

static void prepare_for_work(void)
{
    /* A closed standard stream must not become one of our files. These close again at the exec. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_RDONLY | O_CLOEXEC);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static _Noreturn void work_as_child(const struct shared_state *shared, void (*work)(void *), void *context)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != shared->watchdog)
        _exit(EXIT_FAILURE);
    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    if (signal(SIGTERM, SIG_IGN) != SIG_IGN)
        signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &terminate, NULL);
    prepare_for_work();
    work(context);
    _exit(EXIT_SUCCESS);
}

static int wait_for_signal(const sigset_t *signals, double until)
{
    int milliseconds = clock_milliseconds_until(until);
    return sigtimedwait(signals, NULL,
                        &(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L});
}

/* Children that the process had before cudagate are the job's, so only ours are waited for. */
static bool reap_within(pid_t pid, double seconds)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (double until = clock_now() + seconds; !waitpid(pid, NULL, WNOHANG); wait_for_signal(&child, until))
        if (clock_now() >= until)
            return false;
    return true;
}

/* The workers of a checker that died have come to us, and its death has killed them. */
static void reap_workers(const struct shared_state *shared)
{
    double until = clock_now() + seconds_to_stop;
    for (size_t i = 0; i < shared->worker_count && i < MAX_WORKERS_NOTED; i++)
        reap_within(shared->workers[i], until - clock_now());
}

static void end_checker(pid_t checker)
{
    kill(checker, SIGTERM); /* It then removes what its workers hold in /dev/shm. */
    if (!reap_within(checker, seconds_to_stop)) {
        kill(checker, SIGKILL);
        reap_within(checker, seconds_to_stop);
    }
}

struct ending watchdog_run(struct shared_state *shared, const sigset_t *signals, void (*work)(void *),
                           void *context)
{
    struct ending ending = {0};
    pid_t checker = fork();
    if (checker == 0)
        work_as_child(shared, work, context);
    if (checker < 0) { /* At the process limit, the checks that need no worker can still be done. */
        prepare_for_work();
        work(context);
        return ending;
    }
    int status = 0;
    while (!ending.stop_signal && !ending.timed_out && !waitpid(checker, &status, WNOHANG)) {
        double limit = shared->deadline +
                       (shared->worker_count && shared->exit_code < 0 ? grace_with_workers : grace_alone);
        ending.timed_out = clock_now() >= limit;
        int number = ending.timed_out ? 0 : wait_for_signal(signals, limit);
        ending.stop_signal = number > 0 && number != SIGCHLD ? number : 0;
    }
    if (ending.stop_signal || ending.timed_out)
        end_checker(checker);
    ending.crash_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (shared->exit_code < 0)
        reap_workers(shared);
    return ending;
}
