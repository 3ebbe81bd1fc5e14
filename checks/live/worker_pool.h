/* A worker is a running probe: one process, with one queue of steps. It replies before each call that it
 * makes, so that a hang or a crash has a name. A step that fails ends those behind it.
 *
 *     step             replies                                        outcome
 *     start driver     CALLING cuInit, RETURNED 0, FACT ..., DONE     succeeded
 *     attach GPU 2     CALLING cuDevicePrimaryCtxRetain, ..., DONE    succeeded
 *     test cuDNN       CALLING cudnnCreate, and then it dies          crashed, in cudnnCreate
 *     test cuBLAS      none                                           not run */
#pragma once

#include "base/environment.h"
#include "live/step.h"

#include <poll.h>
#include <sys/types.h>

struct worker {
    int number;  /* for --verbose */
    pid_t pid;   /* 0 once it is reaped, or if it never started */
    pid_t group; /* 0 once its own children are reaped too */
    int socket;
    int output;

    step_vec steps;
    size_t current;
    const char *why_unusable; /* It could not start. */
    bool has_failed;          /* Its context may be poisoned, so it gets no more steps. */
    bool has_replied;
    bool has_hung;

    double started;
    double seconds_loading;    /* spent on reading libraries, and not on the GPU */
    uint64_t oom_kills_before; /* the kernel's count, before the worker started */

    char line[MAX_LINE_LENGTH];
    size_t line_length;
    size_t lines_traced;
    string_vec shared_files; /* NCCL's, to be removed once it is dead */
};

/* Never NULL: the steps of a worker that cannot start end as unchecked. */
struct worker *worker_start(const struct environment *job_environment);
struct step *worker_queue(struct worker *worker, struct step step);
/* The step in progress, or NULL. */
struct step *worker_busy_with(const struct worker *worker);

/* Takes whatever replies and output are waiting, notices a death, and sends the next command. */
void worker_advance(struct worker *worker);
/* Ends the step in progress with OUTCOME, and kills the worker. */
void worker_abandon(struct worker *worker, enum outcome outcome);
/* The same for a busy worker, at the deadline. LOST_MOST_TIME says that most of it went before the start. */
void worker_time_out(struct worker *worker, bool lost_most_time);
/* Tells an idle worker to exit. */
void worker_dismiss(struct worker *worker);

/* All the workers of one check, under one deadline (worker_pool.c). */

/* How the program follows what goes on. */
struct pool_observer {
    void (*worker_started)(pid_t pid);
    void (*waiting)(const char *activity, double seconds);
    void (*deadline_moved)(double deadline);
};

typedef VEC(struct worker *) worker_vec;

struct worker_pool {
    worker_vec workers;
    double deadline;

    /* How much of the timeout had gone on the image before the first worker. */
    bool lost_some_time;
    bool lost_most_time;

    const struct pool_observer *observer; /* It may be NULL if there is no deadline, and no pool_wait. */
    VEC(struct pollfd) watched;           /* kept for its memory */
};

struct worker_pool *pool_new(double deadline, const struct pool_observer *observer);
struct worker *pool_add(struct worker_pool *pool, const struct environment *environment);
void pool_move_deadline(struct worker_pool *pool, double deadline);

/* The checker dies with the first process. While WANTED, it first removes its ranks' files from /dev/shm. */
void pool_clean_up_if_orphaned(bool wanted);

/* These keep every worker going until the steps have ended. */
void pool_wait(struct worker_pool *pool, const step_vec *steps, const char *activity);
void pool_wait_for(struct worker_pool *pool, struct step *step, const char *activity);
/* The same for ranks, which depend on each other. It ends at the first failure and returns the likeliest
 * cause, or else NULL. Input on FD ends it too, with the steps still pending; -1 is no descriptor. */
const struct step *pool_wait_for_ranks(struct worker_pool *pool, const step_vec *steps, const char *activity,
                                       int fd);
/* Waits for the workers, or for EXTRA, at most until UNTIL. If the gate is told to stop, it does not return.
 */
void pool_poll(struct worker_pool *pool, struct pollfd *extra, size_t extra_count, double until);

/* Ends WORKERS and reaps them, so that their GPUs are free. It waits for them until the deadline, and for
 * some seconds in any case. Returns how many are still there. */
size_t pool_dismiss(struct worker_pool *pool, const worker_vec *workers);
