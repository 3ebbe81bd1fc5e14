#include "gate/live_recheck.h"

#include "rules/node/node_rules.h"

#include <stdio.h>

static void record_gpu(struct recorded_gpu *recorded, const struct gpu *gpu, struct readings readings)
{
    const struct fact *errors = readings_find(readings, FACT_UNCORRECTED_ERRORS);

    *recorded = (struct recorded_gpu){
        .gpu = {.index = gpu->index,
                .is_ours = gpu->is_ours,
                .is_integrated = gpu->is_integrated,
                .is_mig = gpu->is_mig},
        .nvml_index = readings.index,
        .uncorrected_errors = errors ? errors->value : -1,
    };
    (void)snprintf(recorded->name, sizeof recorded->name, "%s", gpu->name);
    (void)snprintf(recorded->uuid, sizeof recorded->uuid, "%s", gpu->uuid);
}

void health_record_fill(struct health_record *record, const struct gate *gate)
{
    record->gpu_count = 0;
    if (!gate->gpus.count || !gate->stack.driver.nvml)
        return;

    (void)snprintf(record->nvml, sizeof record->nvml, "%s", gate->stack.driver.nvml);
    record->is_sandboxed = gate->host.kernel.sandbox != NULL;
    record->some_gpus_are_hidden = environment_get(&gate->command.environment, "CUDA_VISIBLE_DEVICES");

    vec_each (gpu, &gate->gpus) {
        struct readings readings = readings_of(&gate->readings, gpu);
        if (readings.index == NOT_IN_NVML || record->gpu_count == MAX_RECORDED_GPUS)
            continue;

        record_gpu(&record->gpus[record->gpu_count], gpu, readings);
        record->gpu_count++;
    }
}

/* READING gets the count from which errors may have risen, and the UUID that a lost GPU no longer gives. */
static struct gpu recall_gpu(const struct recorded_gpu *recorded, struct step *reading)
{
    int index = recorded->nvml_index;
    vec_push(&reading->facts, (struct fact){.name = FACT_UUID, .gpu = index, .text = recorded->uuid});
    if (recorded->uncorrected_errors >= 0)
        vec_push(&reading->facts, (struct fact){.name = FACT_UNCORRECTED_ERRORS,
                                                .gpu = index,
                                                .value = recorded->uncorrected_errors});

    struct gpu gpu = recorded->gpu;
    gpu.name = recorded->name;
    gpu.uuid = recorded->uuid;
    return gpu;
}

void recheck_health(const struct health_record *record, const struct environment *environment,
                    double deadline, const struct pool_observer *observer, struct report *report)
{
    gpu_vec gpus = {0};
    struct step before = {.outcome = OUTCOME_SUCCEEDED};
    for (size_t i = 0; i < record->gpu_count; i++)
        vec_push(&gpus, recall_gpu(&record->gpus[i], &before));

    struct step read = {.command = WIRE_READ_HEALTH, .value = record->is_sandboxed};
    vec_push(&read.files, record->nvml);

    struct worker_pool *pool = pool_new(deadline, observer);
    struct step *after = worker_queue(pool_add(pool, environment), read);
    pool_wait_for(pool, after, "reading the GPUs' health");
    (void)pool_dismiss(pool, &pool->workers);

    struct health health = {
        .gpus = &gpus,
        .period = "while the job ran",
        .some_gpus_are_hidden = record->some_gpus_are_hidden,
        .job_uses_fabric = gpus.count > 1,
    };
    vec_push(&health.readings, &before);
    vec_push(&health.readings, after);

    judge_health(report, &health);
    judge_nvlinks(report, &health.readings, &gpus);
}
