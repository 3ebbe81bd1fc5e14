/* Gives findings a change of environment, where the loader model shows that the finding goes and no new one
 * comes. cudagate never applies the change. */
#pragma once

#include "gate/gate_state.h"

void run_fix_stage(struct gate *gate);
