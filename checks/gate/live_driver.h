/* Starting the driver. cuInit takes seconds and every process must call it, so all the workers start at
 * once, before the number of GPUs is known. A wrong guess at that number costs only time. */
#pragma once

#include "gate/live_state.h"

/* Lists the GPUs and judges the driver. Returns whether there are any. */
bool start_driver(struct live *live);

/* A worker whose first step starts the driver. */
struct worker *take_worker(struct live *live);
void drop_spare_workers(struct live *live);
