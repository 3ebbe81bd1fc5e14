#include "gate/stages.h"

#include "base/clock.h"
#include "base/mapping.h"
#include "rules/fit/driver_rules.h"
#include "rules/node/host_rules.h"
#include "rules/node/no_gpu_rules.h"

struct stack collect_stack(const struct gate *gate, const struct command *command)
{
    const struct spec *spec = gate->request.spec;
    struct stack_request request = {gate->image, command, spec->python, spec->workloads, {0}};
    vec_each (pin, &spec->pins)
        vec_push(&request.libraries, pin->library);
    if (spec->smoke[TEST_CUBLAS] == SMOKE_REQUIRED)
        strings_add_once(&request.libraries, "cublas");
    struct stack stack = stack_collect(&request);
    vec_each (workload, &stack.workloads)
        if (gate->request.wants_every_detail || (*workload)->problems.count || spec->pins.count)
            workload_read_all_versions(*workload);
    return stack;
}

static struct gate *collect(const struct gate_request *request, struct report *report)
{
    struct gate *gate = arena_new(struct gate);
    double started = clock_now();
    gate->request = *request;
    gate->report = report;
    gate->image = image_new(request->root, request->working_directory);
    gate->command = command_resolve(gate->image, &request->environment, request->command);
    report->command_uses_nccl = gate->command.launches_several_gpus;
    gate->stack = collect_stack(gate, &gate->command);
    report->checks[CHECK_LIBRARIES].seconds = clock_now() - started;

    started = clock_now();
    vec_each (workload, &gate->stack.workloads)
        workload_read_device_code(*workload, request->wants_every_detail);
    report->checks[CHECK_DEVICE_CODE].seconds = clock_now() - started;
    return gate;
}

struct gate *gate_inspect(const struct gate_request *request, struct report *report)
{
    return collect(request, report);
}

static bool has_driver_library(const struct stack *stack)
{
    return stack->driver.loaded.kind == DRIVER_REAL || stack->driver.loaded.kind == DRIVER_STUB;
}

void judge_files(const struct gate *gate, const struct stack *stack, struct report *report, bool on_host)
{
    const struct spec *spec = gate->request.spec;
    judge_libraries(report, stack, spec);
    judge_versions(report, stack, spec);
    if (on_host && stack->driver.loaded.kind == DRIVER_REAL)
        judge_driver_libraries(report, stack);
    size_t first = report->findings.count;
    judge_driver_file(report, stack, &gate->command, !on_host);
    if (on_host && !has_driver_library(stack) && report->findings.count == first &&
        !spec_admits_gpu_count(spec, 0) && (stack->driver_was_sought || !gate->host.kernel.gpu_nodes)) {
        struct scope scope = check_begin(report, CHECK_DRIVER);
        /* A shell may yet put the driver on the path. */
        if (stack->driver.off_path) {
            scope.confidence = gate->command.confidence;
            scope.doubt = gate->command.doubt;
        }
        judge_absent_driver(scope,
                            (struct driver_evidence){.files = &stack->driver, .kernel = &gate->host.kernel});
    }
}

/* What we could not read, the job's loader could have: so nothing that we saw is proof. */
static bool files_were_readable(struct gate *gate)
{
    const char *obstacle =
        mapping_was_cut_short() ? "a library was cut short while it was being read" : gate->image->unreadable;
    if (obstacle) {
        check_cannot(check_begin(gate->report, CHECK_LIBRARIES), REQUIRED_IF_ANYTHING_IS_EXPECTED, "%s",
                     obstacle);
    }
    return !obstacle;
}

static bool judge_image(struct gate *gate, bool on_host)
{
    judge_command(gate->report, &gate->command);
    /* Without its command, the job's workload would be a guess. */
    if (report_has_error(gate->report) || !files_were_readable(gate))
        return false;
    judge_files(gate, &gate->stack, gate->report, on_host);
    offer_fixes(gate, on_host);
    return true;
}

static void skip_the_rest(struct report *report, const char *reason)
{
    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (!report->checks[check].was_begun && !report->checks[check].was_skipped)
            check_skip(report, check, reason);
}

struct gate *gate_image(const struct gate_request *request, struct report *report)
{
    struct gate *gate = collect(request, report);
    bool is_sound = judge_image(gate, false) && !report_has_error_of(report, EXIT_LIBRARIES);
    vec_each (target, &request->spec->targets) {
        const char *support = is_sound
                                  ? judge_target(report, &gate->stack, &gate->command, request->spec, target)
                                  : "not judged";
        vec_push(&gate->targets, (struct target_result){target, support});
    }
    gate->envelope = stack_envelope(&gate->stack);
    skip_the_rest(report, "it needs a host, or a target");
    return gate;
}

/* A safety net: whatever the reason, a test that the manifest requires cannot be left out quietly. */
static void insist_on_required_checks(struct gate *gate)
{
    const struct spec *spec = gate->request.spec;
    struct report *report = gate->report;
    for (enum live_test test = 0; test < TEST_COUNT && !report_has_error(report); test++) {
        enum check check = CHECK_SMOKE_CUDA + test;
        bool is_told = false;
        vec_each (finding, &report->findings)
            is_told |= (*finding)->scope.check == check;
        if (spec->smoke[test] == SMOKE_REQUIRED && !is_told &&
            check_status(report, check) == STATUS_SKIPPED) {
            check_cannot(check_begin(report, check), REQUIRED_ALWAYS, "%s", report->checks[check].reason);
        }
    }
}

struct gate *gate_check(const struct gate_request *request, struct report *report)
{
    const struct spec *spec = request->spec;
    struct gate *gate = collect(request, report);
    gate->host = host_collect();
    gate->has_host = true;
    gate->driver_version = gate->host.kernel.version;
    bool was_judged = judge_image(gate, true);

    if (was_judged && !report_has_error_of(report, EXIT_LIBRARIES) &&
        !report_has_error_of(report, EXIT_VERSIONS) && !report_has_error_of(report, EXIT_NO_DRIVER) &&
        gate->stack.driver.loaded.kind == DRIVER_REAL) {
        run_live_stage(gate);
    } else if (was_judged && !report_has_error(report) && !spec_admits_gpu_count(spec, 0)) {
        check_cannot(check_begin(report, CHECK_GPUS),
                     spec->driver.is_set ? REQUIRED_ALWAYS : REQUIRED_IF_DRIVER_IS_NEEDED, "%s",
                     gate->stack.driver_was_sought ? "no usable libcuda.so.1 was found"
                                                   : "the live tests need glibc, which this image lacks");
    }
    if (!gate->gpus.count && spec_admits_gpu_count(spec, 0) && !report_has_error(report)) {
        skip_the_rest(report, "this host has no GPU, which the manifest allows");
        return gate;
    }
    if (!report->checks[CHECK_HOST].was_begun)
        judge_host(report, &gate->host, spec, false);
    skip_the_rest(report, report_has_error(report) ? "an earlier check failed"
                                                   : "an earlier check could not be done");
    insist_on_required_checks(gate);
    return gate;
}
