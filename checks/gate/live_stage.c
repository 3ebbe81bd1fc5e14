/* Worker 0 starts the driver and lists the GPUs. Once they are judged, one more worker starts for each
 * further GPU, and all test at once. NVML is read meanwhile, by a worker of its own. */
#include "gate/stages.h"

#include "base/clock.h"
#include "rules/fit/device_code_rules.h"
#include "rules/fit/driver_rules.h"
#include "rules/node/health_rules.h"
#include "rules/node/host_rules.h"
#include "rules/node/no_gpu_rules.h"
#include "rules/node/step_rules.h"

#include <sys/param.h>

enum { MAX_GPUS = 256 };
static const double nvml_stall_limit = 10;

struct gpu_test {
    struct rank rank;
    struct step *start, *attach, *steps[TEST_NCCL];
};

struct live {
    struct gate *gate;
    struct worker *first, *nvml;
    struct step *health;
    VEC(struct gpu_test) tests;
};

static const char *visible_devices(const struct gate *gate)
{
    return environment_get(&gate->command.environment, "CUDA_VISIBLE_DEVICES");
}

static void start_health(struct live *live)
{
    const struct gate *gate = live->gate;
    if (!gate->stack.driver.nvml) {
        check_skip(gate->report, CHECK_HEALTH, "the container has no NVML");
        return;
    }
    struct step step = {.command = WIRE_READ_HEALTH, .stall_limit = nvml_stall_limit};
    vec_push(&step.files, gate->stack.driver.nvml);
    live->nvml = pool_add(gate->pool, &gate->command.environment);
    live->health = worker_queue(live->nvml, step);
}

static void await_health(struct live *live)
{
    if (!live->health)
        return;
    pool_wait_for(live->gate->pool, live->health, "reading the GPUs' health");
    vec_each (gpu, &live->gate->gpus)
        gpu->held_by_others =
            (uint64_t)step_number(live->health, "used_memory", health_index_of(live->health, gpu), 0);
}

static void finish_health(struct live *live)
{
    struct gate *gate = live->gate;
    await_health(live);
    if (!live->health)
        return;
    struct step *after = NULL;
    if (live->tests.count && step_succeeded(live->health) && clock_now() < gate->pool->deadline) {
        after = worker_queue(live->nvml,
                             (struct step){.command = WIRE_READ_HEALTH, .stall_limit = nvml_stall_limit});
        pool_wait_for(gate->pool, after, "reading the GPUs' health");
    }
    judge_health(gate->report, (struct health){live->health, after, &gate->gpus, visible_devices(gate)});
    gate->report->checks[CHECK_HEALTH].seconds = live->health->ended - live->health->started;
}

static void list_gpus(struct gate *gate, const struct step *start)
{
    int count = (int)MIN(step_number(start, "count", 0, 0), MAX_GPUS);
    const struct job_layout *layout = &gate->request.layout;
    for (int index = 0; index < count && step_text(start, "name", index) && step_text(start, "uuid", index);
         index++) {
        struct gpu gpu = {.index = index,
                          .capability = (int)step_number(start, "capability", index, 0),
                          .name = step_text(start, "name", index),
                          .uuid = step_text(start, "uuid", index),
                          .memory = (uint64_t)step_number(start, "memory", index, 0),
                          .is_ours = layout_owns_gpu(layout, index, count)};
        gpu.has_code = stack_runs_on(&gate->stack, gpu.capability, gate->driver_cuda);
        vec_push(&gate->gpus, gpu);
    }
}

static void explain_no_gpu(struct live *live, const struct step *start)
{
    struct gate *gate = live->gate;
    struct report *trial = report_new_trial(gate->report);
    if (start->outcome != OUTCOME_TIMED_OUT)
        await_health(live);
    struct driver_evidence evidence = {&gate->stack.driver, &gate->host.kernel, visible_devices(gate),
                                       live->health};
    judge_failed_start(check_begin(trial, CHECK_DRIVER), evidence, start);
    if (spec_admits_gpu_count(gate->request.spec, 0) && report_has_error_of(trial, EXIT_NO_DRIVER))
        check_skip(gate->report, CHECK_DRIVER, "this host has no GPU, which the manifest allows");
    else
        judge_failed_start(check_begin(gate->report, CHECK_DRIVER), evidence, start);
}

/* Returns whether there are GPUs. */
static bool start_driver(struct live *live)
{
    struct gate *gate = live->gate;
    const struct spec *spec = gate->request.spec;
    live->first = pool_add(gate->pool, &gate->command.environment);
    struct step *start = queue_driver_start(gate, live->first, true);
    start_health(live);
    pool_wait_for(gate->pool, start, "starting the driver");

    struct scope scope = check_begin(gate->report, CHECK_DRIVER);
    gate->report->checks[CHECK_DRIVER].seconds = start->ended - start->started;
    uint32_t api = (uint32_t)step_number(start, "api_version", 0, 0);
    if (api)
        gate->driver_cuda = VERSION(api / 1000, api % 1000 / 10);
    if (start->outcome == OUTCOME_UNCHECKED) {
        check_cannot(scope, REQUIRED_IF_DRIVER_IS_NEEDED, "%s", start->detail);
        judge_driver_version(scope, spec, gate->driver_version);
        return false;
    }
    if (step_succeeded(start))
        list_gpus(gate, start);
    if (!gate->gpus.count)
        explain_no_gpu(live, start);
    return gate->gpus.count;
}

static void judge_driver(struct live *live)
{
    struct gate *gate = live->gate;
    const struct driver_file *loaded = &gate->stack.driver.loaded;
    if (!gate->driver_version) { /* WSL2 and Jetson have no /proc/driver/nvidia. */
        await_health(live);
        gate->driver_version = step_text(live->health, "driver_version", 0);
    }
    if (!gate->driver_version && !loaded->is_compat && !gate->host.kernel.is_jetson)
        gate->driver_version = loaded->version;
    struct driver_offer offer = {gate->driver_version, gate->driver_cuda,
                                 loaded->is_compat && !text_equal(loaded->version, gate->driver_version)};
    struct scope scope = check_begin(gate->report, CHECK_DRIVER);
    enum driver_support support = judge_driver_fit(scope, &gate->stack, offer);
    if (stack_cuda(&gate->stack).count)
        check_remark(scope, "%s for CUDA %s", driver_support_text(support),
                     version_text(stack_cuda(&gate->stack)));
    judge_driver_version(scope, gate->request.spec, gate->driver_version);
}

static void judge_inventory(struct gate *gate)
{
    const struct spec *spec = gate->request.spec;
    bool any_has_code = false;
    vec_each (gpu, &gate->gpus)
        any_has_code |= gpu->is_ours && gpu->has_code;
    judge_host(gate->report, &gate->host, spec, gate->gpus.count > 1 && stack_library(&gate->stack, "nccl"));
    judge_gpus(gate->report, &gate->gpus, spec);
    bool has_no_peer = gate->gpus.count == 1 && !spec->nccl_spans_job && gate->request.layout.members <= 1;
    vec_each (gpu, &gate->gpus)
        if (gpu->is_ours)
            judge_device_code(check_begin(gate->report, CHECK_DEVICE_CODE), &gate->stack,
                              (struct gpu_to_judge){gpu->index, gpu->capability, gate->driver_cuda,
                                                    has_no_peer, any_has_code && !gpu->has_code});
}

/* Says why, where the test will not run. */
static bool test_is_wanted(struct gate *gate, enum live_test test)
{
    const struct library *library = stack_library(&gate->stack, tested_library(test));
    enum smoke smoke = gate->request.spec->smoke[test];
    enum check check = CHECK_SMOKE_CUDA + test;
    bool is_lone_nccl = test == TEST_NCCL && gate->gpus.count == 1 && smoke == SMOKE_AUTO;
    if (smoke == SMOKE_OFF) {
        check_skip(gate->report, check, "the manifest turns it off");
    } else if (smoke == SMOKE_AUTO && live_test_is_opt_in(test)) {
        check_skip(gate->report, check, "the manifest does not ask for it");
    } else if (test != TEST_CUDA && !library) {
        check_skip(gate->report, check, "the job does not load this library");
    } else if (is_lone_nccl && !gate->request.layout.shares_node) {
        check_skip(gate->report, check, "there is only one GPU");
    } else if (test != TEST_CUDA && library->is_static) {
        check_cannot(check_begin(gate->report, check), REQUIRED_IF_TEST_IS,
                     "%s is linked statically into %s, so no worker can load it", library->kind->title,
                     library->path);
    } else {
        return true;
    }
    return false;
}

static void queue_tests(struct live *live, struct gpu *gpu, const bool *wanted)
{
    struct gate *gate = live->gate;
    struct gpu_test test = {
        .rank = {gpu, live->tests.count ? pool_add(gate->pool, &gate->command.environment) : live->first}};
    test.start = live->tests.count ? queue_driver_start(gate, test.rank.worker, false) : NULL;
    gpu->attach = test.attach =
        worker_queue(test.rank.worker, (struct step){.command = WIRE_ATTACH, .index = gpu->index});
    for (enum live_test kind = 0; kind < TEST_NCCL; kind++)
        if (wanted[kind] && (kind == TEST_CUDA || gpu->has_code))
            test.steps[kind] = worker_queue(
                test.rank.worker,
                (struct step){.command = WIRE_TEST,
                              .index = (int)kind,
                              .files = kind == TEST_CUDA ? (string_vec){0}
                                                         : files_to_open(gate, tested_library(kind))});
    vec_push(&live->tests, test);
}

static bool passed_everything(const struct gpu_test *test, const struct spec *spec)
{
    bool passed = gpu_is_available(test->rank.gpu, spec) && test->rank.gpu->has_code;
    array_each (step, test->steps)
        passed &= !step_failed(*step);
    return passed;
}

static void judge_contexts(struct live *live, bool others_suffice, bool is_cuda_test)
{
    struct gate *gate = live->gate;
    struct scope scope = check_begin(gate->report, is_cuda_test ? CHECK_SMOKE_CUDA : CHECK_GPUS);
    struct step_context context = {TEST_CUDA, REQUIRED_IF_DRIVER_IS_NEEDED, false, others_suffice};
    vec_each (test, &live->tests)
        judge_step(scope, test->rank.gpu, step_failed(test->start) ? test->start : test->attach, context);
    scope = check_begin(gate->report, CHECK_GPUS);
    vec_each (test, &live->tests)
        judge_free_memory(scope, test->rank.gpu, gate->request.spec, others_suffice);
}

static void judge_test(struct live *live, enum live_test kind, bool others_suffice)
{
    struct gate *gate = live->gate;
    struct check_result *result = &gate->report->checks[CHECK_SMOKE_CUDA + kind];
    size_t ran = 0, passed = 0;
    struct scope scope = check_begin(gate->report, CHECK_SMOKE_CUDA + kind);
    vec_each (test, &live->tests) {
        const struct step *step = test->steps[kind];
        if (!step || step->outcome == OUTCOME_NOT_RUN || !step_succeeded(test->attach))
            continue;
        ran++;
        passed += step_succeeded(step);
        result->seconds = MAX(result->seconds, step->ended - step->started);
        judge_step(scope, test->rank.gpu, step,
                   (struct step_context){kind, REQUIRED_IF_TEST_IS,
                                         kind != TEST_CUDA &&
                                             may_be_compiling(gate, tested_library(kind), test->rank.gpu),
                                         others_suffice});
    }
    if (ran && passed == ran)
        check_pass(scope);
    if (!ran)
        check_skip(gate->report, CHECK_SMOKE_CUDA + kind, "no GPU got as far as this test");
    else
        check_remark(scope, "passed on %zu of %zu GPU%s", passed, live->tests.count,
                     live->tests.count == 1 ? "" : "s");
}

static void await_tests(struct live *live)
{
    step_vec steps = {0};
    vec_each (test, &live->tests)
        vec_push(&steps, test->rank.worker->steps.items[test->rank.worker->steps.count - 1]);
    pool_wait(live->gate->pool, &steps, WAIT_FOR_ALL, "testing the GPUs");
    await_health(live);
    vec_each (test, &live->tests) {
        discount_if_foreign(live->gate, test->rank.gpu, test->attach);
        array_each (step, test->steps)
            if (*step)
                discount_if_foreign(live->gate, test->rank.gpu, *step);
    }
}

static void run_tests(struct live *live)
{
    struct gate *gate = live->gate;
    const struct spec *spec = gate->request.spec;
    bool wanted[TEST_COUNT], needs_context = spec->gpu_free_memory.is_set;
    for (enum live_test kind = 0; kind < TEST_COUNT; kind++)
        needs_context |= wanted[kind] = test_is_wanted(gate, kind);
    vec_each (gpu, &gate->gpus)
        if (gpu->is_ours && needs_context)
            queue_tests(live, gpu, wanted);
    if (!live->tests.count)
        return;
    await_tests(live);

    rank_vec ranks = {0};
    vec_each (test, &live->tests)
        if (passed_everything(test, spec))
            vec_push(&ranks, test->rank);
    bool others_suffice = ranks.count > 0;
    judge_contexts(live, others_suffice, wanted[TEST_CUDA]);
    for (enum live_test kind = 0; kind < TEST_NCCL; kind++)
        if (wanted[kind])
            judge_test(live, kind, others_suffice);
    if (wanted[TEST_NCCL] && !report_is_blocked(gate->report))
        run_nccl_stage(gate, &ranks);
}

void run_live_stage(struct gate *gate)
{
    struct live live = {.gate = gate};
    gate->pool = pool_new(gate->request.deadline, gate->request.observer);
    if (start_driver(&live)) {
        judge_driver(&live);
        judge_inventory(gate);
        if (!report_is_blocked(gate->report))
            run_tests(&live);
    }
    finish_health(&live);
    size_t stuck = pool_dismiss(gate->pool, &gate->pool->workers);
    if (stuck) {
        report_add(check_begin(gate->report, CHECK_GPUS), F_WORKER_STUCK,
                   "%zu worker%s did not die of SIGKILL", stuck, stuck == 1 ? "" : "s");
    }
}
