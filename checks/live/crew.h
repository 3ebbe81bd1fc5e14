/* All the workers of one check, under one deadline. */
#pragma once

#include "live/worker.h"

#include <poll.h>

/* How the program follows what goes on. */
struct crew_observer {
    void (*worker_started)(pid_t pid);
    void (*waiting)(const char *activity, double seconds);
    void (*deadline_moved)(double deadline);
};

typedef VEC(struct worker *) worker_vec;

struct crew {
    worker_vec workers;
    double deadline;
    const struct crew_observer *observer;
};

struct crew *crew_new(double deadline, const struct crew_observer *observer);
struct worker *crew_add(struct crew *crew, const struct environment *environment);
void crew_move_deadline(struct crew *crew, double deadline);

enum patience { WAIT_FOR_ALL, STOP_AT_FIRST_FAILURE };

/* Keeps every worker going until STEPS have ended. Returns the first of them that did not succeed. */
const struct step *crew_wait(struct crew *crew, const step_vec *steps, enum patience patience,
                             const char *activity);
const struct step *crew_wait_for(struct crew *crew, struct step *step, const char *activity);
/* Waits for the workers, or for EXTRA, at most until UNTIL. If the gate is told to stop, it does not return.
 */
void crew_poll(struct crew *crew, struct pollfd *extra, size_t extra_count, double until);

/* Ends WORKERS and reaps them, so that their GPUs are free. Returns how many outlived SIGKILL. */
size_t crew_dismiss(struct crew *crew, const worker_vec *workers);
