#include "gate/live_state.h"

#include "base/clock.h"
#include "rules/doubts.h"
#include "rules/node/blame.h"

#include <sys/param.h>

static bool gpu_takes_test(const struct live *live, const struct gpu *gpu, enum live_test test)
{
    if (!live_test_is_per_gpu(test) || !plan_includes(&live->plan, test))
        return false;
    return gpu->has_code || !live->plan.tests[test].uses_library;
}

static struct step test_step(const struct live *live, enum live_test test)
{
    const struct planned_test *planned = &live->plan.tests[test];
    struct step step = {.command = WIRE_TEST, .index = (int)test, .value = WIRE_WHOLE_TEST};

    if (planned->action == ACTION_RUN_CUT_DOWN)
        step.value = WIRE_CUT_DOWN_TEST;
    if (planned->uses_library)
        step.files = files_to_open(live->gate, tested_library(test));
    return step;
}

static struct gpu_worker begin_tests(struct live *live, struct gpu *gpu)
{
    struct worker *worker = take_worker(live);
    gpu->start = worker->steps.items[0];
    gpu->attach = worker_queue(worker, (struct step){.command = WIRE_ATTACH, .index = gpu->index});

    for (enum live_test test = 0; test < TEST_COUNT; test++)
        if (gpu_takes_test(live, gpu, test))
            gpu->tests[test] = worker_queue(worker, test_step(live, test));
    return (struct gpu_worker){.gpu = gpu, .worker = worker};
}

static void await_tests(struct live *live)
{
    step_vec last_steps = {0};
    vec_each (each, &live->tested) {
        const step_vec *steps = &each->worker->steps;
        vec_push(&last_steps, steps->items[steps->count - 1]);
    }
    pool_wait(live->gate->pool, &last_steps, "testing the GPUs");
}

/* The first worker's start has had its retry already. This is for the others'. */
static void retry_failed_starts(struct live *live)
{
    step_vec failures = {0};
    vec_each (each, &live->tested) {
        struct step *start = each->gpu->start;
        vec_push(&failures, start);
        if (!start_deserves_retry(start) || clock_now() >= live->gate->pool->deadline)
            continue;

        live->gate->pool->lost_some_time = true; /* on the other GPUs' tests of the job's libraries */
        *each = begin_tests(live, each->gpu);
    }
    await_tests(live);

    for (size_t i = 0; i < failures.count; i++)
        if (step_failed(failures.items[i]) && step_succeeded(live->tested.items[i].gpu->start))
            report_retried_start(live->gate->report, failures.items[i]);
}

static void take_results(const struct live *live, const struct gpu_worker *tested)
{
    const struct gate *gate = live->gate;
    struct gpu *gpu = tested->gpu;

    vec_each (step, &tested->worker->steps) {
        invalidate_if_unlike_job(gate, gpu, *step);
        note_sandbox(gate, gpu->start, *step);
    }
    gpu_take_results(gpu, gate->host.memory.available);

    /* Without a context, only NVML can say how full the GPU is. */
    if (step_failed(gpu->attach) && !gpu->is_mig) {
        await_readings_for_a_while(live);
        int64_t used = readings_latest(readings_of(&gate->readings, gpu), FACT_USED_MEMORY);
        gpu->held_by_others = MIN((uint64_t)used, gpu->memory);
    }
}

static bool passed_everything(const struct gpu *gpu, const struct spec *spec)
{
    array_each (step, gpu->tests)
        if (step_failed(*step))
            return false;
    return gpu->has_code && gpu_is_available(gpu, spec);
}

static bool is_dispensable(const struct live *live, const struct gpu *gpu, const gpu_worker_vec *passed)
{
    return passed->count > 0 && gpu_is_dispensable(gpu, live->gate->request.spec);
}

static void judge_context(const struct live *live, const struct gpu *gpu, const gpu_worker_vec *passed)
{
    enum check check = plan_includes(&live->plan, TEST_CUDA) ? CHECK_SMOKE_CUDA : CHECK_GPUS;
    const struct step *step = step_failed(gpu->start) ? gpu->start : gpu->attach;
    struct step_context context = {
        .test = TEST_CUDA,
        .requirement = REQUIRED_IF_DRIVER_IS_NEEDED,
        .gpu_is_dispensable = is_dispensable(live, gpu, passed),
    };

    (void)judge_step(check_begin(live->gate->report, check), gpu, step, context);
}

static void judge_test(const struct live *live, enum live_test test, const gpu_worker_vec *passed)
{
    const struct gate *gate = live->gate;
    bool uses_library = live->plan.tests[test].uses_library;
    struct scope scope = check_begin(gate->report, check_of_test(test));
    if (uses_library)
        scope = scope_of_stack(scope, &gate->stack);

    vec_each (each, &live->tested) {
        const struct gpu *gpu = each->gpu;
        if (!gpu_ran_test(gpu, test))
            continue;

        struct step_context context = {
            .test = test,
            .requirement = REQUIRED_IF_TEST_IS,
            .may_be_compiling = uses_library && may_be_compiling(gate, tested_library(test), gpu),
            .gpu_is_dispensable = is_dispensable(live, gpu, passed),
        };
        (void)judge_step(scope, gpu, gpu->tests[test], context);
    }
    conclude_test(gate->report, &live->plan, test, &gate->gpus);
}

static void judge_results(const struct live *live, const gpu_worker_vec *passed)
{
    vec_each (each, &live->tested)
        judge_context(live, each->gpu, passed);

    for (enum live_test test = 0; test < TEST_COUNT; test++)
        if (live_test_is_per_gpu(test) && plan_includes(&live->plan, test))
            judge_test(live, test, passed);

    vec_each (each, &live->tested) {
        struct scope scope = check_begin(live->gate->report, CHECK_GPUS);
        if (is_dispensable(live, each->gpu, passed))
            scope = scope_of_spare_gpu(scope);
        judge_free_memory(scope, each->gpu);
    }
}

gpu_worker_vec test_each_gpu(struct live *live)
{
    struct gate *gate = live->gate;
    vec_each (gpu, &gate->gpus)
        if (gpu->is_ours)
            vec_push(&live->tested, begin_tests(live, gpu));
    drop_spare_workers(live);

    await_tests(live);
    retry_failed_starts(live);

    gpu_worker_vec passed = {0};
    vec_each (each, &live->tested) {
        take_results(live, each);
        if (passed_everything(each->gpu, gate->request.spec))
            vec_push(&passed, *each);
    }

    judge_results(live, &passed);
    blame_by_comparison(gate->report, &gate->gpus);
    return passed;
}
