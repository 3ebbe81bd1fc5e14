#include "live/worker_pool.h"

#include "base/clock.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Freeing a context takes the driver a while, on a busy node several seconds. */
static const double seconds_to_exit = 2, seconds_to_die = 8, progress_interval = 0.25;

static volatile sig_atomic_t told_to_stop;
/* A terminal's signals stay blocked: the first process takes them, and passes them on as SIGTERM. */
static sigset_t mask_while_polling;

static void note_signal(int number)
{
    told_to_stop |= number == SIGTERM;
}

struct worker_pool *pool_new(double deadline, const struct pool_observer *observer)
{
    sigset_t only_while_polling;
    sigemptyset(&only_while_polling);
    const int numbers[] = {SIGCHLD, SIGTERM};
    array_each (number, numbers) {
        sigaddset(&only_while_polling, *number);
        sigaction(*number, &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
    sigprocmask(SIG_BLOCK, &only_while_polling, &mask_while_polling);
    array_each (number, numbers)
        sigdelset(&mask_while_polling, *number);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* Otherwise a worker's orphans would be left to the job. */
    return arena_copy(&(struct worker_pool){.deadline = deadline, .observer = observer},
                      sizeof(struct worker_pool));
}

struct worker *pool_add(struct worker_pool *pool, const struct environment *environment)
{
    struct worker *worker = worker_start(environment);
    vec_push(&pool->workers, worker);
    if (worker->pid)
        pool->observer->worker_started(worker->pid);
    return worker;
}

void pool_move_deadline(struct worker_pool *pool, double deadline)
{
    pool->deadline = deadline;
    pool->observer->deadline_moved(deadline);
}

static void poll_once(struct worker_pool *pool, struct pollfd *extra, size_t extra_count, double until)
{
    struct pollfd *watched = calloc(extra_count + 2 * pool->workers.count + 1, sizeof *watched);
    size_t count = 0;
    for (; watched && count < extra_count; count++)
        watched[count] = extra[count];
    vec_each (worker, &pool->workers) {
        const int descriptors[] = {(*worker)->socket, (*worker)->output};
        array_each (fd, descriptors)
            if (watched && *fd >= 0)
                watched[count++] = (struct pollfd){*fd, POLLIN, 0};
    }
    int milliseconds = clock_milliseconds_until(until);
    ppoll(watched, count, &(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L},
          &mask_while_polling);
    for (size_t i = 0; watched && i < extra_count; i++)
        extra[i].revents = watched[i].revents;
    free(watched);
    vec_each (worker, &pool->workers)
        worker_advance(*worker);
}

static size_t wait_until_reaped(struct worker_pool *pool, const worker_vec *workers, double seconds)
{
    double until = clock_now() + seconds;
    if (until > pool->deadline) /* Ending the workers is not a check, and is done however late it is. */
        pool->observer->deadline_moved(until);
    for (;; poll_once(pool, NULL, 0, until)) {
        size_t alive = 0;
        vec_each (worker, workers)
            alive += (*worker)->pid != 0;
        if (!alive || clock_now() >= until)
            return alive;
    }
}

static size_t kill_and_reap(struct worker_pool *pool, const worker_vec *workers)
{
    vec_each (worker, workers)
        worker_abandon(*worker, OUTCOME_NOT_RUN);
    return wait_until_reaped(pool, workers, seconds_to_die);
}

/* What the workers started was killed with their groups, and has come to us. */
static void reap_orphans(void)
{
    double until = clock_now() + 1;
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_now() < until;)
        if (!pid)
            usleep(1000);
}

size_t pool_dismiss(struct worker_pool *pool, const worker_vec *workers)
{
    vec_each (worker, workers)
        worker_dismiss(*worker);
    size_t survivors = wait_until_reaped(pool, workers, seconds_to_exit) ? kill_and_reap(pool, workers) : 0;
    if (workers == &pool->workers && !survivors)
        reap_orphans();
    return survivors;
}

void pool_poll(struct worker_pool *pool, struct pollfd *extra, size_t extra_count, double until)
{
    poll_once(pool, extra, extra_count, MIN(until, clock_now() + progress_interval));
    if (told_to_stop) {
        if (!kill_and_reap(pool, &pool->workers))
            reap_orphans();
        _exit(128 + SIGTERM);
    }
}

static void enforce_limits(struct worker_pool *pool)
{
    double now = clock_now();
    vec_each (worker, &pool->workers) {
        const struct step *step = worker_busy_with(*worker);
        if (step && step->stall_limit > 0 && now - step->last_reply >= step->stall_limit)
            worker_abandon(*worker, OUTCOME_STALLED);
        else if (step && now >= pool->deadline)
            worker_abandon(*worker, OUTCOME_TIMED_OUT);
    }
}

/* A rank that dies makes its peers fail too, and we may hear of them first: a death or a wrong result is
 * the better cause. */
static bool is_better_cause(const struct step *step, const struct step *than)
{
    bool is_primary = step->outcome == OUTCOME_CRASHED || step->outcome == OUTCOME_WRONG_RESULT;
    bool other_is_primary =
        than && (than->outcome == OUTCOME_CRASHED || than->outcome == OUTCOME_WRONG_RESULT);
    if (!than || than->outcome == OUTCOME_NOT_RUN)
        return true;
    return step->outcome != OUTCOME_NOT_RUN &&
           (is_primary != other_is_primary ? is_primary : step->ended < than->ended);
}

const struct step *pool_wait_or_input(struct worker_pool *pool, const step_vec *steps, enum patience patience,
                                      const char *activity, int fd)
{
    struct pollfd input = {.fd = fd, .events = POLLIN};
    for (double started = clock_now();; pool_poll(pool, &input, 1, pool->deadline)) {
        enforce_limits(pool);
        const struct step *failure = NULL;
        bool pending = false;
        vec_each (step, steps) {
            pending |= (*step)->outcome == OUTCOME_PENDING;
            if ((*step)->outcome > OUTCOME_SUCCEEDED && is_better_cause(*step, failure))
                failure = *step;
        }
        if (!pending || input.revents || (failure && patience == STOP_AT_FIRST_FAILURE))
            return failure;
        pool->observer->waiting(activity, clock_now() - started);
    }
}

const struct step *pool_wait(struct worker_pool *pool, const step_vec *steps, enum patience patience,
                             const char *activity)
{
    return pool_wait_or_input(pool, steps, patience, activity, -1);
}

const struct step *pool_wait_for(struct worker_pool *pool, struct step *step, const char *activity)
{
    return pool_wait(pool, &(step_vec){&step, 1, 1}, WAIT_FOR_ALL, activity);
}
