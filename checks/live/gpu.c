#include "live/gpu.h"

#include "base/quantity.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_GPUS = 256 };

/* More than one context takes, so another process must hold some of it. */
static const uint64_t sign_of_a_neighbour = 2 * GIB;

gpu_vec gpus_listed_by(const struct step *start)
{
    gpu_vec gpus = {0};
    int64_t count = MIN(step_number(start, FACT_GPU_COUNT, 0, 0), MAX_GPUS);

    for (int index = 0; index < count; index++) {
        struct gpu gpu = {
            .index = index,
            .capability = (int)step_number(start, FACT_CAPABILITY, index, 0),
            .name = step_text(start, FACT_GPU_NAME, index),
            .uuid = step_text(start, FACT_UUID, index),
            .memory = (uint64_t)step_number(start, FACT_TOTAL_MEMORY, index, 0),
            .is_integrated = step_number(start, FACT_IS_INTEGRATED, index, 0) != 0,
        };
        if (!gpu.name || !gpu.uuid)
            break;

        gpu.is_mig = strstr(gpu.name, " MIG ") != NULL;
        vec_push(&gpus, gpu);
    }
    return gpus;
}

static void take_memory(struct gpu *gpu, uint64_t host_available)
{
    gpu->free_memory = (uint64_t)step_number(gpu->attach, FACT_FREE_MEMORY, gpu->index, 0);

    /* On an integrated GPU, the driver counts the page cache as used. */
    if (gpu->is_integrated)
        gpu->free_memory = MAX(gpu->free_memory, host_available);

    gpu->free_memory = MIN(gpu->free_memory, gpu->memory);
    gpu->held_by_others = gpu->memory - gpu->free_memory;
}

void gpu_take_results(struct gpu *gpu, uint64_t host_available)
{
    if (!step_succeeded(gpu->attach))
        return;
    take_memory(gpu, host_available);

    const struct step *test = gpu->tests[TEST_SPEED];
    if (!step_succeeded(test))
        return;

    bool is_shared = gpu->is_mig || (!gpu->is_integrated && gpu->held_by_others > sign_of_a_neighbour);
    gpu->speed = (struct gpu_speed){
        .rates[RATE_MATMUL] = (double)step_number(test, FACT_MATMUL_FLOPS, 0, 0),
        .rates[RATE_COPY] = (double)step_number(test, FACT_COPY_BANDWIDTH, 0, 0),
        .is_comparable = !is_shared,
    };
}

bool gpu_ran_test(const struct gpu *gpu, enum live_test test)
{
    const struct step *step = gpu->tests[test];
    return step && step->outcome != OUTCOME_NOT_RUN && step_succeeded(gpu->attach);
}

bool gpu_passed_test(const struct gpu *gpu, enum live_test test)
{
    return step_succeeded(gpu->attach) && step_succeeded(gpu->tests[test]);
}

bool gpu_is_mostly_held(const struct gpu *gpu)
{
    /* An integrated GPU's memory is the host's, which every process uses. */
    return !gpu->is_integrated && gpu->held_by_others > gpu->memory / 2;
}

const char *gpu_full_uuid(const struct gpu *gpu)
{
    return text_format("%s-%s", gpu->is_mig ? "MIG" : "GPU", gpu->uuid);
}

static int compare_rates(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

static double median_of(const speed_vec *speeds, enum rate rate)
{
    VEC(double) values = {0};
    vec_each (speed, speeds)
        if (speed->is_comparable && speed->rates[rate] > 0)
            vec_push(&values, speed->rates[rate]);
    if (values.count == 0)
        return 0;

    qsort(values.items, values.count, sizeof *values.items, compare_rates);
    return (values.items[(values.count - 1) / 2] + values.items[values.count / 2]) / 2;
}

struct gpu_speed speed_median(const speed_vec *speeds)
{
    size_t comparable = 0;
    vec_each (speed, speeds)
        if (speed->is_comparable)
            comparable++;

    return (struct gpu_speed){
        .rates = {[RATE_MATMUL] = median_of(speeds, RATE_MATMUL), [RATE_COPY] = median_of(speeds, RATE_COPY)},
        .is_comparable = comparable > 1,
    };
}
