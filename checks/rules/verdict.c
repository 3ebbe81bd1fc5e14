#include "rules/verdict.h"

bool finding_fails(const struct finding *finding)
{
    return policy_ruling(finding).severity == SEVERITY_ERROR;
}

string_vec finding_evidence(const struct finding *finding)
{
    string_vec lines = words_from(finding->evidence, 0);

    const char *excuse = policy_ruling(finding).excuse;
    if (excuse)
        vec_push(&lines, text_format("only a warning: %s", excuse));
    return lines;
}

enum check_status check_status(const struct report *report, enum check check)
{
    if (report->checks[check].has_failed)
        return STATUS_FAILED;

    bool has_finding = false;
    vec_each (each, &report->findings) {
        const struct finding *finding = *each;
        if (finding->scope.check != check)
            continue;
        if (finding->id != F_NOT_CHECKED && finding_fails(finding))
            return STATUS_FAILED;
        has_finding = true;
    }

    if (report->checks[check].was_skipped || !report->checks[check].was_begun)
        return STATUS_SKIPPED;
    return has_finding ? STATUS_WARNED : STATUS_PASSED;
}

const char *check_status_name(enum check_status status)
{
    static const char *const names[] = {
        [STATUS_PASSED] = "passed",
        [STATUS_WARNED] = "warned",
        [STATUS_FAILED] = "failed",
        [STATUS_SKIPPED] = "skipped",
    };
    return names[status];
}

bool report_has_error(const struct report *report)
{
    vec_each (finding, &report->findings)
        if (policy_is_error(*finding))
            return true;
    return false;
}

bool report_has_error_of(const struct report *report, enum exit_code code)
{
    vec_each (finding, &report->findings)
        if (finding_exit_code(*finding) == (int)code && policy_is_error(*finding))
            return true;
    return false;
}

bool report_is_blocked(const struct report *report)
{
    vec_each (finding, &report->findings)
        if (policy_is_error(*finding) && policy_is_enforced(*finding))
            return true;
    return false;
}

bool report_is_blocked_by(const struct report *report, enum exit_code code)
{
    vec_each (finding, &report->findings)
        if (finding_exit_code(*finding) == (int)code && policy_is_error(*finding) &&
            policy_is_enforced(*finding))
            return true;
    return false;
}

bool check_has_error(const struct report *report, enum check check)
{
    vec_each (finding, &report->findings)
        if ((*finding)->scope.check == check && policy_is_error(*finding))
            return true;
    return false;
}

static bool concerns(const struct finding *finding, const char *target)
{
    return !target || !finding->scope.target || text_equal(finding->scope.target, target);
}

/* An enforced finding comes before one that is not, and an error before a promoted warning. */
static int weight_of(const struct finding *finding)
{
    enum { WEIGHT_OF_ERROR = 1, WEIGHT_OF_ENFORCED = 2 };
    int weight = 0;

    if (policy_is_error(finding))
        weight += WEIGHT_OF_ERROR;
    if (policy_is_enforced(finding))
        weight += WEIGHT_OF_ENFORCED;
    return weight;
}

static bool is_better_cause(const struct finding *finding, const struct finding *than)
{
    if (!than)
        return true;
    if (weight_of(finding) != weight_of(than))
        return weight_of(finding) > weight_of(than);
    if (finding->is_unsettled && than->id == F_NOT_CHECKED)
        return true;
    if (than->is_unsettled && finding->id == F_NOT_CHECKED)
        return false;
    return finding_exit_code(finding) < finding_exit_code(than);
}

static bool is_about_other_nodes(const struct finding *finding)
{
    int code = finding_exit_code(finding);
    return code == EXIT_NODE_ABSENT || code == EXIT_OTHER_NODE;
}

/* The lowest exit code wins, with three exceptions. A test that failed beats one that could not run, a sick
 * GPU beats the misfits that it causes, and a node's own fault beats what it says of the other nodes. */
const struct finding *report_cause(const struct report *report, const char *target)
{
    const struct finding *own = NULL;
    const struct finding *unhealthy = NULL;
    const struct finding *elsewhere = NULL;

    vec_each (each, &report->findings) {
        const struct finding *finding = *each;
        if (!concerns(finding, target) || !finding_fails(finding))
            continue;

        const struct finding **best = is_about_other_nodes(finding) ? &elsewhere : &own;
        if (is_better_cause(finding, *best))
            *best = finding;
        if (finding_exit_code(finding) == EXIT_UNHEALTHY && is_better_cause(finding, unhealthy))
            unhealthy = finding;
    }

    if (!own || (elsewhere && weight_of(elsewhere) > weight_of(own)))
        return elsewhere;

    /* A test that another node's failure kept from running is no fault of this one. */
    if (elsewhere && own->id == F_NOT_CHECKED && own->scope.standing == STANDING_REQUIRED_TEST)
        return elsewhere;

    bool is_misfit = exit_code_class(finding_exit_code(own)) == EXIT_CLASS_FIT;
    if (is_misfit && unhealthy && weight_of(unhealthy) == weight_of(own))
        return unhealthy;
    return own;
}

int report_exit_code(const struct report *report, const char *target)
{
    const struct finding *cause = report_cause(report, target);
    return cause ? finding_exit_code(cause) : EXIT_PASSED;
}

enum verdict report_verdict(const struct report *report, const char *target)
{
    if (report_cause(report, target))
        return VERDICT_FAIL;

    vec_each (finding, &report->findings)
        if (concerns(*finding, target) && policy_ruling(*finding).severity == SEVERITY_WARNING)
            return VERDICT_WARN;
    return VERDICT_PASS;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_PASS] = "pass", [VERDICT_WARN] = "warn", [VERDICT_FAIL] = "fail"};
    return names[verdict];
}

bool report_stops_job(const struct report *report)
{
    const struct finding *cause = report_cause(report, NULL);
    return cause && report->spec->mode == MODE_ENFORCE && policy_is_enforced(cause);
}

static const char *why_not_passed(const struct report *report, enum check check)
{
    vec_each (finding, &report->findings)
        if ((*finding)->scope.check == check && (*finding)->id != F_NOT_CHECKED)
            return text_format("it ended in %s", catalogue[(*finding)->id].id);

    const struct check_result *result = &report->checks[check];
    return text_or(result->reason, result->was_begun ? "it did not run to its end" : "it was not reached");
}

static void report_not_passed(struct report *report, enum check check)
{
    /* One cause, one finding: the error that stops the job also explains what it kept from running. */
    if (report_is_blocked(report))
        return;

    bool is_explained = report_has_error(report);
    struct scope scope = {.report = report, .check = check, .standing = STANDING_REQUIRED_TEST};
    struct finding *finding =
        report_add(scope, F_NOT_CHECKED, "the check %s is required, and did not pass: %s", check_name(check),
                   why_not_passed(report, check));
    finding_fix(finding, "mend what kept it from passing, or stop requiring it");

    if (is_explained && !policy_is_enforced(finding))
        report_remove(report, finding);
}

static void insist_on_test(struct report *report, enum check check)
{
    if (!report->checks[check].has_passed || check_status(report, check) == STATUS_SKIPPED)
        report_not_passed(report, check);
}

void insist_on_rehearsal(struct report *report)
{
    if (report->spec->smoke_imports == SMOKE_REQUIRED)
        insist_on_test(report, CHECK_SMOKE_IMPORTS);
}

void insist_on_host_checks(struct report *report)
{
    const struct spec *spec = report->spec;

    for (enum live_test test = 0; test < TEST_COUNT; test++) {
        /* The one exception: copies of cudagate that share a node each hold one GPU, and warn that they do.
         */
        bool is_excused = test == TEST_NCCL && report_find(report, F_NCCL_SHARED_NODE);
        if (spec->smoke[test] == SMOKE_REQUIRED && !is_excused)
            insist_on_test(report, check_of_test(test));
    }

    /* Where a host may have no GPU, the other keys speak only of those that it has. */
    bool expects_of_gpus =
        !spec_admits_gpu_count(spec, 0) && (spec_needs_the_driver(spec) || spec->driver.is_set);
    if (expects_of_gpus && check_status(report, CHECK_GPUS) == STATUS_SKIPPED)
        report_not_passed(report, CHECK_GPUS);
}
