/* Runs a program so that nothing of it is left afterwards, not even a daemon that it has started.
 *
 *     checker ── keeper ── program ── whatever it starts
 *
 * When the checker says so, or dies, the keeper interrupts the program, so that it can release its locks. It
 * then kills the program and its orphans, and removes the scratch directory. */
#pragma once

#include "base/accounts.h"
#include "base/environment.h"
#include "base/error.h"

#include <sys/types.h>

/* Whom a program runs as. */
struct account {
    uid_t user;
    gid_t group;
    gid_vec other_groups;
};

/* TEXT is USER or USER:GROUP, each a name or a number. A number that has no entry gets the group of the same
 * number, and a name that has none gives NULL. */
const struct account *account_find(const char *text);

/* Besides stdout and stderr, this descriptor of the program leads to the output pipe too. */
enum { KEEPER_REPLY_DESCRIPTOR = 3 };

struct kept_program {
    string_vec words; /* The first is the path. The scratch directory is added as the last. */
    struct buffer input;
    const struct environment *environment;
    const char *directory;
    const struct account *account; /* NULL for our own */
    double grace_seconds;          /* between the interrupt and the kill */
};

struct keeper {
    pid_t pid;
    int output; /* It reaches its end once the program and all that it started are gone. */
    const char *scratch;
    int *status; /* the program's, as waitpid gives it, in memory that the keeper shares */
};

bool keeper_start(struct keeper *keeper, const struct kept_program *program, struct error *error);

/* How the program ended. At most one of the two is above 0. */
struct program_end {
    int exit_code;
    int signal;
};

/* Ends the program if it still runs. One that is stuck in the kernel is waited for only until UNTIL. */
struct program_end keeper_finish(struct keeper *keeper, double until);
