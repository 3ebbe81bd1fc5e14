/* The first process forks a checker and waits for it under the deadline, so that neither a crash nor a
 * hung file system can defeat the deadline or `warn`. */
#pragma once

#include "verdict/spec.h"

#include <signal.h>
#include <sys/types.h>

enum { MAX_WORKERS_NOTED = 4096 };

/* Memory that the two processes share. The checker writes, and the first process reads. */
struct shared_state {
    _Atomic double deadline;
    _Atomic int exit_code; /* -1 until there is a verdict */
    _Atomic bool stops_job;
    _Atomic int mode;
    _Atomic bool may_pass_unchecked; /* The manifest was read, and expects nothing. */
    _Atomic size_t worker_count;
    pid_t workers[MAX_WORKERS_NOTED];
    pid_t watchdog;
};

struct shared_state *shared_state_new(double deadline, enum mode mode);
void shared_state_move_deadline(struct shared_state *shared, double deadline);

struct ending {
    int stop_signal; /* The gate was told to stop. */
    bool timed_out;
    int crash_signal;
};

/* Runs WORK in a child, and leaves neither that nor its workers behind. */
struct ending watchdog_run(struct shared_state *shared, const sigset_t *signals, void (*work)(void *),
                           void *context);
