#include "verdict/report.h"

#include <assert.h>

enum { MAX_EVIDENCE = 48, MAX_NOTES_OF_A_KIND = 4, FIRST_TEST_CHECK = CHECK_COUNT - TEST_COUNT };

struct report *report_new_trial(const struct report *report)
{
    struct report *trial = arena_new(struct report);
    trial->spec = report->spec;
    trial->command_uses_nccl = report->command_uses_nccl;
    return trial;
}

const char *check_name(enum check check)
{
    static const char *const names[FIRST_TEST_CHECK] = {
        [CHECK_MANIFEST] = "manifest",   [CHECK_COMMAND] = "command",
        [CHECK_LIBRARIES] = "libraries", [CHECK_VERSIONS] = "versions",
        [CHECK_DRIVER] = "driver",       [CHECK_HOST] = "host",
        [CHECK_GPUS] = "gpus",           [CHECK_DEVICE_CODE] = "device-code",
        [CHECK_HEALTH] = "health",       [CHECK_SMOKE_IMPORTS] = "smoke-imports",
    };

    assert(check < CHECK_COUNT);
    if ((int)check < FIRST_TEST_CHECK)
        return names[check];
    return text_format("smoke-%s", live_test_name(check - FIRST_TEST_CHECK));
}

enum check check_of_test(enum live_test test)
{
    assert(test < TEST_COUNT);
    return FIRST_TEST_CHECK + test;
}

struct scope check_begin(struct report *report, enum check check)
{
    assert(report->spec);
    report->checks[check].was_begun = true;
    return (struct scope){.report = report, .check = check};
}

void check_skip(struct report *report, enum check check, const char *reason)
{
    report->checks[check].was_skipped = true;
    report->checks[check].reason = reason;
}

struct finding *check_cannot(struct scope scope, enum requirement requirement, const char *format, ...)
{
    const char *reason;
    FORMAT_INTO(reason, format);
    check_skip(scope.report, scope.check, reason);

    struct finding *finding =
        report_add(scope, F_NOT_CHECKED, "%s was not checked: %s", check_name(scope.check), reason);
    finding->requirement = requirement;
    return finding;
}

void check_remark(struct scope scope, const char *format, ...)
{
    struct check_result *result = &scope.report->checks[scope.check];
    if (!result->was_skipped)
        FORMAT_INTO(result->reason, format);
}

void check_pass(struct scope scope)
{
    scope.report->checks[scope.check].has_passed = true;
}

struct scope scope_with_standing(struct scope scope, enum standing standing)
{
    scope.standing = standing;
    return scope;
}

struct scope scope_with_doubts(struct scope scope, const doubt_vec *doubts)
{
    doubt_vec all = {0};
    vec_append(&all, &scope.doubts);
    vec_append(&all, doubts);

    scope.doubts = all;
    return scope;
}

struct scope scope_with_doubt(struct scope scope, enum doubt_strength strength, const char *reason)
{
    struct doubt doubt = {.strength = strength, .reason = reason};
    return scope_with_doubts(scope, &(doubt_vec){.items = &doubt, .count = 1});
}

static bool are_same_doubts(const doubt_vec *a, const doubt_vec *b)
{
    if (a->count != b->count)
        return false;

    for (size_t i = 0; i < a->count; i++)
        if (!text_equal(a->items[i].reason, b->items[i].reason))
            return false;
    return true;
}

static bool is_same_scope(const struct scope *a, const struct scope *b)
{
    return text_equal(a->target, b->target) && text_equal(a->workload, b->workload) &&
           a->standing == b->standing && are_same_doubts(&a->doubts, &b->doubts);
}

struct finding *report_add(struct scope scope, enum finding_id id, const char *format, ...)
{
    const char *summary;
    FORMAT_INTO(summary, format);

    vec_each (each, &scope.report->findings) {
        struct finding *known = *each;
        if (known->id == id && is_same_scope(&known->scope, &scope) && text_equal(known->summary, summary))
            return known;
    }

    struct finding *finding = arena_new(struct finding);
    *finding = (struct finding){.id = id, .scope = scope, .summary = summary, .fix = catalogue[id].remedy};
    vec_push(&scope.report->findings, finding);
    return finding;
}

struct finding *report_find(const struct report *report, enum finding_id id)
{
    vec_each (finding, &report->findings)
        if ((*finding)->id == id)
            return *finding;
    return NULL;
}

void report_remove(struct report *report, const struct finding *finding)
{
    finding_vec kept = {0};
    vec_each (each, &report->findings)
        if (*each != finding)
            vec_push(&kept, *each);
    report->findings = kept;
}

void report_measure(struct report *report, int gpu, const char *name, double value, const char *unit)
{
    vec_push(&report->measurements,
             (struct measurement){.name = name, .gpu = gpu, .value = value, .unit = unit});
}

void finding_doubt(struct finding *finding, enum doubt_strength strength, const char *reason)
{
    doubt_add(&finding->doubts, strength, NULL, reason);
}

void finding_note(struct finding *finding, const char *format, ...)
{
    const char *line;
    FORMAT_INTO(line, format);
    if (finding->evidence.count < MAX_EVIDENCE)
        strings_add_once(&finding->evidence, line);
}

void finding_note_some(struct finding *finding, const char *prefix, const string_vec *texts)
{
    for (size_t i = 0; i < texts->count && i < MAX_NOTES_OF_A_KIND; i++)
        finding_note(finding, "%s%s", prefix, texts->items[i]);
    if (texts->count > MAX_NOTES_OF_A_KIND)
        finding_note(finding, "and %zu more", texts->count - MAX_NOTES_OF_A_KIND);
}

const char *list_of_first(const string_vec *names, size_t limit)
{
    if (names->count <= limit)
        return text_join(names, ", ");

    string_vec first = {.items = names->items, .count = limit};
    return text_format("%s and %zu more", text_join(&first, ", "), names->count - limit);
}

void finding_fix(struct finding *finding, const char *format, ...)
{
    FORMAT_INTO(finding->fix, format);
}

struct finding *finding_on_gpu(struct finding *finding, int gpu)
{
    if (gpu == NO_GPU)
        return finding;

    vec_each (known, &finding->gpus)
        if (*known == gpu)
            return finding;

    vec_push(&finding->gpus, gpu);
    return finding;
}

struct finding *finding_expected_at(struct finding *finding, const char *place)
{
    if (place)
        finding_note(finding, "expected at %s", place);
    return finding;
}

int finding_exit_code(const struct finding *finding)
{
    int code = catalogue[finding->id].exit_code;
    return finding->is_unsettled ? exit_code_unsettled(code) : code;
}

const char *finding_summary(const struct finding *finding)
{
    if (!finding->gpus.count)
        return finding->summary;

    string_vec numbers = {0};
    vec_each (gpu, &finding->gpus)
        vec_push(&numbers, text_format("%d", *gpu));

    const char *noun = numbers.count > 1 ? "GPUs" : "GPU";
    return text_format("%s (%s %s)", finding->summary, noun, text_join(&numbers, ", "));
}
