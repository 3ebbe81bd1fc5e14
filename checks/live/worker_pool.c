#include "live/worker_pool.h"

#include "base/clock.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const double progress_interval = 0.25;
static const double seconds_before_kill = 2;
/* Freeing a context takes the driver a while, so a worker gets this long even after the deadline. */
static const double min_seconds_to_die = 8;
static const double seconds_for_orphans = 1;

static volatile sig_atomic_t told_to_stop;
/* A terminal's signals stay blocked: the first process takes them, and passes them on as SIGTERM. */
static sigset_t mask_while_polling;

static void note_signal(int number)
{
    if (number == SIGTERM)
        told_to_stop = true;
}

static void take_signals_only_while_polling(void)
{
    static const int numbers[] = {SIGCHLD, SIGTERM};
    sigset_t blocked;

    (void)sigemptyset(&blocked);
    array_each (number, numbers) {
        (void)sigaddset(&blocked, *number);
        (void)sigaction(*number, &(struct sigaction){.sa_handler = note_signal}, NULL);
    }

    (void)sigprocmask(SIG_BLOCK, &blocked, &mask_while_polling);
    array_each (number, numbers)
        (void)sigdelset(&mask_while_polling, *number);
}

struct worker_pool *pool_new(double deadline, const struct pool_observer *observer)
{
    take_signals_only_while_polling();
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1); /* Otherwise a worker's orphans would be left to the job. */

    struct worker_pool *pool = arena_new(struct worker_pool);
    *pool = (struct worker_pool){.deadline = deadline, .observer = observer};
    return pool;
}

struct worker *pool_add(struct worker_pool *pool, const struct environment *environment)
{
    struct worker *worker = worker_start(environment);
    vec_push(&pool->workers, worker);

    if (worker->pid && pool->observer)
        pool->observer->worker_started(worker->pid);
    return worker;
}

void pool_move_deadline(struct worker_pool *pool, double deadline)
{
    pool->deadline = deadline;
    pool->observer->deadline_moved(deadline);
}

void pool_clean_up_if_orphaned(bool wanted)
{
    int parent_death_signal = 0;
    (void)prctl(PR_GET_PDEATHSIG, &parent_death_signal);
    if (parent_death_signal)
        (void)prctl(PR_SET_PDEATHSIG, wanted ? SIGTERM : SIGKILL);
}

static void poll_once(struct worker_pool *pool, struct pollfd *extra, size_t extra_count, double until)
{
    pool->watched.count = 0;
    for (size_t i = 0; i < extra_count; i++)
        vec_push(&pool->watched, extra[i]);
    vec_each (worker, &pool->workers) {
        const int descriptors[] = {(*worker)->socket, (*worker)->output};
        array_each (fd, descriptors)
            if (*fd >= 0)
                vec_push(&pool->watched, (struct pollfd){.fd = *fd, .events = POLLIN});
    }

    struct timespec timeout = clock_timespec_until(until);
    (void)ppoll(pool->watched.items, pool->watched.count, &timeout, &mask_while_polling);
    for (size_t i = 0; i < extra_count; i++)
        extra[i].revents = pool->watched.items[i].revents;

    vec_each (worker, &pool->workers)
        worker_advance(*worker);
}

static size_t count_alive(const worker_vec *workers)
{
    size_t alive = 0;
    vec_each (worker, workers)
        if ((*worker)->pid)
            alive++;
    return alive;
}

static void kill_all(const worker_vec *workers)
{
    vec_each (worker, workers)
        worker_abandon(*worker, OUTCOME_NOT_RUN);
}

/* What a dead worker had started was killed with its group, and has come to us. */
static void reap_orphans(const worker_vec *workers)
{
    double until = clock_now() + seconds_for_orphans;

    vec_each (each, workers) {
        struct worker *worker = *each;
        while (!worker->pid && worker->group && clock_now() < until) {
            pid_t reaped = waitpid(-worker->group, NULL, WNOHANG);
            if (reaped < 0)
                worker->group = 0;
            else if (reaped == 0)
                (void)usleep(1000);
        }
    }
}

/* The first process gives us only a moment for this, and then kills us. */
static _Noreturn void clean_up_and_exit(struct worker_pool *pool)
{
    double until = clock_now() + min_seconds_to_die;

    kill_all(&pool->workers);
    while (count_alive(&pool->workers) && clock_now() < until)
        poll_once(pool, NULL, 0, until);
    reap_orphans(&pool->workers);
    _exit(128 + SIGTERM);
}

void pool_poll(struct worker_pool *pool, struct pollfd *extra, size_t extra_count, double until)
{
    poll_once(pool, extra, extra_count, MIN(until, clock_now() + progress_interval));
    if (told_to_stop)
        clean_up_and_exit(pool);
}

static void wait_until_reaped(struct worker_pool *pool, const worker_vec *workers, double until)
{
    double started = clock_now();
    if (until > pool->deadline) /* Ending the workers is not a check, and is done however late it is. */
        pool->observer->deadline_moved(until);

    while (count_alive(workers) && clock_now() < until) {
        pool_poll(pool, NULL, 0, until);
        if (pool->observer)
            pool->observer->waiting("waiting for the driver to free the GPUs", clock_now() - started);
    }
}

size_t pool_dismiss(struct worker_pool *pool, const worker_vec *workers)
{
    vec_each (worker, workers)
        worker_dismiss(*worker);
    wait_until_reaped(pool, workers, clock_now() + seconds_before_kill);

    if (count_alive(workers)) {
        kill_all(workers);
        wait_until_reaped(pool, workers, MAX(pool->deadline, clock_now() + min_seconds_to_die));
    }

    reap_orphans(workers);
    return count_alive(workers);
}

static bool has_stalled(const struct step *step, double now)
{
    return step->stall_limit > 0 && !step_is_loading(step) && now - step->last_reply >= step->stall_limit;
}

/* Returns whether any of STEPS is still pending afterwards. */
static bool enforce_limits(struct worker_pool *pool, const step_vec *steps)
{
    double now = clock_now();

    vec_each (worker, &pool->workers) {
        struct step *step = worker_busy_with(*worker);
        if (step && has_stalled(step, now)) {
            worker_abandon(*worker, OUTCOME_STALLED);
        } else if (step && now >= pool->deadline) {
            step->was_short_of_time = pool->lost_some_time;
            worker_time_out(*worker, pool->lost_most_time);
        }
    }

    vec_each (step, steps)
        if ((*step)->outcome == OUTCOME_PENDING)
            return true;
    return false;
}

void pool_wait(struct worker_pool *pool, const step_vec *steps, const char *activity)
{
    double started = clock_now();

    while (enforce_limits(pool, steps)) {
        pool->observer->waiting(activity, clock_now() - started);
        pool_poll(pool, NULL, 0, pool->deadline);
    }
}

void pool_wait_for(struct worker_pool *pool, struct step *step, const char *activity)
{
    pool_wait(pool, &(step_vec){.items = &step, .count = 1}, activity);
}

/* A rank that dies, or never arrives, makes its peers fail or hang too, and we may hear of them first. */
static const struct step *likeliest_cause(const step_vec *steps)
{
    enum weight { NO_CAUSE, NOT_RUN, MAY_BE_AN_EFFECT, ORIGINAL };
    static const enum weight weights[] = {
        [OUTCOME_NOT_RUN] = NOT_RUN,
        [OUTCOME_CALL_FAILED] = MAY_BE_AN_EFFECT,
        [OUTCOME_CUDA_CALL_FAILED] = MAY_BE_AN_EFFECT,
        [OUTCOME_STALLED] = MAY_BE_AN_EFFECT,
        [OUTCOME_TIMED_OUT] = MAY_BE_AN_EFFECT,
        [OUTCOME_CRASHED] = ORIGINAL,
        [OUTCOME_OUT_OF_MEMORY] = ORIGINAL,
        [OUTCOME_WRONG_RESULT] = ORIGINAL,
        [OUTCOME_UNCHECKED] = ORIGINAL,
    };
    const struct step *cause = NULL;

    vec_each (step, steps) {
        enum weight weight = weights[(*step)->outcome];
        enum weight best = cause ? weights[cause->outcome] : NO_CAUSE;
        if (weight > best || (cause && weight == best && (*step)->ended < cause->ended))
            cause = *step;
    }
    return cause;
}

const struct step *pool_wait_for_ranks(struct worker_pool *pool, const step_vec *steps, const char *activity,
                                       int fd)
{
    struct pollfd input = {.fd = fd, .events = POLLIN};
    double started = clock_now();

    while (enforce_limits(pool, steps) && !likeliest_cause(steps) && !input.revents) {
        pool->observer->waiting(activity, clock_now() - started);
        pool_poll(pool, &input, 1, pool->deadline);
    }
    return likeliest_cause(steps);
}
