#include "rules/image/image_rules.h"

/* A version that is only partly known decides a comparison only where they differ in a known part. */
static bool is_decidable(const struct constraint *constraint, struct version version)
{
    enum { PARTS_THAT_COUNT = 3 };

    vec_each (comparison, &constraint->comparisons) {
        bool is_shorter = version.count < comparison->version.count && version.count < PARTS_THAT_COUNT;
        if (is_shorter && version_compare(version, comparison->version) == 0)
            return false;
    }
    return true;
}

static void judge_pinned_library(struct scope scope, const struct pin *pin, const struct workload *workload,
                                 const struct library *library)
{
    const struct constraint *constraint = &pin->expected.constraint;
    struct finding *finding;
    scope = scope_with_doubts(scope, &workload->doubts);
    scope.workload = workload->name;

    /* The pin says that the job uses a library which only a workload outside the stack has. */
    if (!workload->is_in_stack)
        scope = scope_with_standing(scope, STANDING_PROVEN);

    const char *title = library->kind->title;
    if (!is_decidable(constraint, library->version.number)) {
        finding =
            check_cannot(scope, REQUIRED_ALWAYS, "%s does not show enough of its version to compare with %s",
                         library->soname, constraint->text);
    } else if (!constraint_admits(constraint, library->version.number)) {
        finding = report_add(scope, F_VERSION_MISMATCH, "%s %s would load, and the manifest expects %s",
                             title, version_text(library->version.number), constraint->text);
        finding_fix(finding, "install %s %s (pip's %s), or correct the manifest", title, constraint->text,
                    text_until(package_for(workload, library->kind, library->soname), "<>=~!"));
    } else {
        return;
    }

    finding->subject = pin->library;
    finding_note(finding, "%s", library_line(library));
    vec_each (part, &workload->libraries)
        if (part->kind == library->kind && text_is_one_of(part->name, "cudnn_graph cudnn_ops_infer"))
            finding_note(finding, "%s", library_line(part));
    vec_each (path, &library->shadowed)
        finding_note(finding, "it shadows %s", *path);
    finding_expected_at(finding, pin->expected.place);
}

/* A library that was looked for and did not load has its finding already. */
static bool absence_is_explained(const struct stack *stack, const struct report *report)
{
    vec_each (workload, &stack->workloads)
        if ((*workload)->is_in_stack && (*workload)->why_unchecked)
            return true;
    return check_has_error(report, CHECK_LIBRARIES);
}

static void judge_presence(struct scope scope, const struct stack *stack, const char *name,
                           const char *expectation, const char *place)
{
    if (stack_library(stack, name))
        return;
    if (absence_is_explained(stack, scope.report)) {
        check_skip(scope.report, CHECK_VERSIONS, "the libraries do not load");
        return;
    }

    scope = scope_with_doubts(scope, &stack->workloads.items[0]->doubts);
    struct finding *finding =
        report_add(scope, F_LIBRARY_ABSENT, "the manifest %s, and the job would not load lib%s", expectation,
                   nvidia_library_named(name)->stem);
    finding->subject = name;

    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        if (workload->framework || workload->libraries.count || workload->is_named || workload->is_bare)
            finding_note(finding, "%s: %s  %s", workload->is_in_stack ? "judged" : "not named, so not judged",
                         workload->name, text_or(workload->path, ""));
    }
    finding_expected_at(finding, place);
}

/* Of the runtime that is linked into a framework's own files, only the build's record tells. */
static struct library runtime_of_build(const struct workload *workload)
{
    return (struct library){
        .soname = workload->name,
        .path = workload->path,
        .found_by = "its build record",
        .kind = nvidia_library_named("cuda"),
        .version.number = workload->build.cuda,
    };
}

static void judge_pin(struct scope scope, const struct stack *stack, const struct pin *pin)
{
    bool is_explained = absence_is_explained(stack, scope.report);

    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        const struct library *library = workload_library(workload, pin->library);
        bool has_no_one_version = workload->cudnn.is_mixed && text_equal(pin->library, "cudnn");
        if (library && workload->is_pinned && !(has_no_one_version && is_explained))
            judge_pinned_library(scope, pin, workload, library);
    }

    const struct workload *own = stack->workloads.items[0];
    bool has_own_runtime = own->build.cuda.count && !stack_library(stack, "cuda");
    if (text_equal(pin->library, "cuda") && has_own_runtime && !is_explained) {
        struct library runtime = runtime_of_build(own);
        judge_pinned_library(scope, pin, own, &runtime);
        return;
    }

    const char *expectation = text_format("expects %s %s", pin->library, pin->expected.constraint.text);
    judge_presence(scope, stack, pin->library, expectation, pin->expected.place);
}

/* The manifest's `packages:`, against the distributions of the job's interpreter. */

/* A pin compares the numbers alone, so 2.7.0a0+7c8ec84 meets ">=2.7". One with a suffix names a single build.
 */
static bool is_met(const struct constraint *constraint, const char *installed)
{
    if (!constraint->comparisons.count)
        return specifier_admits(text_format("==%s", constraint->text), installed);

    /* To pip, 2.6 is 2.6.0, and not any 2.6. */
    struct version version = version_of(installed);
    version.count = VERSION_MAX_PARTS;
    return constraint_admits(constraint, version);
}

/* PyPI's torch 2.6.0 calls itself 2.6.0+cu124, and reports show that. */
static bool is_met_by_build(const struct constraint *constraint, const struct stack *stack,
                            const struct distribution *installed)
{
    vec_each (workload, &stack->workloads) {
        const struct build *build = &(*workload)->build;
        if (build->distribution == installed && text_equal(build->release, constraint->text))
            return true;
    }
    return false;
}

static void judge_package_pin(struct scope scope, const struct stack *stack, const struct package_pin *pin)
{
    const struct python *python = stack->python;
    const struct distribution *installed = python ? distribution_or_egg(&python->installed, pin->name) : NULL;
    const struct constraint *constraint = &pin->expected.constraint;
    const char *wanted = text_format("%s %s", pin->name, constraint->text);
    struct finding *finding;

    if (!python) {
        finding = report_add(scope, F_WORKLOAD_ABSENT, "the manifest expects %s, and the job has no Python",
                             wanted);
    } else if (!installed) {
        finding =
            report_add(scope, F_WORKLOAD_ABSENT, "the manifest expects %s, which is not installed", wanted);
        finding_note(finding, "sys.path of %s: %s", python->path, text_join(&python->search_path, ":"));
    } else if (!version_of(installed->version).count) {
        finding = check_cannot(scope, REQUIRED_ALWAYS, "%s gives no version to compare with %s",
                               installed->directory, wanted);
    } else if (!is_met(constraint, installed->version) && !is_met_by_build(constraint, stack, installed)) {
        finding = report_add(scope, F_VERSION_MISMATCH, "%s %s is installed, and the manifest expects %s",
                             pin->name, installed->version, constraint->text);
        finding_note(finding, "%s", installed->directory);
    } else {
        return;
    }

    finding->subject = pin->name;
    finding_expected_at(finding, pin->expected.place);
    if (python)
        finding_fix(finding, "install %s for %s, or correct the manifest", wanted, python->path);
}

/* NULL unless the manifest requires the test, and the test cannot do without a library. */
static const char *library_required_by(enum live_test test, const struct spec *spec)
{
    if (spec->smoke[test] != SMOKE_REQUIRED)
        return NULL;
    if (live_test_has(test, RUNS_WITHOUT_LIBRARY) && !spec->matmul_flops.is_set)
        return NULL;
    return tested_library(test);
}

void judge_versions(struct report *report, const struct stack *stack)
{
    const struct spec *spec = report->spec;
    struct scope scope = scope_of_stack(check_begin(report, CHECK_VERSIONS), stack);

    if (!spec->pins.count && !spec->packages.count)
        check_skip(report, CHECK_VERSIONS, "the manifest pins no version");
    vec_each (pin, &spec->pins)
        judge_pin(scope, stack, pin);
    vec_each (pin, &spec->packages)
        judge_package_pin(scope, stack, pin);

    for (enum live_test test = 0; test < TEST_COUNT; test++) {
        const char *name = library_required_by(test, spec);
        if (name && !spec_pin(spec, name))
            judge_presence(scope, stack, name, text_format("requires the %s test", live_test_name(test)),
                           NULL);
    }
}
