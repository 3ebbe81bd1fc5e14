/* What the checks saw. Findings accumulate, so that one run shows every problem, and a check counts as
 * skipped until it is begun. A finding has no severity of its own: rules/policy.h works that out. */
#pragma once

#include "base/doubt.h"
#include "base/text.h"
#include "verdict/catalogue.h"
#include "verdict/spec.h"

#define AS_SMOKE_CHECK(constant, ...) CHECK_SMOKE_##constant,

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
    CHECK_SMOKE_IMPORTS,
    LIVE_TESTS(AS_SMOKE_CHECK) CHECK_COUNT,
};

enum { NO_GPU = -1 };

/* What a finding rests on, where that is not the ordinary case. */
enum standing {
    STANDING_ORDINARY,
    STANDING_ADVISORY,          /* a rule of thumb, and no key of the manifest */
    STANDING_PROVEN,            /* a wrong result, an import that really failed, or a pin that is broken */
    STANDING_REQUIRED_TEST,     /* a test that was required, and did not pass */
    STANDING_OTHER_NODE_STOPS,  /* an error of another node, which stops for it */
    STANDING_OTHER_NODE_STARTS, /* an error of another node, which starts in spite of it */
};

/* For a check that could not be done: what in the manifest would make it a required one. */
enum requirement {
    REQUIRED_ALWAYS,
    REQUIRED_NEVER,
    REQUIRED_IF_TEST_IS, /* the `smoke` key of this check is true */
    REQUIRED_IF_STACK_IS_NAMED,
    REQUIRED_IF_DRIVER_IS_NEEDED,
    REQUIRED_IF_ANYTHING_IS_EXPECTED,
};

/* Where a finding belongs, and what holds for it. Rules copy a scope and narrow the copy. */
struct scope {
    struct report *report;
    enum check check;
    const char *workload;
    const char *target;
    enum standing standing;
    doubt_vec doubts; /* Copies of a scope share it, so only the scope_with functions add to it. */
};

typedef VEC(string_vec) pip_commands;

struct finding {
    enum finding_id id;
    struct scope scope;
    doubt_vec doubts;               /* its own, besides those of its scope */
    enum requirement requirement;   /* of a check that could not be done */
    const char *subject;            /* what tells it from others of its id, across a change of environment */
    const struct load_fault *fault; /* the problems of the loader model that it tells, or NULL */

    bool is_unsettled; /* Nothing shows whether the image or the node is at fault: see rules/node/blame.h. */

    const char *summary;
    int_vec gpus;
    string_vec evidence;

    const char *fix; /* NULL where no cure is known */
    const char *fix_variable;
    const char *fix_value;
    pip_commands fix_pip;      /* pip's arguments, to be run in order */
    bool wants_other_packages; /* They install a package that is absent, or another release of one. */
};

typedef VEC(struct finding *) finding_vec;

struct check_result {
    bool was_begun;
    bool was_skipped;
    bool has_passed; /* A test ran to its end and gave the right answer. */
    bool has_failed; /* It failed, and the finding that says so belongs to another check. */
    const char *reason;
    double seconds;
};

/* A number that was read or timed, in base units such as bytes_per_second. */
struct measurement {
    const char *name;
    int gpu; /* or NO_GPU */
    double value;
    const char *unit;
};

/* What one node of a job found. */
struct node_verdict {
    int number;
    const char *hostname; /* NULL if it never reported */
    int exit_code;
    const char *finding_id; /* NULL if it passed */
    const char *summary;
};

struct report {
    const struct spec *spec;
    bool command_uses_nccl;

    finding_vec findings;
    struct check_result checks[CHECK_COUNT];
    VEC(struct measurement) measurements;
    VEC(struct node_verdict) nodes;
};

/* An empty report for the same job, in which to try something out. */
struct report *report_new_trial(const struct report *report);

const char *check_name(enum check check);
enum check check_of_test(enum live_test test);
struct scope check_begin(struct report *report, enum check check);
void check_skip(struct report *report, enum check check, const char *reason);
/* Skips the check with a `not-checked` finding. */
struct finding *check_cannot(struct scope scope, enum requirement requirement, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Says what the check found, where that is no finding. */
void check_remark(struct scope scope, const char *format, ...) PRINTF_LIKE(2, 3);
/* A test that the manifest requires fails the gate unless this is called. */
void check_pass(struct scope scope);

struct scope scope_with_standing(struct scope scope, enum standing standing);
struct scope scope_with_doubt(struct scope scope, enum doubt_strength strength, const char *reason);
struct scope scope_with_doubts(struct scope scope, const doubt_vec *doubts);

/* Findings with the same id, scope and summary are one, so a fault on eight GPUs is told once. A
 * doubt that may differ between those GPUs therefore goes in the scope, and not in finding_doubt. */
struct finding *report_add(struct scope scope, enum finding_id id, const char *format, ...) PRINTF_LIKE(3, 4);
/* The first with this id, or NULL. */
struct finding *report_find(const struct report *report, enum finding_id id);
void report_remove(struct report *report, const struct finding *finding);
void report_measure(struct report *report, int gpu, const char *name, double value, const char *unit);

void finding_doubt(struct finding *finding, enum doubt_strength strength, const char *reason);
void finding_note(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* A line for each of the first few TEXTS, and one that counts the rest. */
void finding_note_some(struct finding *finding, const char *prefix, const string_vec *texts);
void finding_fix(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* These two return FINDING. */
struct finding *finding_on_gpu(struct finding *finding, int gpu);
struct finding *finding_expected_at(struct finding *finding, const char *place);

int finding_exit_code(const struct finding *finding);
/* The summary with its GPUs. */
const char *finding_summary(const struct finding *finding);

/* "a, b and 3 more" */
const char *list_of_first(const string_vec *names, size_t limit);
