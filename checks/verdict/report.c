#include "verdict/report.h"

enum { MAX_EVIDENCE = 48, UNHEALTHY_GPU = 103 };

#define FORMAT_INTO(destination, format)                 \
    do {                                                 \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        (destination) = text_vformat(format, arguments); \
        va_end(arguments);                               \
    } while (0)

const char *check_name(enum check check)
{
    static const char *const names[CHECK_COUNT] = {
        "manifest",    "command", "libraries",  "versions",    "driver",       "host",      "gpus",
        "device-code", "health",  "smoke-cuda", "smoke-cudnn", "smoke-cublas", "smoke-nccl"};
    return names[check];
}

void check_begin(struct report *report, enum check check)
{
    report->check = check;
    report->checks[check].was_begun = true;
    report->workload = NULL;
}

void check_skip(struct report *report, enum check check, const char *reason)
{
    report->checks[check].was_skipped = true;
    report->checks[check].reason = reason;
}

struct finding *check_cannot(struct report *report, bool required, const char *format, ...)
{
    const char *reason;
    FORMAT_INTO(reason, format);
    check_skip(report, report->check, reason);
    struct finding *finding =
        report_add(report, F_NOT_CHECKED, "%s was not checked: %s", check_name(report->check), reason);
    if (!required)
        finding_soften(finding);
    return finding;
}

void check_remark(struct report *report, const char *format, ...)
{
    if (!report->checks[report->check].was_skipped)
        FORMAT_INTO(report->checks[report->check].reason, format);
}

const char *check_status(const struct report *report, enum check check)
{
    bool failed = false, warned = false;
    vec_each (each, &report->findings) {
        const struct finding *finding = *each;
        failed |= finding->check == check && finding->id != F_NOT_CHECKED && finding_fails(report, finding);
        warned |= finding->check == check;
    }
    if (failed)
        return "failed";
    return report->checks[check].was_skipped || !report->checks[check].was_begun ? "skipped"
           : warned                                                              ? "warned"
                                                                                 : "passed";
}

struct finding *report_add(struct report *report, enum finding_id id, const char *format, ...)
{
    struct finding finding = {.id = id,
                              .check = report->check,
                              .workload = report->workload,
                              .target = report->target,
                              .fix = catalogue[id].remedy};
    FORMAT_INTO(finding.summary, format);
    vec_each (known, &report->findings)
        if ((*known)->id == id && text_equal((*known)->summary, finding.summary) &&
            text_equal((*known)->target, finding.target) && text_equal((*known)->workload, finding.workload))
            return *known;
    finding.severity =
        strings_contain(&report->ignored, catalogue[id].id) ? SEVERITY_IGNORED : catalogue[id].severity;
    vec_push(&report->findings, arena_copy(&finding, sizeof finding));
    return report->findings.items[report->findings.count - 1];
}

void finding_note(struct finding *finding, const char *format, ...)
{
    const char *line;
    FORMAT_INTO(line, format);
    if (finding->evidence.count < MAX_EVIDENCE)
        strings_add_once(&finding->evidence, line);
}

void finding_fix(struct finding *finding, const char *format, ...)
{
    FORMAT_INTO(finding->fix, format);
}

struct finding *finding_on_gpu(struct finding *finding, int gpu)
{
    vec_each (known, &finding->gpus)
        if (*known == gpu)
            return finding;
    if (gpu >= 0)
        vec_push(&finding->gpus, gpu);
    return finding;
}

void finding_soften(struct finding *finding)
{
    if (finding->severity == SEVERITY_ERROR)
        finding->severity = SEVERITY_WARNING;
}

void finding_excuse(struct finding *finding, const char *format, ...)
{
    if (finding->severity != SEVERITY_ERROR)
        return;
    const char *excuse;
    FORMAT_INTO(excuse, format);
    finding_soften(finding);
    finding_note(finding, "only a warning: %s", excuse);
}

struct finding *finding_expected_at(struct finding *finding, const char *place)
{
    if (place)
        finding_note(finding, "expected at %s", place);
    return finding;
}

const char *finding_summary(const struct finding *finding)
{
    string_vec numbers = {0};
    vec_each (gpu, &finding->gpus)
        vec_push(&numbers, text_format("%d", *gpu));
    if (!numbers.count)
        return finding->summary;
    return text_format("%s (GPU%s %s)", finding->summary, numbers.count > 1 ? "s" : "",
                       text_join(&numbers, ", "));
}

bool finding_fails(const struct report *report, const struct finding *finding)
{
    return finding->severity == SEVERITY_ERROR ||
           (finding->severity == SEVERITY_WARNING && report->is_strict);
}

bool report_has_error_in(const struct report *report, int lowest, int highest)
{
    vec_each (finding, &report->findings) {
        int code = catalogue[(*finding)->id].exit_code;
        if ((*finding)->severity == SEVERITY_ERROR && code >= lowest && code <= highest)
            return true;
    }
    return false;
}

bool report_has_error(const struct report *report)
{
    return report_has_error_in(report, 1, 255);
}

static bool concerns(const struct finding *finding, const char *target)
{
    return !target || !finding->target || text_equal(finding->target, target);
}

/* The lowest code wins, except that a sick GPU beats the misfits that it causes. */
static const struct finding *cause_among(const struct report *report, const char *target,
                                         enum severity severity)
{
    const struct finding *lowest = NULL, *unhealthy = NULL;
    vec_each (each, &report->findings) {
        const struct finding *finding = *each;
        if (finding->severity != severity || !concerns(finding, target))
            continue;
        if (!lowest || catalogue[finding->id].exit_code < catalogue[lowest->id].exit_code)
            lowest = finding;
        if (!unhealthy && catalogue[finding->id].exit_code == UNHEALTHY_GPU)
            unhealthy = finding;
    }
    return unhealthy && catalogue[lowest->id].exit_code / 10 == 9 ? unhealthy : lowest;
}

const struct finding *report_cause(const struct report *report, const char *target)
{
    const struct finding *error = cause_among(report, target, SEVERITY_ERROR);
    return error || !report->is_strict ? error : cause_among(report, target, SEVERITY_WARNING);
}

int report_exit_code(const struct report *report, const char *target)
{
    const struct finding *cause = report_cause(report, target);
    return cause ? catalogue[cause->id].exit_code : 0;
}

const char *report_verdict(const struct report *report, const char *target)
{
    return report_cause(report, target)                    ? "fail"
           : cause_among(report, target, SEVERITY_WARNING) ? "warn"
                                                           : "pass";
}
