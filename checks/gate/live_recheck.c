#include "gate/live_recheck.h"

#include "live/health_watch.h"
#include "rules/node/health_rules.h"
#include "rules/node/link_rules.h"

#include <stdio.h>

static void record_gpu(struct recorded_gpu *recorded, const struct gpu *gpu, struct readings readings)
{
    const struct fact *errors = readings_find(readings, FACT_UNCORRECTED_ERRORS);

    *recorded = (struct recorded_gpu){
        .index = gpu->index,
        .nvml_index = readings.index,
        .is_ours = gpu->is_ours,
        .is_integrated = gpu->is_integrated,
        .is_mig = gpu->is_mig,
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
    record->some_gpus_are_hidden = environment_get(&gate->command.environment, "CUDA_VISIBLE_DEVICES");

    step_vec steps = pool_steps(gate->pool, WIRE_READ_HEALTH);
    vec_each (gpu, &gate->gpus) {
        struct readings readings = readings_of(&steps, gpu);
        if (readings.index == NOT_IN_NVML || record->gpu_count == MAX_RECORDED_GPUS)
            continue;

        record_gpu(&record->gpus[record->gpu_count], gpu, readings);
        record->gpu_count++;
    }
}

static gpu_vec recorded_gpus(const struct health_record *record)
{
    gpu_vec gpus = {0};
    for (const struct recorded_gpu *each = record->gpus; each < record->gpus + record->gpu_count; each++) {
        struct gpu gpu = {
            .index = each->index,
            .name = each->name,
            .uuid = each->uuid,
            .is_ours = each->is_ours,
            .is_integrated = each->is_integrated,
            .is_mig = each->is_mig,
        };
        vec_push(&gpus, gpu);
    }
    return gpus;
}

/* It gives the count from which errors may have risen, and the UUID that a lost GPU no longer gives. */
static struct step *recorded_reading(const struct health_record *record)
{
    struct step *step = arena_new(struct step);
    step->outcome = OUTCOME_SUCCEEDED;

    for (const struct recorded_gpu *each = record->gpus; each < record->gpus + record->gpu_count; each++) {
        struct fact uuid = {.name = FACT_UUID, .gpu = each->nvml_index, .text = each->uuid};
        struct fact errors = {
            .name = FACT_UNCORRECTED_ERRORS,
            .gpu = each->nvml_index,
            .value = each->uncorrected_errors,
        };

        vec_push(&step->facts, uuid);
        if (errors.value >= 0)
            vec_push(&step->facts, errors);
    }
    return step;
}

void recheck_health(const struct health_record *record, const struct environment *environment,
                    double deadline, const struct pool_observer *observer, struct report *report)
{
    if (record->gpu_count == 0)
        return;

    struct worker_pool *pool = pool_new(deadline, observer);
    struct health_watch watch = health_watch_start(pool, environment, record->nvml);
    health_watch_wait(&watch);
    (void)pool_dismiss(pool, &pool->workers);

    gpu_vec gpus = recorded_gpus(record);
    struct health health = {
        .gpus = &gpus,
        .period = "while the job ran",
        .some_gpus_are_hidden = record->some_gpus_are_hidden,
        .job_uses_fabric = gpus.count > 1,
    };
    vec_push(&health.readings, recorded_reading(record));
    vec_push(&health.readings, watch.readings.items[0]);

    judge_health(report, &health);
    judge_nvlinks(report, &health.readings, &gpus);
}
