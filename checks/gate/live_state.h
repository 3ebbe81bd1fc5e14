/* What the files of the live stage share. */
#pragma once

#include "gate/stages.h"
#include "live/health_watch.h"
#include "rules/node/test_plan.h"

struct live {
    struct gate *gate;
    struct test_plan plan;
    struct health_watch health;

    worker_vec spare_workers; /* They have begun to start the driver, and have no GPU yet. */
    rank_vec ranks;           /* the GPUs under test */
};

static inline const char *live_visible_devices(const struct live *live)
{
    return environment_get(&live->gate->command.environment, "CUDA_VISIBLE_DEVICES");
}
