/* The order of the live stage: the driver, the inventory, each GPU alone, NCCL, and the health readings,
 * which are taken meanwhile. */
#include "gate/stages.h"

#include "base/clock.h"
#include "gate/live_state.h"
#include "gate/nccl_attempt.h"
#include "known/variables.h"
#include "rules/doubts.h"
#include "rules/fit/device_code_rules.h"

#include <sys/param.h>

/* Reading any image takes about this much of the timeout. */
static const double negligible_seconds = 1;
static const double negligible_share = 0.05;

/* A launcher that is sure to use the first GPU takes as many as it counts, in order, and no others. */
static enum gpu_use use_of_gpu(const struct command *command, int index)
{
    if (command->unknown_program || !command_uses_gpu(command, 0))
        return GPU_MAY_BE_USED;
    return command_uses_gpu(command, index) ? GPU_IS_USED : GPU_IS_NOT_USED;
}

static void describe_gpus(struct gate *gate)
{
    const struct command *command = &gate->command;

    vec_each (gpu, &gate->gpus) {
        gpu->is_ours = layout_owns_gpu(&gate->request.layout, gpu->index, (int)gate->gpus.count);
        gpu->has_code = stack_runs_on(&gate->stack, gpu->capability, gate->driver_cuda);
        array_each (name, mps_variables)
            if (environment_value(&command->environment, *name))
                gpu->is_under_mps = true;

        gpu->use = use_of_gpu(command, gpu->index);
        if (gpu->use != GPU_IS_NOT_USED) {
            gpu->share_needed = command->demand.gpu_memory_share;
            gpu->share_source = command->demand.gpu_memory_source;
        }
    }
}

static bool job_has_peers(const struct gate *gate)
{
    return gate->gpus.count > 1 || gate->request.spec->nccl_spans_job || gate->request.layout.node_count > 1;
}

static void judge_machine(const struct gate *gate)
{
    struct scope scope = check_begin(gate->report, CHECK_HOST);

    judge_host(gate->report, &gate->host);
    if (gate->gpus.count > 1 && stack_library(&gate->stack, "nccl") && !gate->request.spec->is_node_only)
        judge_limits_for_nccl(scope, &gate->host);
    judge_named_rdma_ports(scope, &gate->host, &gate->command.environment);
}

static void judge_code_for_gpus(const struct gate *gate)
{
    bool any_has_code = false;
    vec_each (gpu, &gate->gpus)
        if (gpu->is_ours && gpu->has_code)
            any_has_code = true;

    vec_each (gpu, &gate->gpus) {
        struct gpu_to_judge subject = {
            .index = gpu->index,
            .capability = gpu->capability,
            .driver_cuda = gate->driver_cuda,
            .has_no_peer = !job_has_peers(gate),
            .is_dispensable = any_has_code && !gpu->has_code && gpu_is_dispensable(gpu, gate->request.spec),
        };
        if (!gpu->is_ours)
            continue;

        struct scope scope = check_begin(gate->report, CHECK_DEVICE_CODE);
        judge_device_code(scope, &gate->stack, subject);
        compiler_vec compilers = compilers_for_gpu(&gate->stack, &gate->command, gpu->capability);
        judge_compilers(scope, &gate->stack, &compilers, subject);
    }
}

static void judge_inventory(const struct gate *gate)
{
    struct scope scope = check_begin(gate->report, CHECK_GPUS);
    judge_gpu_count(scope, gate->gpus.count, &gate->command);
    judge_command_gpus(gate->report, &gate->command, gate->gpus.count);
    vec_each (gpu, &gate->gpus)
        if (gpu->is_ours)
            judge_gpu_kind(scope, gpu);

    if (gate->request.spec->is_node_only)
        check_skip(gate->report, CHECK_DEVICE_CODE, "there is no job");
    else
        judge_code_for_gpus(gate);
}

static void run_nccl_stage(struct gate *gate, const gpu_worker_vec *ranks)
{
    struct nccl_candidates candidates = {
        .stack = &gate->stack,
        .driver_cuda = gate->driver_cuda,
        .visible_count = gate->gpus.count,
        .shares_node = gate->request.layout.shares_node,
        .spans_nodes = gate->membership != NULL,
    };
    vec_each (rank, ranks)
        vec_push(&candidates.usable, rank->gpu);
    if (!nccl_test_can_run(gate->report, &candidates))
        return;

    double started = clock_now();
    pool_clean_up_if_orphaned(true);
    if (gate->membership)
        test_nccl_across_nodes(gate, ranks);
    else
        test_nccl_on_node(gate, ranks);
    pool_clean_up_if_orphaned(false);
    gate->report->checks[CHECK_SMOKE_NCCL].seconds = clock_now() - started;
}

static void run_tests(struct live *live)
{
    struct gate *gate = live->gate;
    const struct spec *spec = gate->request.spec;

    if (gate->gpus.count == 1 && !gate->request.layout.shares_node)
        plan_for_one_gpu(&live->plan, spec);
    report_tests_left_out(gate->report, &live->plan);
    if (!plan_needs_contexts(&live->plan, spec))
        return;

    gpu_worker_vec passed = test_each_gpu(live);
    if (plan_includes(&live->plan, TEST_SPEED))
        judge_speed(gate->report, &gate->gpus);
    compare_with_cluster(gate);

    if (plan_includes(&live->plan, TEST_NCCL) && !report_is_blocked(gate->report))
        run_nccl_stage(gate, &passed);
}

static bool job_uses_fabric(const struct gate *gate)
{
    /* A node that is checked with no job should be fit for any. */
    return job_has_peers(gate) && (job_uses_nccl(gate->report) || gate->request.spec->is_node_only);
}

/* The last reading is taken while the other workers exit. */
static void finish_health(struct live *live)
{
    struct gate *gate = live->gate;
    if (live->tested.count && clock_now() < gate->pool->deadline)
        begin_reading(live);
    vec_each (each, &live->tested)
        worker_dismiss(each->worker);
    await_readings(live);

    struct health health = {
        .readings = gate->readings,
        .gpus = &gate->gpus,
        .period = "during the test",
        .some_gpus_are_hidden = visible_devices_may_hide_gpus(live_visible_devices(live), &gate->gpus),
        .job_uses_fabric = job_uses_fabric(gate),
    };
    judge_health(gate->report, &health);
    judge_nvlinks(gate->report, &health.readings, &gate->gpus);

    vec_each (reading, &health.readings)
        gate->report->checks[CHECK_HEALTH].seconds += step_seconds(*reading);
}

/* Time that went on the image, in reading it or in a rehearsal, is never held against the node. */
static void start_pool(struct gate *gate)
{
    const struct gate_request *request = &gate->request;
    double timeout = request->spec->timeout;
    double seconds_lost = timeout - (request->deadline - clock_now());
    bool has_rehearsed = gate->report->checks[CHECK_SMOKE_IMPORTS].seconds > 0;

    gate->pool = pool_new(request->deadline, request->observer);
    gate->pool->lost_some_time =
        has_rehearsed || seconds_lost > MAX(negligible_seconds, timeout * negligible_share);
    gate->pool->lost_most_time = seconds_lost > timeout / 2;
}

void run_live_stage(struct gate *gate)
{
    const struct gate_request *request = &gate->request;
    struct live live = {.gate = gate, .plan = plan_tests(request->spec, &gate->stack)};

    start_pool(gate);
    if (start_driver(&live)) {
        describe_gpus(gate);
        judge_machine(gate);
        judge_inventory(gate);
        if (!report_is_blocked(gate->report))
            run_tests(&live);
    }
    drop_spare_workers(&live);
    finish_health(&live);

    vec_each (gpu, &gate->gpus)
        if (gpu->is_ours)
            measure_gpu(gate->report, gpu, &gate->readings);

    (void)pool_dismiss(gate->pool, &gate->pool->workers);
    judge_leftover_workers(gate->report, &gate->pool->workers);
}
