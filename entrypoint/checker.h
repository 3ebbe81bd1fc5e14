/* What runs in the checker: read the request, run the gate, report. */
#pragma once

#include "process/watchdog.h"
#include "request/options.h"

struct checker {
    const struct options *options;
    struct environment environment;
    struct shared_state *shared;
    double started;
    struct ending ending; /* of the first checker, for the report of its failure */
};

/* CONTEXT is a struct checker. Both post the verdict in the shared state before they print. */
void checker_run(void *context);
/* Reports in place of a checker that hung or died. It reads no file, since one of those may be the cause. */
void checker_report_failure(void *context);
