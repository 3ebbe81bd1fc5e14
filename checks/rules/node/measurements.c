#include "rules/node/node_rules.h"

#include "base/trace.h"

#include <sys/param.h>

static void measure_readings(struct report *report, const struct gpu *gpu, struct readings readings)
{
    array_each (kind, reading_kinds) {
        const struct fact *fact = readings_find(readings, kind->name);
        if (fact)
            report_measure(report, gpu->index, kind->name, (double)fact->value, "count");
    }
}

static void measure_tests(struct report *report, const struct gpu *gpu)
{
    int64_t first_free = step_number(gpu->attach, FACT_FREE_MEMORY, gpu->index, 0);
    int64_t least_free = first_free;

    for (enum live_test test = 0; test < TEST_COUNT; test++) {
        if (!gpu_ran_test(gpu, test))
            continue;

        const struct step *step = gpu->tests[test];
        report_measure(report, gpu->index, text_format("smoke_%s_time", live_test_name(test)),
                       step_seconds(step), "seconds");
        least_free = MIN(least_free, step_number(step, FACT_FREE_MEMORY, gpu->index, least_free));
    }

    double taken = (double)first_free - (double)least_free;
    report_measure(report, gpu->index, "gpu_memory_taken", taken, "bytes");
    trace("GPU %d: %jd bytes of %ju were free with a context, and the tests took %.0f more", gpu->index,
          (intmax_t)first_free, (uintmax_t)gpu->memory, taken);
}

void measure_gpu(struct report *report, const struct gpu *gpu, const step_vec *readings)
{
    report_measure(report, gpu->index, "gpu_memory_total", (double)gpu->memory, "bytes");
    measure_readings(report, gpu, readings_of(readings, gpu));
    if (!step_succeeded(gpu->attach))
        return;

    report_measure(report, gpu->index, "gpu_memory_free", (double)gpu->free_memory, "bytes");
    report_measure(report, gpu->index, "driver_start_time", step_seconds(gpu->start), "seconds");
    report_measure(report, gpu->index, "context_time", step_seconds(gpu->attach), "seconds");
    measure_tests(report, gpu);

    if (gpu->speed.rates[RATE_MATMUL] > 0)
        report_measure(report, gpu->index, "matmul_rate", gpu->speed.rates[RATE_MATMUL],
                       "operations_per_second");
    if (gpu->speed.rates[RATE_COPY] > 0)
        report_measure(report, gpu->index, "copy_bandwidth", gpu->speed.rates[RATE_COPY], "bytes_per_second");
}
