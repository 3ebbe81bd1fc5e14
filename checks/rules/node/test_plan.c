#include "rules/node/node_rules.h"

#include "rules/fit/device_code_rules.h"

#include <sys/param.h>

static struct planned_test skip(const char *reason)
{
    return (struct planned_test){.action = ACTION_SKIP, .reason = reason};
}

static struct planned_test plan_without_library(enum live_test test, enum test_action action,
                                                const char *reason)
{
    if (live_test_has(test, RUNS_WITHOUT_LIBRARY))
        return (struct planned_test){
            .action = ACTION_RUN_CUT_DOWN,
            .reason = text_format("the part that needs %s was left out: %s", tested_library(test), reason),
        };
    return (struct planned_test){.action = action, .reason = reason};
}

static struct planned_test plan_test(enum live_test test, const struct spec *spec, const struct stack *stack)
{
    enum smoke smoke = spec->smoke[test];
    if (smoke == SMOKE_OFF)
        return skip("the manifest turns it off");
    if (smoke == SMOKE_AUTO && live_test_has(test, IS_OPT_IN))
        return skip("the manifest does not ask for it");
    if (!tested_library(test))
        return (struct planned_test){.action = ACTION_RUN};
    if (smoke == SMOKE_AUTO && spec->is_node_only)
        return skip("there is no job");
    if (spec->is_node_only)
        return plan_without_library(test, ACTION_SKIP, "there is no job whose library it could use");

    const struct library *library = stack_library(stack, tested_library(test));
    if (!library)
        return plan_without_library(test, ACTION_SKIP, "the job does not load this library");
    if (library->is_static)
        return plan_without_library(test, ACTION_CANNOT_RUN,
                                    text_format("%s is linked statically into %s, so no worker can load it",
                                                library->kind->title, library->path));

    struct planned_test planned = {.action = ACTION_RUN, .uses_library = true};
    if (test == TEST_CUDNN && stack_workload_with(stack, "cudnn")->cudnn.is_graph_only) {
        planned.action = ACTION_RUN_CUT_DOWN;
        planned.reason = "only cudnnCreate was tried, since CUDNN_LIB_CONFIG=GRAPH_JIT_ONLY leaves out the "
                         "convolutions";
    }
    return planned;
}

struct test_plan plan_tests(const struct spec *spec, const struct stack *stack)
{
    struct test_plan plan;
    for (enum live_test test = 0; test < TEST_COUNT; test++)
        plan.tests[test] = plan_test(test, spec, stack);
    return plan;
}

void plan_for_one_gpu(struct test_plan *plan, const struct spec *spec)
{
    if (spec->smoke[TEST_NCCL] == SMOKE_AUTO && plan->tests[TEST_NCCL].action != ACTION_SKIP)
        plan->tests[TEST_NCCL] = skip("there is only one GPU");
}

bool plan_includes(const struct test_plan *plan, enum live_test test)
{
    enum test_action action = plan->tests[test].action;
    return action == ACTION_RUN || action == ACTION_RUN_CUT_DOWN;
}

bool plan_needs_contexts(const struct test_plan *plan, const struct spec *spec)
{
    for (enum live_test test = 0; test < TEST_COUNT; test++)
        if (plan_includes(plan, test))
            return true;
    return spec->gpu_free_memory.is_set || spec->gpu_free_share.is_set;
}

void report_tests_left_out(struct report *report, const struct test_plan *plan)
{
    for (enum live_test test = 0; test < TEST_COUNT; test++) {
        const struct planned_test *planned = &plan->tests[test];
        enum check check = check_of_test(test);

        if (planned->action == ACTION_SKIP)
            check_skip(report, check, planned->reason);
        if (planned->action == ACTION_CANNOT_RUN)
            check_cannot(check_begin(report, check), REQUIRED_IF_TEST_IS, "%s", planned->reason);
    }
}

static const char *why_unfit_for_nccl(const struct nccl_candidates *nccl, const struct gpu *gpu)
{
    const struct workload *workload = stack_workload_with(nccl->stack, "nccl");
    const struct library *worst;

    if (gpu->is_mig)
        return "NCCL does not support MIG instances";
    if (workload_coverage(workload, "nccl", gpu->capability, nccl->driver_cuda, &worst) >= CODE_PTX_TOO_NEW)
        return "NCCL has no code for these GPUs";
    return NULL;
}

static const char *why_nccl_cannot_run(struct report *report, const struct nccl_candidates *nccl)
{
    if (nccl->shares_node && !nccl->spans_nodes) {
        const char *reason = "other copies of cudagate share this node";
        (void)report_add(check_begin(report, CHECK_SMOKE_NCCL), F_NCCL_SHARED_NODE,
                         "NCCL was not tested: %s, and each tests only its own GPU", reason);
        return reason;
    }

    vec_each (gpu, &nccl->usable) {
        const char *reason = why_unfit_for_nccl(nccl, *gpu);
        if (reason)
            return reason;
    }

    if (nccl->usable.count >= (nccl->spans_nodes ? 1 : 2))
        return NULL;
    if (nccl->visible_count > 1)
        return "fewer than two GPUs can be used";

    if (report->spec->smoke[TEST_NCCL] == SMOKE_REQUIRED && !nccl->spans_nodes)
        (void)report_add(check_begin(report, CHECK_GPUS), F_GPU_COUNT,
                         "the NCCL test is required and needs 2 GPUs, but the container has 1");
    return "there is only one GPU";
}

bool nccl_test_can_run(struct report *report, const struct nccl_candidates *nccl)
{
    (void)check_begin(report, CHECK_SMOKE_NCCL);
    const char *obstacle = why_nccl_cannot_run(report, nccl);
    if (obstacle)
        check_skip(report, CHECK_SMOKE_NCCL, obstacle);
    return !obstacle;
}

/* A required test must pass on every GPU that the job may use. */
bool gpu_is_dispensable(const struct gpu *gpu, const struct spec *spec)
{
    if (gpu->use != GPU_MAY_BE_USED)
        return gpu->use == GPU_IS_NOT_USED;
    return !spec_requires_a_live_test(spec);
}

void conclude_test(struct report *report, const struct test_plan *plan, enum live_test test,
                   const gpu_vec *gpus)
{
    struct scope scope = check_begin(report, check_of_test(test));
    struct check_result *result = &report->checks[scope.check];
    size_t ours = 0;
    size_t ran = 0;
    size_t passed = 0;
    bool missed_a_needed_gpu = false;

    vec_each (gpu, gpus) {
        if (!gpu->is_ours)
            continue;
        ours++;

        if (gpu_ran_test(gpu, test)) {
            ran++;
            result->seconds = MAX(result->seconds, step_seconds(gpu->tests[test]));
        }
        if (gpu_passed_test(gpu, test))
            passed++;
        else if (gpu->use != GPU_IS_NOT_USED)
            missed_a_needed_gpu = true;
    }

    if (ran == 0) {
        check_skip(report, scope.check, "no GPU got as far as this test");
        return;
    }
    if (passed > 0 && !missed_a_needed_gpu)
        check_pass(scope);

    check_remark(scope, "passed on %zu of %s", passed, text_count(ours, "GPU"));
    if (plan->tests[test].action == ACTION_RUN_CUT_DOWN)
        check_remark(scope, "%s; %s", result->reason, plan->tests[test].reason);
}
