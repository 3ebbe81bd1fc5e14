/* Holds a rehearsal against the loader model's findings. What really fails is an error, and what really loads
 * is cleared. */
#pragma once

#include "live/rehearsal.h"
#include "stack/stack.h"
#include "verdict/report.h"

struct rehearsal_facts {
    const struct stack *stack;
    const struct command *command;
    const struct python *python;
    struct rehearsal rehearsal;
    bool has_driver; /* The gate is on a host, and the job would load a real libcuda. */

    /* That the job takes the side of its start command that was rehearsed, or fails on the others too. */
    enum confidence confidence;
    const char *doubt;
};

/* Whether it shows that the job would fail. */
bool rehearsal_has_failed(const struct rehearsal_facts *facts);
void judge_rehearsal(struct report *report, const struct rehearsal_facts *facts);
