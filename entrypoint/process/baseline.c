#include "process/baseline.h"

#include "host/memory.h"

static int_vec gpus_of(const struct finding *finding)
{
    int_vec gpus = finding->gpus;
    if (!gpus.count)
        vec_push(&gpus, NO_GPU);
    return gpus;
}

static void record_finding(struct baseline *baseline, const struct finding *finding)
{
    int_vec gpus = gpus_of(finding);

    vec_each (gpu, &gpus) {
        size_t next = baseline->finding_count;
        if (next == MAX_BASELINE_FINDINGS)
            return;

        baseline->findings[next].id = finding->id;
        baseline->findings[next].gpu = *gpu;
        baseline->finding_count++;
    }
}

void baseline_record(struct baseline *baseline, const struct gate *gate)
{
    if (gate) {
        health_record_fill(&baseline->health, gate);
        vec_each (finding, &gate->report->findings)
            record_finding(baseline, *finding);
    }

    baseline->oom_kills = memory_read(&own_root).oom_kills;
    baseline->was_recorded = true;
}

static bool has_on_gpu(const struct baseline *baseline, enum finding_id id, int gpu)
{
    for (size_t i = 0; i < baseline->finding_count; i++)
        if (baseline->findings[i].id == id && baseline->findings[i].gpu == gpu)
            return true;
    return false;
}

bool baseline_has(const struct baseline *baseline, const struct finding *finding)
{
    int_vec gpus = gpus_of(finding);

    vec_each (gpu, &gpus)
        if (!has_on_gpu(baseline, finding->id, *gpu))
            return false;
    return true;
}
