#include "rules/image/workload_rules.h"

#include "base/path.h"
#include "job/frameworks/frameworks.h"
#include "known/package_fixes.h"
#include "rules/fixes/pip_fixes.h"

enum { MAX_NAMES_SHOWN = 8, MAX_FINDINGS_EACH = 12 };

/* The loader model's problems, grouped by their cause. */

typedef VEC(struct load_fault) load_fault_vec;

bool problem_is_within_cudnn(const struct problem *problem)
{
    bool is_of_linking = problem->kind == PROBLEM_VERSION || problem->kind == PROBLEM_SYMBOL;
    return is_of_linking && text_starts_with(path_name(problem->requester->file.path), "libcudnn");
}

static enum fault_weight weight_of(const struct problem *problem)
{
    if (problem->doubts.count)
        return FAULT_OPTIONAL;
    if (problem->at_first_call)
        return FAULT_AT_FIRST_CALL;
    return FAULT_PROVEN;
}

/* A missing toolkit is one cause. So is one old libstdc++, however many files want a newer one, and so is a
 * package that was built for another release of its framework. */
static const char *cause_of(const struct problem *problem)
{
    switch (problem->kind) {
    case PROBLEM_MISSING:
        return "missing";
    case PROBLEM_INVALID:
        if (problem->needs_executable_stack)
            return "executable stack";
        return text_format("invalid %s", problem->name);
    case PROBLEM_VERSION:
        return text_format("version %s", path_name(problem->file.path));
    case PROBLEM_SYMBOL:
        break;
    }

    /* The library that should have defined the symbols counts only where it is NVIDIA's. */
    const char *source = problem->file.binary ? path_name(problem->file.path) : "";
    if (nvidia_library_of(source) || library_comes_from_host(source))
        return text_format("symbols %s", source);
    return "symbols";
}

/* What a surer fault must have told for this problem to add nothing. */
static const char *news_of(const struct problem *problem)
{
    if (problem->kind != PROBLEM_MISSING)
        return cause_of(problem);

    /* The parts of cuDNN go missing together. */
    const struct nvidia_library *kind = nvidia_library_of(problem->name);
    if (kind)
        return kind->name;
    return problem->name;
}

static struct load_fault *fault_for(load_fault_vec *faults, const struct workload *workload,
                                    const struct problem *problem)
{
    enum fault_weight weight = weight_of(problem);
    const char *subject = text_format("%s %d", cause_of(problem), (int)weight);

    vec_each (fault, faults)
        if (text_equal(fault->subject, subject))
            return fault;

    vec_push(faults, (struct load_fault){.workload = workload, .subject = subject, .weight = weight});
    return &faults->items[faults->count - 1];
}

/* The surest come first. What a mix of cuDNN's releases explains is left out. */
static load_fault_vec load_faults_of(const struct workload *workload)
{
    load_fault_vec faults = {0};
    struct map told = {0}; /* from news to the first problem that gave it */

    for (enum fault_weight weight = FAULT_PROVEN; weight <= FAULT_OPTIONAL; weight++) {
        vec_each (problem, &workload->problems) {
            bool is_of_mix = workload->cudnn.is_mixed && problem_is_within_cudnn(problem);
            if (weight_of(problem) != weight || is_of_mix)
                continue;

            const char *news = news_of(problem);
            const struct problem *teller = map_get(&told, news);
            if (teller && weight_of(teller) < weight)
                continue;

            map_put(&told, news, problem);
            struct load_fault *fault = fault_for(&faults, workload, problem);
            vec_push(&fault->problems, problem);
        }
    }
    return faults;
}

/* Each group becomes one finding. */

/* The file that meets PROBLEM, or the workload itself. */
static const char *requester_path(const struct workload *workload, const struct problem *problem)
{
    if (problem->requester && *problem->requester->file.path)
        return problem->requester->file.path;
    return workload->name;
}

/* The libraries of one product, such as FFmpeg, go by its name. */
static string_vec missing_names(const struct load_fault *fault)
{
    string_vec names = {0};
    struct map seen = {0};

    vec_each (problem, &fault->problems) {
        const struct system_package *package = system_package_of((*problem)->name);
        const char *name = package && package->title ? package->title : path_name((*problem)->name);
        if (map_add(&seen, name, name))
            vec_push(&names, name);
    }
    return names;
}

static void note_search(struct finding *finding, const struct load_fault *fault)
{
    string_vec needs = {0};
    string_vec off_path = {0};
    string_vec other_majors = {0};

    vec_each (each, &fault->problems) {
        const struct problem *problem = *each;
        vec_push(&needs,
                 text_format("%s is needed by %s", problem->name, requester_path(fault->workload, problem)));
        vec_each (path, &problem->off_path)
            strings_add_once(&off_path, *path);
        vec_each (path, &problem->other_majors)
            strings_add_once(&other_majors, *path);
    }

    finding_note_some(finding, "", &needs);
    vec_each (place, &fault->problems.items[0]->searched)
        finding_note(finding, "looked in %s", *place);
    finding_note_some(finding, "a copy is off the search path: ", &off_path);
    finding_note_some(finding, "another major is installed: ", &other_majors);
}

/* One wheel serves both CPU and GPU, and nothing shows that the image was meant to have CUDA. */
static bool may_be_meant_for_cpu(const struct load_fault *fault)
{
    const struct workload *workload = fault->workload;
    if (!workload->framework || !workload->framework->runs_on_cpu_too)
        return false;

    vec_each (each, &fault->problems) {
        const struct problem *problem = *each;
        bool is_for_gpu = nvidia_library_of(problem->name) || problem->survives_import;
        bool has_near_miss = problem->off_path.count || problem->other_majors.count;
        if (!is_for_gpu || has_near_miss || known_fix_for(workload, problem))
            return false;
    }
    return true;
}

static struct finding *report_missing(struct scope scope, const struct load_fault *fault)
{
    string_vec names = missing_names(fault);
    const char *victim = path_name(fault->workload->name);
    if (fault->weight == FAULT_OPTIONAL)
        victim = text_format("a part of %s", victim);

    struct finding *finding =
        report_add(scope, F_LIBRARY_MISSING, "%s cannot load: %s %s not found", victim,
                   list_of_first(&names, MAX_NAMES_SHOWN), names.count > 1 ? "are" : "is");
    note_search(finding, fault);
    if (may_be_meant_for_cpu(fault))
        doubt_that_gpu_is_meant(finding);
    return finding;
}

/* For a library that is there. REQUESTER is the path of the file that asks for it. */
static struct finding *report_problem(struct scope scope, const struct problem *problem,
                                      const char *requester)
{
    const char *path = problem->file.path;

    if (problem->needs_executable_stack)
        return report_add(
            scope, F_EXECUTABLE_STACK,
            "%s needs an executable stack, which glibc 2.41 and later refuse to a library that is "
            "opened at run time",
            path_name(path));
    if (problem->kind == PROBLEM_INVALID)
        return report_add(scope, F_LIBRARY_INVALID,
                          "the search for %s ends at %s, which cannot be loaded: %s", problem->name, path,
                          problem->why);
    if (problem->kind == PROBLEM_VERSION)
        return report_add(scope, F_SYMBOL_VERSION_MISSING, "%s needs version %s, which %s does not have",
                          requester, problem->name, path_name(path));
    if (problem->file.binary && library_comes_from_host(path_name(path)))
        return report_add(scope, F_DRIVER_TOO_OLD, "%s needs the symbol %s, which this driver lacks",
                          requester, problem->name);
    return report_add(scope, F_SYMBOL_UNDEFINED, "%s needs the symbol %s, which nothing that loads defines",
                      requester, problem->name);
}

static struct finding *report_fault(struct scope scope, const struct load_fault *fault)
{
    const struct workload *workload = fault->workload;
    const struct problem *problem = fault->problems.items[0];
    if (problem->kind == PROBLEM_MISSING)
        return report_missing(scope, fault);

    string_vec requesters = {0};
    vec_each (each, &fault->problems)
        strings_add_once(&requesters, requester_path(workload, *each));

    struct finding *finding = report_problem(scope, problem, requester_path(workload, problem));
    if (problem->symbols.count > 1)
        finding_note_some(finding, "undefined: ", &problem->symbols);
    if (problem->kind != PROBLEM_INVALID)
        note_file(finding, workload, &problem->requester->file);
    note_file(finding, workload, &problem->file);
    if (problem->kind == PROBLEM_INVALID || requesters.count > 1)
        finding_note_some(finding, "it stops ", &requesters);
    return finding;
}

void judge_loading(struct scope scope, const struct workload *workload)
{
    load_fault_vec faults = load_faults_of(workload);

    /* An extension for another release of its framework fails in many ways, and all have that one cause. */
    bool is_out_of_step = broken_framework_pin(workload).owner != NULL;

    for (size_t i = 0; i < faults.count && i < MAX_FINDINGS_EACH; i++) {
        const struct load_fault *fault = &faults.items[i];
        struct finding *finding = report_fault(scope, fault);
        finding->subject = fault->subject;
        finding->fault = fault;

        vec_append(&finding->doubts, &fault->problems.items[0]->doubts);
        if (fault->weight == FAULT_AT_FIRST_CALL)
            finding_doubt(finding, DOUBT_OF_USE,
                          "it is bound at its first call, which the job may never make");

        if (is_out_of_step && offer_matching_extension(finding, workload))
            return;
        offer_load_fix(finding, fault);
    }
}
