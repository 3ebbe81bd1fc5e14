/* Findings accumulate here, so that one run shows every problem. A check counts as skipped until it is
 * begun: nothing passes by default. */
#pragma once

#include "base/text.h"
#include "verdict/catalogue.h"

enum check {
    CHECK_MANIFEST,
    CHECK_COMMAND,
    CHECK_LIBRARIES,
    CHECK_VERSIONS,
    CHECK_DRIVER,
    CHECK_HOST,
    CHECK_GPUS,
    CHECK_DEVICE_CODE,
    CHECK_HEALTH,
    CHECK_SMOKE_CUDA, /* These four are in the order of enum live_test. */
    CHECK_SMOKE_CUDNN,
    CHECK_SMOKE_CUBLAS,
    CHECK_SMOKE_NCCL,
    CHECK_COUNT,
};

struct finding {
    enum finding_id id;
    enum severity severity;
    enum check check;
    const char *workload, *target;
    const char *subject; /* what tells it from others of its id, across a change of environment */
    const char *summary, *fix;
    const char *fix_variable, *fix_value;
    int_vec gpus;
    string_vec evidence;
};

struct check_result {
    bool was_begun, was_skipped;
    const char *reason;
    double seconds;
};

struct report {
    VEC(struct finding *) findings;
    struct check_result checks[CHECK_COUNT];
    string_vec ignored;
    bool is_strict;
    /* What new findings belong to. */
    enum check check;
    const char *workload, *target;
};

void check_begin(struct report *report, enum check check);
void check_skip(struct report *report, enum check check, const char *reason);
/* Skips the current check with a finding, which is an error if it was REQUIRED. */
struct finding *check_cannot(struct report *report, bool required, const char *format, ...) PRINTF_LIKE(3, 4);
/* Says what the current check found, where that is no finding. */
void check_remark(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);
const char *check_name(enum check check);
const char *check_status(const struct report *report, enum check check);

/* Findings with the same id and summary are one, so a fault on eight GPUs is told once. */
struct finding *report_add(struct report *report, enum finding_id id, const char *format, ...)
    PRINTF_LIKE(3, 4);
void finding_note(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_fix(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
struct finding *finding_on_gpu(struct finding *finding, int gpu);
/* Makes an error a warning. */
void finding_soften(struct finding *finding);
/* The same, and says why. */
void finding_excuse(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* Notes where the manifest asks for what was not met. */
struct finding *finding_expected_at(struct finding *finding, const char *place);
/* The summary with its GPUs. */
const char *finding_summary(const struct finding *finding);

bool finding_fails(const struct report *report, const struct finding *finding);
/* Whether there is an error of an exit code from LOWEST to HIGHEST. */
bool report_has_error_in(const struct report *report, int lowest, int highest);
bool report_has_error(const struct report *report);
/* The finding that gives the exit code, or NULL. With a TARGET, other targets' findings are left out. */
const struct finding *report_cause(const struct report *report, const char *target);
int report_exit_code(const struct report *report, const char *target);
const char *report_verdict(const struct report *report, const char *target);
