/* A change of environment is offered only if, under the loader model, the finding goes and no new one comes.
 * cudagate never applies it. */
#include "gate/stages.h"

#include "base/escape.h"
#include "base/path.h"
#include "stack/libraries/nearby.h"

enum { MAX_TRIALS = 24 };

struct change {
    const char *variable, *value, *advice;
};

struct proposals {
    const struct gate *gate;
    const char *current; /* LD_LIBRARY_PATH */
    VEC(struct change) changes;
};

static void propose(struct proposals *proposals, const char *variable, const char *value, const char *advice)
{
    vec_each (known, &proposals->changes)
        if (text_equal(known->variable, variable) && text_equal(known->value, value))
            return;
    vec_push(&proposals->changes, (struct change){variable, value, advice});
}

/* LD_LIBRARY_PATH less the entries that stand for one of DIRECTORIES. */
static string_vec entries_without(const struct proposals *proposals, const string_vec *directories)
{
    string_vec kept = {0}, entries = text_split(proposals->current, ":;");
    vec_each (entry, &entries)
        if (!strings_contain(directories, image_directory(proposals->gate->image, *entry)))
            vec_push(&kept, *entry);
    return kept;
}

static void propose_removing(struct proposals *proposals, const string_vec *directories)
{
    string_vec kept = entries_without(proposals, directories);
    propose(proposals, "LD_LIBRARY_PATH", text_join(&kept, ":"),
            text_format("remove %s from LD_LIBRARY_PATH", text_join(directories, " and ")));
}

static void propose_adding(struct proposals *proposals, const string_vec *directories, bool in_front)
{
    string_vec kept = entries_without(proposals, directories);
    const char *added = text_join(directories, ":"), *rest = text_join(&kept, ":");
    const char *value = !kept.count ? added
                        : in_front  ? text_format("%s:%s", added, rest)
                                    : text_format("%s:%s", rest, added);
    propose(proposals, "LD_LIBRARY_PATH", value,
            text_format(!kept.count ? "add %s to LD_LIBRARY_PATH"
                        : in_front  ? "put %s first on LD_LIBRARY_PATH"
                                    : "put %s last on LD_LIBRARY_PATH",
                        added));
}

/* The directories that have a say in what went wrong. */
struct leads {
    string_vec supplying; /* entries of LD_LIBRARY_PATH that supply a suspect file */
    string_vec off_path;  /* one for each missing library */
    string_vec other;     /* that hold another copy of something */
    bool has_preload;
};

static void add_suspect(struct leads *leads, const struct candidate *file)
{
    if (file->route == ROUTE_LIBRARY_PATH)
        strings_add_once(&leads->supplying, path_directory(file->path));
    leads->has_preload |= file->route == ROUTE_PRELOAD;
}

static void add_workload_leads(struct leads *leads, const struct workload *workload)
{
    vec_each (problem, &workload->problems) {
        add_suspect(leads, &problem->file);
        if (problem->off_path.count)
            strings_add_once(&leads->off_path, path_directory(problem->off_path.items[0]));
        vec_each (path, &problem->off_path)
            strings_add_once(&leads->other, path_directory(*path));
    }
    vec_each (library, &workload->libraries) {
        add_suspect(leads, &library->object->file);
        if (text_starts_with(library->name, "cudnn"))
            strings_add_once(&leads->other, path_directory(library->path));
        vec_each (path, &library->shadowed)
            strings_add_once(&leads->other, path_directory(*path));
    }
}

static struct leads find_leads(const struct gate *gate)
{
    const struct stack *stack = &gate->stack;
    struct leads leads = {0};
    if (stack->driver.loaded.kind == DRIVER_STUB || stack->driver.loaded.kind == DRIVER_INVALID)
        add_suspect(&leads, &stack->driver.loaded.file);
    if (stack->driver.off_path)
        vec_push(&leads.other, stack->driver.off_path);
    vec_each (workload, &stack->workloads)
        add_workload_leads(&leads, *workload);
    vec_each (workload, &stack->workloads) {
        vec_each (directory, &(*workload)->alternatives)
            strings_add_once(&leads.other, *directory);
    }
    return leads;
}

/* The smallest changes first. */
static struct proposals propose_changes(const struct gate *gate)
{
    struct proposals proposals = {
        gate, environment_value(&gate->command.environment, "LD_LIBRARY_PATH"), {0}};
    struct leads leads = find_leads(gate);
    vec_each (directory, &leads.supplying)
        propose_removing(&proposals, &(string_vec){directory, 1, 1});
    vec_each (directory, &leads.supplying)
        propose_adding(&proposals, &(string_vec){directory, 1, 1}, false);
    if (leads.off_path.count)
        propose_adding(&proposals, &leads.off_path, false);
    if (leads.supplying.count)
        propose_removing(&proposals, &leads.supplying);
    if (leads.has_preload)
        propose(&proposals, "LD_PRELOAD", "", "unset LD_PRELOAD");
    vec_each (directory, &leads.other)
        propose_adding(&proposals, &(string_vec){directory, 1, 1}, true);
    return proposals;
}

static bool has_same_finding(const struct report *report, const struct finding *finding, bool as_severe)
{
    vec_each (other, &report->findings)
        if ((*other)->id == finding->id && text_equal((*other)->scope.workload, finding->scope.workload) &&
            text_equal((*other)->subject, finding->subject) &&
            (!as_severe || policy_is_error(*other) || !policy_is_error(finding)))
            return true;
    return false;
}

/* Taking a library away silences its findings, and mends nothing. */
static bool loses_a_library(const struct stack *before, const struct stack *after)
{
    const struct workload *old = before->workloads.items[0], *new = after->workloads.items[0];
    vec_each (library, &old->libraries) {
        const struct object *requester = library->object->requester;
        bool is_the_jobs_own = !requester || !nvidia_library_of(requester->elf->soname);
        if (library->kind && !library->is_static && is_the_jobs_own &&
            !workload_library(new, library->kind->name))
            return true;
    }
    return before->driver.loaded.kind == DRIVER_REAL && after->driver.loaded.kind != DRIVER_REAL;
}

static bool can_be_mended(const struct finding *finding)
{
    static const enum finding_id ids[] = {F_LIBRARY_MISSING,  F_LIBRARY_INVALID, F_SYMBOL_VERSION_MISSING,
                                          F_SYMBOL_UNDEFINED, F_CUDNN_MIXED,     F_CUDNN_LOAD_ORDER,
                                          F_CUDNN_TOO_OLD,    F_DRIVER_STUB,     F_VERSION_MISMATCH,
                                          F_LIBRARY_ABSENT,   F_DRIVER_OFF_PATH};
    array_each (id, ids)
        if (finding->id == *id)
            return !finding->fix_variable && policy_ruling(finding).severity != SEVERITY_IGNORED;
    return false;
}

static void try_change(struct gate *gate, const struct change *change, bool on_host)
{
    struct command command = gate->command;
    command.environment = environment_with(&command.environment, change->variable, change->value);
    struct stack stack = collect_stack(gate, &command);
    struct report *trial = report_new_trial(gate->report);
    judge_files(gate, &stack, trial, on_host);
    vec_each (finding, &trial->findings)
        if (!has_same_finding(gate->report, *finding, true))
            return;
    if (loses_a_library(&gate->stack, &stack))
        return;
    vec_each (each, &gate->report->findings) {
        struct finding *finding = *each;
        if (can_be_mended(finding) && !has_same_finding(trial, finding, false)) {
            finding_fix(finding, "%s: %s=%s", change->advice, change->variable, escape_shell(change->value));
            finding->fix_variable = change->variable;
            finding->fix_value = change->value;
        }
    }
}

static bool has_work(const struct report *report)
{
    vec_each (finding, &report->findings)
        if (can_be_mended(*finding))
            return true;
    return false;
}

void offer_fixes(struct gate *gate, bool on_host)
{
    if (!has_work(gate->report))
        return;
    vec_each (workload, &gate->stack.workloads)
        if ((*workload)->process && (*workload)->is_judged)
            nearby_find_alternatives(*workload, gate->stack.python);
    struct proposals proposals = propose_changes(gate);
    for (size_t i = 0; i < proposals.changes.count && i < MAX_TRIALS && has_work(gate->report); i++)
        try_change(gate, &proposals.changes.items[i], on_host);
}
