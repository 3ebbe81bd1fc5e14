/* The first process forks a checker and waits for it under the deadline, so that neither a crash nor a
 * hung file system can defeat the deadline or `warn`. */
#pragma once

#include "process/baseline.h"
#include "process/interim.h"

#include <sys/types.h>

enum { MAX_WORKERS_NOTED = 4096 };

/* Memory that the two processes share. The checker writes, and the first process reads. */
struct shared_state {
    pid_t watchdog;
    _Atomic double deadline;
    _Atomic enum mode mode;

    _Atomic bool has_verdict;
    _Atomic int exit_code;    /* 0 where the job may start, also in spite of an error */
    _Atomic bool owes_output; /* The output is what was asked for, and not all of it has been written. */

    _Atomic size_t worker_count;
    pid_t workers[MAX_WORKERS_NOTED];

    struct baseline baseline;
    struct interim interim;
};

struct shared_state *shared_state_new(void);
void shared_state_note_worker(struct shared_state *shared, pid_t worker);

struct ending {
    int stop_signal; /* The gate was told to stop. */
    bool timed_out;
    int crash_signal;
};

typedef void watched_work(void *context);

/* Runs WORK in a child until the shared deadline, and leaves neither that nor its workers behind. The signals
 * must have been taken over. */
struct ending watchdog_run(struct shared_state *shared, watched_work *work, void *context);
