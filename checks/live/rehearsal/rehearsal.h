/* Has the job's own interpreter repeat the job's imports in a throw-away process, and says how each went.
 * In the text that it captures, the values of variables are masked. */
#pragma once

#include "base/accounts.h"
#include "job/python/job_imports.h"
#include "job/python/python.h"

struct rehearsal_plan {
    const struct command *command;
    const struct python *python;
    job_step_vec steps;
    string_vec refused;            /* modules that must not run, with all below them */
    const struct account *account; /* the job's, or NULL if that is ours */
    double deadline;
    double grace_seconds; /* for which it may clean up after the deadline */
    void (*waiting)(const char *activity, double seconds);
};

enum rehearsed_state {
    REHEARSED_NOT_REACHED,
    REHEARSED_UNFINISHED, /* It was still running at the deadline. */
    REHEARSED_WELL,
    REHEARSED_WITH_EXCEPTION,
    REHEARSED_TO_DEATH, /* The interpreter ended in it. */
};

/* How the program ended. At most one of the two is above 0. */
struct program_end {
    int exit_code;
    int signal;
};

struct rehearsed_step {
    struct job_step step;
    enum rehearsed_state state;
    string_vec output; /* the last lines that it printed */

    /* WITH_EXCEPTION */
    const char *exception; /* the name of its class */
    string_vec message;    /* its lines, and then those of the exceptions that led to it */
    const char *raised_at; /* FILE:LINE, or NULL */
    const char *source;    /* the line of code there, after any `if` that it depends on; or NULL */
    string_vec packages;   /* whose code was running, the outermost first */
    const char *missing;   /* the module that was not found, or NULL */
    bool raised_in_cache;  /* The message names a cache of the rehearsal's. */
    const char *refused;   /* a module that was asked for and not run, or NULL */

    struct program_end end; /* TO_DEATH */
};

struct rehearsal {
    const char *why_not_started;
    VEC(struct rehearsed_step) steps;
    VEC(const struct binary *) mapped; /* what the process had loaded at its end */
    double seconds;
};

struct rehearsal rehearsal_run(const struct rehearsal_plan *plan);

/* keeper.c: the interpreter's process, of which nothing is left afterwards. */

struct keeper {
    const struct rehearsal_plan *plan;
    string_vec words; /* The first is the path. The scratch directory is added as the last. */
    struct buffer input;

    /* keeper_start fills these in. */
    pid_t pid;
    int output; /* It reaches its end once the program and all that it started are gone. */
    const char *scratch;
    int *status; /* the program's, as waitpid gives it, in memory that the keeper shares */
};

bool keeper_start(struct keeper *keeper, struct error *error);
/* Ends the program if it still runs. One that is stuck in the kernel is waited for only until UNTIL. */
struct program_end keeper_finish(struct keeper *keeper, double until);

/* mask.c: hides the values of the job's variables in captured text. */

const struct mask *mask_of(const struct rehearsal_plan *plan);
const char *mask_apply(const struct mask *mask, const char *line);
