#include "rules/image/image_rules.h"

#include "base/path.h"

const char *library_line(const struct library *library)
{
    return text_format("%s  %s  (%s)", version_text(library->version.number), library->path,
                       library->found_by);
}

const char *package_for(const struct workload *workload, const struct nvidia_library *kind,
                        const char *soname)
{
    uint32_t cuda = nvidia_library_cuda_major(kind, soname);
    cuda = cuda ? cuda : workload_cuda(workload).part[0];
    const char *package = nvidia_library_package(kind, cuda >= 11 ? cuda : 12);
    vec_each (requirement, &workload->build.requirements)
        if (text_equal(text_until(*requirement, "<>=~!["), package))
            return *requirement;
    struct version series = soname_version(soname);
    return text_equal(kind->name, "cudnn") && series.count ? text_format("%s==%u.*", package, series.part[0])
                                                           : package;
}

struct scope workload_scope(struct scope scope, const struct stack *stack, const struct workload *workload)
{
    scope.workload = workload->name;
    scope.confidence = stack->confidence;
    scope.doubt = stack->doubt;
    if (!workload->is_judged)
        scope.circumstances |= WORKLOAD_MAY_NOT_LOAD;
    return scope;
}

static void judge_wheels(struct scope scope, const struct stack *stack)
{
    vec_each (damage, &stack->wheel_damage) {
        const char *owner = distribution_title(damage->owner);
        struct finding *finding;
        if (damage->other_owner) {
            const char *other = distribution_title(damage->other_owner);
            finding = report_add(scope, F_WHEEL_OVERLAP, "%s %s and %s %s both own %s", other,
                                 damage->other_owner->version, owner, damage->owner->version,
                                 path_name(damage->path));
            finding_fix(finding, "pip uninstall -y %s %s, then install the one that the framework asks for",
                        other, owner);
        } else {
            finding =
                report_add(scope, F_WHEEL_FILES_MISSING, "%s %s is recorded as installed, and its %s is gone",
                           owner, damage->owner->version, path_name(damage->path));
            finding_fix(finding, "pip install --force-reinstall --no-deps %s==%s", owner,
                        damage->owner->version);
        }
        finding_note(finding, "%s", damage->path);
    }
}

static void judge_workload(struct scope scope, const struct stack *stack, const struct workload *workload,
                           const struct spec *spec)
{
    if (workload->is_absent && *workload->name != '/' && !stack->python) {
        if (!spec->python)
            report_add(scope, F_WORKLOAD_ABSENT, "the manifest names the package %s, and no Python was found",
                       workload->name);
    } else if (workload->is_absent) {
        struct finding *finding =
            report_add(scope, F_WORKLOAD_ABSENT, "the manifest names %s, which is not there", workload->name);
        if (*workload->name != '/')
            finding_note(finding, "sys.path of %s: %s", stack->python->path,
                         text_join(&stack->python->search_path, ":"));
    } else if (workload->why_unchecked) {

        if (workload->is_judged)
            check_cannot(scope, REQUIRED_IF_STACK_IS_NAMED, "%s", workload->why_unchecked);
        else
            report_add(scope, F_NOT_CHECKED, "%s was not checked: %s", workload->name,
                       workload->why_unchecked)
                ->requirement = REQUIRED_NEVER;
    } else {
        judge_loading(scope, workload);
        judge_framework(scope, workload);
    }
    if (workload->is_bare && workload->process && !workload->libraries.count && !workload->problems.count &&
        !spec->pins.count)
        check_cannot(scope, REQUIRED_NEVER, "no CUDA program, framework or library was found")->fix =
            "give the job's command after --, or name its packages or files in the manifest's `workload:`";
}

void judge_libraries(struct report *report, const struct stack *stack, const struct spec *spec)
{
    struct scope scope = check_begin(report, CHECK_LIBRARIES);
    if (stack->why_no_python && spec->python)
        report_add(scope, F_WORKLOAD_ABSENT, "the manifest's `python:` cannot be used: %s",
                   stack->why_no_python);
    else if (stack->why_no_python)
        check_cannot(scope, REQUIRED_NEVER, "%s", stack->why_no_python);
    vec_each (workload, &stack->workloads) {
        struct scope own = workload_scope(scope, stack, *workload);
        judge_workload(own, stack, *workload, spec);
    }
    judge_wheels(scope, stack);
}

/* A version that is only partly known decides a comparison only where they differ in a known part. */
static bool is_decidable(const struct constraint *constraint, struct version version)
{
    enum { PARTS_THAT_COUNT = 3 };
    vec_each (comparison, &constraint->comparisons)
        if (version.count < comparison->version.count && version.count < PARTS_THAT_COUNT &&
            version_compare(version, comparison->version) == 0)
            return false;
    return true;
}

static void judge_pin(struct scope scope, const struct pin *pin, const struct workload *workload,
                      const struct library *library)
{
    const struct constraint *constraint = &pin->expected.constraint;
    struct finding *finding;
    scope.workload = workload->name;
    if (!is_decidable(constraint, library->version.number)) {
        finding =
            check_cannot(scope, REQUIRED_ALWAYS, "%s does not show enough of its version to compare with %s",
                         library->soname, constraint->text);
    } else if (!constraint_admits(constraint, library->version.number)) {
        finding = report_add(scope, F_VERSION_MISMATCH, "%s %s would load, and the manifest expects %s",
                             library->kind->title, version_text(library->version.number), constraint->text);
        finding_fix(finding, "install %s %s (pip's %s), or correct the manifest", library->kind->title,
                    constraint->text,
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
        if ((*workload)->is_judged && (*workload)->why_unchecked)
            return true;
    vec_each (finding, &report->findings)
        if ((*finding)->scope.check == CHECK_LIBRARIES && policy_is_error(*finding))
            return true;
    return false;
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
    struct finding *finding =
        report_add(scope, F_LIBRARY_ABSENT, "the manifest %s, and the job would not load lib%s", expectation,
                   nvidia_library_named(name)->stem);
    finding->subject = name;
    vec_each (workload, &stack->workloads)
        finding_note(finding, "%s %s%s%s",
                     (*workload)->is_judged ? "judged:" : "not named, so not judged:", (*workload)->name,
                     *(*workload)->path ? ", " : "", (*workload)->path);
    finding_expected_at(finding, place);
}

void judge_versions(struct report *report, const struct stack *stack, const struct spec *spec)
{
    struct scope scope = check_begin(report, CHECK_VERSIONS);
    if (!spec->pins.count)
        check_skip(report, CHECK_VERSIONS, "the manifest pins no version");
    vec_each (pin, &spec->pins) {
        vec_each (workload, &stack->workloads) {
            const struct library *library =
                (*workload)->is_judged ? workload_library(*workload, pin->library) : NULL;
            if (library && !((*workload)->cudnn.is_mixed && text_equal(pin->library, "cudnn") &&
                             absence_is_explained(stack, report)))
                judge_pin(scope, pin, *workload, library);
        }
        /* Of the runtime that is linked into a framework's own files, only the build's record tells. */
        const struct workload *own = stack->workloads.items[0];
        if (text_equal(pin->library, "cuda") && !stack_library(stack, "cuda") && own->build.cuda.count &&
            !absence_is_explained(stack, report))
            judge_pin(scope, pin, own,
                      &(struct library){.soname = own->name,
                                        .path = own->path,
                                        .found_by = "its build record",
                                        .kind = nvidia_library_named("cuda"),
                                        .version.number = own->build.cuda});
        else
            judge_presence(scope, stack, pin->library,
                           text_format("expects %s %s", pin->library, pin->expected.constraint.text),
                           pin->expected.place);
    }
    /* The CUDA test needs only the driver. */
    for (enum live_test test = TEST_CUDNN; test < TEST_COUNT; test++) {
        const char *name = tested_library(test);
        if (spec->smoke[test] == SMOKE_REQUIRED && !spec_pin(spec, name))
            judge_presence(scope, stack, name, text_format("requires the %s test", name), NULL);
    }
}
