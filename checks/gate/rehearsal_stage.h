/* The stage in which the job's own interpreter repeats the job's imports. docs/python.md says when it runs.
 */
#pragma once

#include "gate/gate_state.h"

/* It confirms or clears findings of the file stage, so it comes before any search for their fixes. */
void run_rehearsal_stage(struct gate *gate);
