/* The live stage. cuInit takes seconds and every process must call it, so all the workers start at once, on a
 * guess at the number of GPUs. A wrong guess costs only time. With two GPUs:
 *
 *     worker 0    cuInit, lists the GPUs    GPU 0: CUDA, cuDNN, cuBLAS    NCCL's rank 0    exits
 *     worker 1    cuInit                    GPU 1: CUDA, cuDNN, cuBLAS    NCCL's rank 1    exits
 *     NVML        reads the health                                                         reads it again
 *                 live_driver.c             live_gpus.c                   nccl_*.c */
#pragma once

#include "gate/stages.h"
#include "rules/node/node_rules.h"

struct live {
    struct gate *gate;
    struct test_plan plan;

    struct worker *nvml_worker; /* NULL if the container has no NVML */

    worker_vec spare_workers; /* They have begun to start the driver, and have no GPU yet. */
    gpu_worker_vec tested;    /* the GPUs under test */
};

static inline const char *live_visible_devices(const struct live *live)
{
    return environment_get(&live->gate->command.environment, "CUDA_VISIBLE_DEVICES");
}

/* Queues a reading of NVML, if the container has that. */
void begin_reading(struct live *live);
/* NVML can take half a minute to start, so only the deadline limits this. */
void await_readings(const struct live *live);
/* The same, for at most half of the time that is left, so that the tests can still follow. */
void await_readings_for_a_while(const struct live *live);

/* Lists the GPUs and judges the driver. Returns whether there are any. */
bool start_driver(struct live *live);

/* If STEP gave "unknown error" in a sandbox, notes in START that the sandbox takes part. */
void note_sandbox(const struct gate *gate, struct step *start, const struct step *step);

/* A worker whose first step starts the driver. */
struct worker *take_worker(struct live *live);
void drop_spare_workers(struct live *live);

/* Runs and judges the tests that each GPU takes alone. Returns the GPUs that passed, with their workers still
 * running. */
gpu_worker_vec test_each_gpu(struct live *live);
