#include "rules/image/rehearsal_rules.h"

#include "base/path.h"
#include "rules/image/import_failures.h"
#include "rules/image/load_faults.h"
#include "rules/policy.h"
#include "stack/python/job_imports.h"

#include <signal.h>

static bool has_failed(const struct rehearsed_step *step)
{
    return step->outcome == REHEARSED_WITH_EXCEPTION || step->outcome == REHEARSED_TO_DEATH;
}

/* The model's causes. */

static bool is_mapped(const struct rehearsal *rehearsal, const struct binary *binary)
{
    vec_each (mapped, &rehearsal->mapped)
        if (*mapped == binary)
            return true;
    return false;
}

static bool has_really_loaded(const struct rehearsal *rehearsal, const struct problem *problem)
{
    if (problem->kind == PROBLEM_VERSION || problem->kind == PROBLEM_SYMBOL) {
        bool shows_later = problem->at_first_call || problem->survives_import;
        return !shows_later && is_mapped(rehearsal, problem->requester->file.binary);
    }

    vec_each (mapped, &rehearsal->mapped)
        if (*mapped == problem->file.binary || text_equal((*mapped)->elf->soname, problem->name))
            return true;

    bool is_linked = problem->requester && strings_contain(&problem->requester->elf->needed, problem->name);
    return is_linked && is_mapped(rehearsal, problem->requester->file.binary);
}

static bool is_disproved(const struct rehearsal *rehearsal, const struct load_fault *fault)
{
    vec_each (problem, &fault->problems)
        if (!has_really_loaded(rehearsal, *problem))
            return false;
    return true;
}

static bool is_named_by(const struct rehearsed_step *step, const struct load_fault *fault)
{
    vec_each (each, &fault->problems) {
        const struct problem *problem = *each;
        if (failure_mentions(step, path_name(problem->name)) && failure_involves(step, fault->workload->name))
            return true;

        vec_each (line, &step->message) {
            if (strstr(*line, path_name(problem->name)))
                return true;
            vec_each (symbol, &problem->symbols)
                if (strstr(*line, *symbol))
                    return true;
        }
    }
    return false;
}

/* An extension may swallow the loader's message, and fail later for want of its operators. */
static bool is_likely_cause(const struct rehearsal *rehearsal, const struct rehearsed_step *step,
                            const struct load_fault *fault)
{
    bool is_well_known = fault->workload->loaded_after || fault->weight == FAULT_PROVEN;

    return is_well_known && fault_fails_import(fault) && failure_involves(step, fault->workload->name) &&
           !text_equal(step->exception, "ModuleNotFoundError") && !is_disproved(rehearsal, fault);
}

static load_fault_vec all_faults(const struct stack *stack)
{
    load_fault_vec all = {0};

    vec_each (workload, &stack->workloads) {
        load_fault_vec faults = load_faults_of(*workload);
        vec_each (fault, &faults)
            vec_push(&all, *fault);
    }
    return all;
}

static const struct load_fault *find_named_fault(const load_fault_vec *faults,
                                                 const struct rehearsed_step *step)
{
    vec_each (fault, faults)
        if (is_named_by(step, fault))
            return fault;
    return NULL;
}

/* Whether a failed step proves anything. */

static bool awaits_driver(const struct stack *stack, const struct rehearsed_step *step)
{
    vec_each (workload, &stack->workloads)
        if (failure_involves(step, (*workload)->name) && !(*workload)->framework)
            vec_each (object, &(*workload)->objects)
                if ((*object)->awaited.count)
                    return true;
    return false;
}

static bool wants_gpu(const struct rehearsal_facts *facts, const struct rehearsed_step *step)
{
    if (failure_wants_gpu(step))
        return true;

    /* A package may swallow the failure of a module that links the driver, and then miss its contents. */
    bool says_what_is_wrong = text_is_one_of(text_or(step->exception, ""), "ImportError ModuleNotFoundError");
    return !facts->has_driver && !says_what_is_wrong && awaits_driver(facts->stack, step);
}

static const char *find_want_of_resources(const struct rehearsed_step *step)
{
    if (step->end.signal == SIGKILL)
        return "it was killed, perhaps for want of memory";
    if (text_equal(step->exception, "MemoryError") || failure_mentions(step, "Cannot allocate memory") ||
        failure_mentions(step, "Resource temporarily unavailable"))
        return "it ran out of memory or of processes";
    return NULL;
}

/* How the rehearsal's process differs from the job's. */
static const char *find_difference(const struct rehearsal_facts *facts, const struct rehearsed_step *step)
{
    bool has_launcher = facts->command->python_launches.kind != PYTHON_CODE_UNKNOWN;

    if (step->refused)
        return text_format("it imports %s, which a rehearsal does not run", step->refused);
    if (strings_contain(&step->packages, "argparse") || text_after(step->source, "sys.argv"))
        return "it reads the job's arguments";
    if (has_launcher &&
        (text_equal(step->exception, "KeyError") || failure_mentions(step, "environment variable")))
        return "it may need the variables that the launcher sets";
    if (text_equal(step->exception, "ModuleNotFoundError"))
        return step->step.path_doubt;
    return NULL;
}

/* Code that only changes a package's state does not change what the loader does with its files. */
static bool is_beyond_doubt(const struct load_fault *fault)
{
    const struct job_import *import = fault->workload->import;
    return fault_fails_import(fault) && import && import->certainty == IMPORT_CERTAIN;
}

/* Why the job may get past STEP though the rehearsal did not, or NULL. */
static const char *find_excuse(const struct rehearsal_facts *facts, const load_fault_vec *faults,
                               const struct rehearsed_step *step)
{
    const struct load_fault *named = find_named_fault(faults, step);
    const char *excuse = text_or(find_difference(facts, step), find_want_of_resources(step));

    if (excuse)
        return excuse;
    if (!named && wants_gpu(facts, step))
        return "it needs the host's driver or a GPU";
    if (named && is_beyond_doubt(named))
        return NULL;
    if (step->step.doubt)
        return step->step.doubt;

    /* An import that was cut short leaves its package half loaded, and skips the rest of a `try`. */
    for (const struct rehearsed_step *earlier = facts->rehearsal.steps.items; earlier < step; earlier++) {
        if (!has_failed(earlier))
            continue;

        bool is_tried = earlier->step.kind == START_TRIED_IMPORT;
        bool is_related = failure_involves(step, text_until(earlier->step.name, "."));
        if (is_tried ? step->step.kind == START_TRIED_IMPORT : is_related && !named)
            return text_format("`%s` did not finish before it", step_statement(&earlier->step));
    }
    return NULL;
}

/* The job catches an exception in a `try`, but not a crash. */
static bool would_end_job(const struct rehearsed_step *step)
{
    if (step->step.kind == START_TRIED_IMPORT)
        return step->outcome == REHEARSED_TO_DEATH;
    return has_failed(step);
}

static const struct rehearsed_step *find_proven_failure(const struct rehearsal_facts *facts,
                                                        const load_fault_vec *faults)
{
    vec_each (step, &facts->rehearsal.steps)
        if (would_end_job(step) && !find_excuse(facts, faults, step))
            return step;
    return NULL;
}

bool rehearsal_has_failed(const struct rehearsal_facts *facts)
{
    load_fault_vec faults = all_faults(facts->stack);
    return find_proven_failure(facts, &faults) != NULL;
}

/* Findings. */

static struct finding *find_missing_modules(const struct report *report)
{
    vec_each (finding, &report->findings)
        if ((*finding)->id == F_MODULE_MISSING)
            return *finding;
    return NULL;
}

static bool is_about_missing_module(const struct stack *stack, const struct rehearsed_step *step)
{
    const struct job_import *import = job_imports_find(&stack->imports, text_until(step->step.name, "."));
    return import && !import->path && import->certainty == IMPORT_CERTAIN;
}

/* The finding that the files gave for this failure, or NULL. */
static struct finding *find_cause(const struct report *report, const struct rehearsal_facts *facts,
                                  const load_fault_vec *faults, const struct rehearsed_step *step)
{
    if (is_about_missing_module(facts->stack, step) && text_equal(step->exception, "ModuleNotFoundError"))
        return find_missing_modules(report);

    const struct load_fault *named = find_named_fault(faults, step);
    if (named && fault_finding(report, named))
        return fault_finding(report, named);

    vec_each (fault, faults)
        if (is_likely_cause(&facts->rehearsal, step, fault) && fault_finding(report, fault))
            return fault_finding(report, fault);
    return NULL;
}

static struct finding *report_failure(struct scope scope, const struct rehearsal_facts *facts,
                                      const load_fault_vec *faults, const struct rehearsed_step *step)
{
    const char *statement = step_statement(&step->step);
    struct finding *finding = find_cause(scope.report, facts, faults, step);

    if (finding) {
        finding->summary = text_format("`%s` fails: %s", statement, finding->summary);
    } else {
        finding = report_add(scope, F_IMPORT_FAILED, "`%s` fails: %s", statement, failure_summary(step));
        offer_import_fix(finding, facts->stack, facts->python, step);
    }

    note_failure(finding, step);
    finding_mark(finding, FAILED_IN_REHEARSAL);
    finding->scope.confidence = facts->confidence;
    finding->scope.doubt = facts->doubt;
    return finding;
}

/* Whether every import of PACKAGE that was tried went well, and there was one. */
static bool imports_cleanly(const struct rehearsal *rehearsal, const char *package)
{
    bool was_imported = false;

    vec_each (step, &rehearsal->steps) {
        if (step->step.kind == START_SETTING || !failure_involves(step, package))
            continue;
        if (step->outcome != REHEARSED_WELL)
            return false;
        was_imported = true;
    }
    return was_imported;
}

static bool fails_a_step(const struct rehearsal *rehearsal, const struct load_fault *fault)
{
    vec_each (step, &rehearsal->steps)
        if (would_end_job(step) && is_named_by(step, fault))
            return true;
    return false;
}

static void acquit(struct report *report, const struct rehearsal *rehearsal, const struct load_fault *fault)
{
    const struct workload *workload = fault->workload;
    struct finding *finding = fault_finding(report, fault);
    if (!finding || finding_has(finding, FAILED_IN_REHEARSAL) || fails_a_step(rehearsal, fault))
        return;

    if (is_disproved(rehearsal, fault)) {
        report_remove(report, finding);
        return;
    }

    /* What a framework loads beyond its import is known, and what the manifest names is declared. */
    bool may_do_without = !workload->framework && !workload->is_named && fault_fails_import(fault);
    if (may_do_without && imports_cleanly(rehearsal, workload->name)) {
        finding_mark(finding, ONLY_SUSPECTED);
        finding->why_optional = text_format("the job's imports of %s work without it", workload->name);
    }
}

static void acquit_missing_modules(struct report *report, const struct rehearsal_facts *facts)
{
    struct finding *finding = find_missing_modules(report);

    vec_each (import, &facts->stack->imports.packages)
        if (import->certainty == IMPORT_CERTAIN && !import->path &&
            !imports_cleanly(&facts->rehearsal, import->package))
            return;

    if (finding)
        report_remove(report, finding);
}

/* One warning for all the imports whose failure proves nothing. */
static void report_unrehearsed(struct scope scope, const struct rehearsal_facts *facts,
                               const load_fault_vec *faults)
{
    enum { MAX_STEPS_SHOWN = 4 };
    struct finding *finding = NULL;

    vec_each (step, &facts->rehearsal.steps) {
        if (!would_end_job(step))
            continue;

        const char *statement = step_statement(&step->step);
        const char *excuse = find_excuse(facts, faults, step);
        if (!finding) {
            finding = report_add(scope, F_NOT_CHECKED, "`%s` was not checked: %s", statement, excuse);
            finding->requirement = REQUIRED_NEVER;
            finding_fix(finding, "none is needed if the job itself gets past this import");
            finding_note(finding, "in the rehearsal: %s", failure_summary(step));
        } else if (finding->evidence.count <= MAX_STEPS_SHOWN) {
            finding_note(finding, "nor was `%s`: %s", statement, excuse);
        }
    }
}

/* With the driver at hand, an import that gets no GPU is one that the job cannot make either. The host's
 * checks say whose fault that is. */
static bool is_incomplete(const struct rehearsal_facts *facts)
{
    vec_each (step, &facts->rehearsal.steps) {
        if (step->outcome == REHEARSED_NOT_REACHED)
            return true;
        if (would_end_job(step) && find_want_of_resources(step))
            return true;
        if (would_end_job(step) && facts->has_driver && failure_wants_gpu(step))
            return true;
    }
    return false;
}

static const struct rehearsed_step *find_unfinished(const struct rehearsal *rehearsal)
{
    vec_each (step, &rehearsal->steps)
        if (step->outcome == REHEARSED_UNFINISHED)
            return step;
    return NULL;
}

/* Slow is not broken: the first import from a cold network disk can take minutes. */
static void report_unfinished(struct scope scope, const struct rehearsal *rehearsal,
                              const struct rehearsed_step *step)
{
    struct finding *finding = check_cannot(scope, REQUIRED_IF_TEST_IS, "`%s` had not finished after %.0f s",
                                           step_statement(&step->step), rehearsal->seconds);

    note_failure(finding, step);
    finding_fix(finding, "if the import is only slow, raise `timeout` in the manifest");
}

void judge_rehearsal(struct report *report, const struct rehearsal_facts *facts)
{
    const struct rehearsal *rehearsal = &facts->rehearsal;
    struct scope scope = check_begin(report, CHECK_SMOKE_IMPORTS);
    load_fault_vec faults = all_faults(facts->stack);

    const struct rehearsed_step *failure = find_proven_failure(facts, &faults);
    if (failure && policy_is_error(report_failure(scope, facts, &faults, failure)))
        check_fail(scope);

    vec_each (fault, &faults)
        acquit(report, rehearsal, fault);
    acquit_missing_modules(report, facts);
    if (failure)
        return;

    const struct rehearsed_step *unfinished = find_unfinished(rehearsal);
    report_unrehearsed(scope, facts, &faults);
    if (unfinished)
        report_unfinished(scope, rehearsal, unfinished);
    else if (!is_incomplete(facts))
        check_pass(scope);
}
