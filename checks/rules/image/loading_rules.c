/* Turns the loader model's problems into findings. */
#include "rules/image/image_rules.h"

#include "base/escape.h"
#include "base/path.h"
#include "stack/frameworks/frameworks.h"

#include <sys/param.h>

enum { MAX_SYMBOLS_SHOWN = 4, MAX_COPIES_SHOWN = 4, MAX_FINDINGS_EACH = 12 };

static const char *requester_path(const struct workload *workload, const struct problem *problem)
{
    return problem->requester && *problem->requester->file.path ? problem->requester->file.path
                                                                : workload->name;
}

static void note_file(struct finding *finding, const struct workload *workload, const struct candidate *file)
{
    vec_each (library, &workload->libraries) {
        if (library->kind && !library->is_static && library->object->file.binary == file->binary) {
            finding_note(finding, "%s", library_line(library));
            vec_each (path, &library->shadowed)
                finding_note(finding, "it shadows %s", *path);
            return;
        }
    }
    if (file->path && *file->path)
        finding_note(finding, "%s  (%s)", file->path, candidate_route_text(file));
}

static void explain_missing(struct finding *finding, const struct workload *workload,
                            const struct problem *problem, bool first)
{
    finding_note(finding, "%s is needed by %s", problem->name, requester_path(workload, problem));
    for (size_t i = 0; first && i < problem->searched.count; i++)
        finding_note(finding, "looked in %s", problem->searched.items[i]);
    for (size_t i = 0; i < problem->off_path.count && i < MAX_COPIES_SHOWN; i++)
        finding_note(finding, "a copy is off the search path: %s", problem->off_path.items[i]);
    for (size_t i = 0; i < problem->other_majors.count && i < MAX_COPIES_SHOWN; i++)
        finding_note(finding, "another major is installed: %s", problem->other_majors.items[i]);
}

/* One finding for all of them: a missing toolkit is one cause. */
static void judge_missing(struct scope scope, const struct workload *workload, bool optional)
{
    string_vec names = {0}, packages = {0};
    VEC(const struct problem *) missing = {0};
    bool has_near_miss = false;
    vec_each (problem, &workload->problems) {
        if (problem->kind != PROBLEM_MISSING || (problem->why_optional != NULL) != optional ||
            strings_contain(&names, problem->name))
            continue;
        vec_push(&names, problem->name);
        vec_push(&missing, problem);
        has_near_miss |= problem->off_path.count || problem->other_majors.count;
        const struct nvidia_library *kind = nvidia_library_of(problem->name);
        if (kind)
            strings_add_once(&packages, escape_shell(package_for(workload, kind, problem->name)));
    }
    if (!missing.count)
        return;
    struct finding *finding =
        report_add(scope, F_LIBRARY_MISSING, "%s cannot load: %s %s not found", path_name(workload->name),
                   text_join(&names, ", "), names.count > 1 ? "are" : "is");
    finding->subject = optional ? "optional" : "required";
    vec_each (problem, &missing)
        explain_missing(finding, workload, *problem, problem == missing.items);
    if (packages.count)
        finding_fix(finding, "%s %s",
                    workload->framework || workload->loaded_after ? "pip install"
                                                                  : "install what is missing; on PyPI it is",
                    text_join(&packages, " "));
    if (optional) {
        finding->summary = text_format("a part of %s", finding->summary);
        finding_mark_optional(finding, missing.items[0]->why_optional);
    }
    if (workload->framework && workload->framework->runs_on_cpu_too && !has_near_miss)
        finding_mark(finding, FRAMEWORK_RUNS_ON_CPU);
}

static struct finding *judge_symbols(struct scope scope, const struct workload *workload,
                                     const struct problem *problem)
{
    const char *path = requester_path(workload, problem);
    bool of_driver = problem->file.binary && library_comes_from_host(path_name(problem->file.path));
    struct finding *finding = report_add(scope, of_driver ? F_DRIVER_TOO_OLD : F_SYMBOL_UNDEFINED,
                                         "%s needs the symbol %s, which %s", path, problem->name,
                                         of_driver ? "this driver lacks" : "nothing that loads defines");
    for (size_t i = 1; i < problem->symbols.count && i < MAX_SYMBOLS_SHOWN; i++)
        finding_note(finding, "also undefined: %s", problem->symbols.items[i]);
    if (problem->symbols.count > MAX_SYMBOLS_SHOWN)
        finding_note(finding, "and %zu more", problem->symbols.count - MAX_SYMBOLS_SHOWN);
    const struct nvidia_library *kind =
        problem->file.binary ? nvidia_library_of(path_name(problem->file.path)) : NULL;
    if (kind && (workload->framework || workload->loaded_after))
        finding_fix(finding, "pip install --force-reinstall --no-deps %s",
                    escape_shell(package_for(workload, kind, path_name(problem->file.path))));
    else if (kind)
        finding_fix(finding, "install a newer %s (pip's %s)", kind->title,
                    package_for(workload, kind, path_name(problem->file.path)));
    else if (workload->loaded_after && !of_driver)
        finding_fix(
            finding,
            "install a build of %s for torch %s, or rebuild it with `pip install --force-reinstall --no-deps "
            "--no-build-isolation --no-binary :all:`",
            workload->name, workload->loaded_after->build.release);
    if (problem->at_first_call)
        finding_mark(finding, BOUND_AT_FIRST_CALL);
    return finding;
}

static void judge_problem(struct scope scope, const struct workload *workload, const struct problem *problem)
{
    struct finding *finding;
    if (problem->kind == PROBLEM_INVALID) {
        finding =
            report_add(scope, F_LIBRARY_INVALID, "the search for %s ends at %s, which cannot be loaded: %s",
                       problem->name, problem->file.path, problem->why);
        finding_note(finding, "needed by %s", requester_path(workload, problem));
    } else if (problem->kind == PROBLEM_VERSION) {
        finding = report_add(scope, F_SYMBOL_VERSION_MISSING, "%s needs version %s, which %s does not have",
                             requester_path(workload, problem), problem->name, path_name(problem->file.path));
    } else {
        finding = judge_symbols(scope, workload, problem);
    }
    finding->subject = problem->name;
    if (problem->kind != PROBLEM_INVALID)
        note_file(finding, workload, &problem->requester->file);
    note_file(finding, workload, &problem->file);
    if (problem->why_optional)
        finding_mark_optional(finding, problem->why_optional);
}

static bool is_within_cudnn(const struct problem *problem)
{
    return problem->kind != PROBLEM_MISSING && problem->kind != PROBLEM_INVALID &&
           text_starts_with(path_name(problem->requester->file.path), "libcudnn");
}

static void judge_cudnn_mix(struct scope scope, const struct workload *workload)
{
    const struct cudnn_loading *cudnn = &workload->cudnn;
    bool is_8 = text_ends_with(cudnn->parts.items[0].soname, ".8");
    struct finding *finding =
        report_add(scope, F_CUDNN_MIXED, "cuDNN would load from two releases, and %s",
                   is_8 ? "abort at the first backward pass" : "fail at the first convolution");
    int name_width = 0, directory_width = 0;
    vec_each (part, &cudnn->parts) {
        name_width = MAX(name_width, (int)strlen(part->soname));
        directory_width = MAX(directory_width, (int)strlen(path_directory(part->file.path)));
    }
    vec_each (part, &cudnn->parts)
        finding_note(finding, "%-7s %-*s  %-*s  (%s)", version_text(part->version), name_width, part->soname,
                     directory_width, path_directory(part->file.path), candidate_route_text(&part->file));
    vec_each (problem, &workload->problems) {
        if (is_within_cudnn(problem)) {
            finding_note(finding, "%s: undefined symbol %s", path_name(problem->requester->file.path),
                         problem->name);
            break;
        }
    }
    if (workload->framework)
        finding_fix(
            finding, "pip install --force-reinstall --no-deps %s, and remove the other cuDNN",
            escape_shell(package_for(workload, nvidia_library_named("cudnn"), cudnn->parts.items[0].soname)));
    if (cudnn->other_order_is_sound)
        finding_mark(finding, DEPENDS_ON_CALL_ORDER);
}

static void judge_cudnn_loading(struct scope scope, const struct workload *workload)
{
    const struct cudnn_loading *cudnn = &workload->cudnn;
    if (cudnn->is_mixed)
        judge_cudnn_mix(scope, workload);
    if (cudnn->in_other_order)
        report_add(scope, F_CUDNN_LOAD_ORDER, "if the job's first cuDNN calls come in an unusual order, %s",
                   cudnn->in_other_order);
    if (cudnn->needs_link) {
        struct finding *finding =
            report_add(scope, F_CUDNN_NEEDS_LINK, "cuDNN %s %s abort, because %s is not found",
                       version_text(cudnn->parts.items[0].version),
                       cudnn->needs_link_for_certain ? "would" : "may", cudnn->needs_link);
        note_file(finding, workload, &cudnn->parts.items[0].file);
        if (!cudnn->needs_link_for_certain)
            finding_mark(finding, ONLY_SUSPECTED);
    }
}

void judge_loading(struct scope scope, const struct workload *workload)
{
    judge_missing(scope, workload, false);
    judge_missing(scope, workload, true);
    judge_cudnn_loading(scope, workload);
    const struct report *report = scope.report;
    size_t first = report->findings.count;
    string_vec told = {0}; /* One old libstdc++ is one cause, however many files want a newer one. */
    vec_each (problem, &workload->problems) {
        const char *culprit = problem->kind == PROBLEM_VERSION ? problem->file.path : problem->name;
        const char *key =
            text_format("%s %d %d", culprit, problem->why_optional != NULL, problem->at_first_call);
        bool matters = !problem->why_optional && !problem->at_first_call &&
                       report->findings.count < first + (size_t)2 * MAX_FINDINGS_EACH;
        if (problem->kind == PROBLEM_MISSING || (workload->cudnn.is_mixed && is_within_cudnn(problem)) ||
            strings_contain(&told, key) || (report->findings.count >= first + MAX_FINDINGS_EACH && !matters))
            continue;
        vec_push(&told, key);
        judge_problem(scope, workload, problem);
    }
}
