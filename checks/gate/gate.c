#include "gate/gate.h"

#include "cluster/membership.h"
#include "gate/stages.h"
#include "rules/node/node_rules.h"

static struct gate *gate_new(const struct gate_request *request, struct report *report)
{
    struct gate *gate = arena_new(struct gate);
    gate->request = *request;
    gate->report = report;
    return gate;
}

static void end_stage(const struct gate *gate)
{
    if (gate->request.note_findings)
        gate->request.note_findings(gate->report);
}

/* Returns whether the image could be judged. */
static bool judge_image(struct gate *gate)
{
    collect_files(gate);
    bool was_judged = run_file_stage(gate);
    end_stage(gate);
    if (!was_judged)
        return false;

    struct job_user user = job_user_of(&gate->stack, &gate->command, gate->request.is_other_image);
    judge_user(gate->report, &gate->stack, &user);

    run_rehearsal_stage(gate);
    end_stage(gate);

    run_fix_stage(gate);
    end_stage(gate);
    return true;
}

static void skip_the_rest(struct report *report, const char *reason)
{
    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (!report->checks[check].was_begun && !report->checks[check].was_skipped)
            check_skip(report, check, reason);
}

struct gate *gate_inspect(const struct gate_request *request, struct report *report)
{
    struct gate *gate = gate_new(request, report);
    collect_files(gate);
    return gate;
}

struct gate *gate_image(const struct gate_request *request, struct report *report)
{
    struct gate *gate = gate_new(request, report);
    bool is_sound = judge_image(gate) && !report_has_error_of(report, EXIT_LIBRARIES);

    vec_each (target, &request->spec->targets) {
        compiler_vec compilers = compilers_for_gpu(&gate->stack, &gate->command, target->model.capability);
        const char *support = is_sound
                                  ? judge_target(report, &gate->stack, &gate->command, &compilers, target)
                                  : target_not_judged(report, target);
        vec_push(&gate->targets, (struct target_result){.target = target, .support = support});
    }
    gate->envelope = stack_envelope(&gate->stack);
    finish_pip_fixes(gate);

    skip_unanswered_expectations(report, request->spec);
    skip_the_rest(report, "it needs a host, or a target");
    insist_on_rehearsal(report);
    return gate;
}

/* A driver that is too old, or a GPU with no code, is still worth starting: it tells more. */
static bool is_worth_starting_driver(const struct gate *gate)
{
    static const enum exit_code hopeless[] = {EXIT_LIBRARIES, EXIT_VERSIONS, EXIT_NO_DRIVER};

    array_each (code, hopeless)
        if (report_is_blocked_by(gate->report, *code))
            return false;
    return gate->stack.driver.loaded.kind == DRIVER_REAL;
}

static void note_that_driver_cannot_start(const struct gate *gate)
{
    const struct spec *spec = gate->request.spec;
    if (report_is_blocked(gate->report) || report_has_error_of(gate->report, EXIT_NO_DRIVER) ||
        spec_admits_gpu_count(spec, 0))
        return;

    const char *reason = "no usable libcuda.so.1 was found";
    if (!gate->stack.driver_was_sought)
        reason = "the live tests need glibc, which this image lacks";
    check_cannot(check_begin(gate->report, CHECK_GPUS), REQUIRED_IF_DRIVER_IS_NEEDED, "%s", reason);
}

static void finish_host_checks(struct gate *gate)
{
    const struct spec *spec = gate->request.spec;
    struct report *report = gate->report;

    if (!gate->gpus.count && spec_admits_gpu_count(spec, 0) && !report_has_error(report)) {
        skip_the_rest(report, "this host has no GPU, which the manifest allows");
        return;
    }

    if (!report->checks[CHECK_HOST].was_begun)
        judge_host(report, &gate->host);

    if (report_has_error(report))
        skip_the_rest(report, "an earlier check failed");
    else
        skip_the_rest(report, "an earlier check could not be done");
}

/* A test that the job's other nodes kept from running must not be told to them as a failure of this one. */
static void reach_verdict(struct gate *gate)
{
    bool test_was_called_off = gate->membership && gate->membership->test_was_called_off;

    if (!test_was_called_off)
        insist_on_host_checks(gate->report);
    end_stage(gate);

    agree_on_verdict(gate);
    if (test_was_called_off)
        insist_on_host_checks(gate->report);
    end_stage(gate);
}

struct gate *gate_check(const struct gate_request *request, struct report *report)
{
    struct gate *gate = gate_new(request, report);
    join_cluster(gate);

    gate->has_host = true;
    gate->host = host_collect();
    gate->driver_version = gate->host.kernel.version;

    bool was_judged = judge_image(gate);
    if (was_judged && is_worth_starting_driver(gate))
        run_live_stage(gate);
    else if (was_judged)
        note_that_driver_cannot_start(gate);

    finish_pip_fixes(gate);
    finish_host_checks(gate);
    insist_on_rehearsal(report);
    reach_verdict(gate);
    return gate;
}

void gate_refuse(const struct gate_request *request, struct report *report)
{
    struct gate *gate = gate_new(request, report);
    join_cluster(gate);
    agree_on_verdict(gate);
}
