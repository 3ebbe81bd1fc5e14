#include "rules/rehearsal/rehearsal_rules.h"

#include "rules/doubts.h"
#include "rules/policy.h"

#include <signal.h>

static bool is_absent(const struct rehearsed_step *step)
{
    return text_equal(step->missing, text_until(step->step.name, "."));
}

/* Whether the job would meet a failure too. These return why it may not, or NULL. */

static const char *find_want_of_resources(const struct rehearsed_step *step)
{
    if (step->end.signal == SIGKILL)
        return "it was killed, perhaps for want of memory";
    if (failure_line(step, IMPORT_ERROR_RESOURCES))
        return "it ran out of memory or of processes";
    return NULL;
}

static bool loader_misses_driver(const struct stack *stack, const struct rehearsed_step *step)
{
    string_vec words = text_words(failure_line(step, IMPORT_ERROR_LOADER), " :");
    vec_each (word, &words)
        if (library_comes_from_host(*word))
            return true;
    if (text_starts_with(step->exception, "ImportError") || step->missing)
        return false;

    /* A package may swallow the failure of a module that links the driver, and then miss its contents. */
    vec_each (workload, &stack->workloads)
        if (failure_involves(step, (*workload)->name) && !(*workload)->framework &&
            objects_await_host(&(*workload)->objects))
            return true;
    return false;
}

static bool cuda_misses_driver(const struct rehearsed_step *step)
{
    bool tests_for_gpu = text_after(step->source, "cuda.is_available(") && !step->missing;
    return tests_for_gpu || failure_line(step, IMPORT_ERROR_NO_DRIVER);
}

static const char *find_difference(const struct rehearsal_facts *facts, const struct rehearsed_step *step)
{
    const char *path_change = facts->stack->imports.trait_places[TRAIT_CHANGES_SYS_PATH];
    const char *preparation = facts->stack->imports.trait_places[TRAIT_PREPARES];
    bool has_launcher = facts->command->python_launches.kind != PYTHON_CODE_UNKNOWN;
    bool lacks_variable =
        text_equal(step->exception, "KeyError") || failure_mentions(step, "environment variable");

    if (step->refused)
        return text_format("it imports %s, which a rehearsal does not run", step->refused);
    if (cuda_misses_driver(step) || (!facts->has_driver && loader_misses_driver(facts->stack, step)))
        return "it needs the host's driver or a GPU";
    if (path_change && is_absent(step) && !step->step.guard.may_not_run &&
        !find_absent_requirement(facts->stack, step).owner)
        return text_format("it is not installed, but %s changes sys.path", path_change);
    if (step->raised_in_cache)
        return "it uses a cache, and those of a rehearsal start empty";
    if (strings_contain(&step->packages, "argparse") || text_after(step->source, "sys.argv") ||
        failure_mentions(step, "'__main__'"))
        return "it reads the job's arguments, or its script";
    if (preparation && (lacks_variable || text_equal(step->exception, "FileNotFoundError")))
        return text_format("it may need what %s prepares", preparation);
    if (lacks_variable && has_launcher)
        return "it may need the variables that the launcher sets";
    if (lacks_variable && facts->command->computed_variables.count)
        return "it may need a variable whose value the job computes";
    return find_want_of_resources(step);
}

/* What a failure weighs. */

enum weight { WEIGHT_NONE, WEIGHT_NOT_CHECKED, WEIGHT_WARNING, WEIGHT_ERROR };

static bool has_broken_compiled_code(const struct report *report, const struct rehearsal_facts *facts,
                                     const struct rehearsed_step *step)
{
    return step->end.signal || failure_line(step, IMPORT_ERROR_LOADER) ||
           failure_line(step, IMPORT_ERROR_NUMPY_ABI) || find_modelled_cause(report, facts, step);
}

static enum weight weigh(const struct report *report, const struct rehearsal_facts *facts,
                         const struct rehearsed_step *step)
{
    struct guard guard = step->step.guard;
    bool is_raised = step->state == REHEARSED_WITH_EXCEPTION && !guard.is_caught;

    if (!is_raised && step->state != REHEARSED_TO_DEATH)
        return WEIGHT_NONE;
    if (find_difference(facts, step))
        return WEIGHT_NOT_CHECKED;
    if (!guard.may_not_run || find_absent_requirement(facts->stack, step).owner)
        return WEIGHT_ERROR;
    if (is_absent(step))
        return WEIGHT_NONE;
    return has_broken_compiled_code(report, facts, step) ? WEIGHT_ERROR : WEIGHT_WARNING;
}

/* Findings. There is one for each weight, about its first failure. */

typedef VEC(const struct rehearsed_step *) failure_vec;

/* The first failure of each message. */
static failure_vec failures_of_weight(const struct report *report, const struct rehearsal_facts *facts,
                                      enum weight weight)
{
    failure_vec failures = {0};
    string_vec summaries = {0};

    vec_each (step, &facts->rehearsal.steps) {
        if (weigh(report, facts, step) != weight || strings_contain(&summaries, failure_summary(step)))
            continue;
        vec_push(&failures, step);
        vec_push(&summaries, failure_summary(step));
    }
    return failures;
}

static void note_others(struct finding *finding, const failure_vec *failures)
{
    string_vec others = {0};
    for (size_t i = 1; i < failures->count; i++) {
        const struct rehearsed_step *step = failures->items[i];
        vec_push(&others, text_format("`%s`, at %s: %s", step_statement(step), step->step.place,
                                      failure_summary(step)));
    }
    finding_note_some(finding, "also ", &others);
}

static struct finding *report_failure(struct scope scope, const struct rehearsal_facts *facts,
                                      const struct rehearsed_step *step)
{
    struct finding *finding = find_modelled_cause(scope.report, facts, step);

    if (finding) {
        finding->summary = text_format("`%s` fails: %s", step_statement(step), finding->summary);
        finding->scope.standing = scope.standing;
    } else {
        finding = report_add(scope, is_absent(step) ? F_MODULE_MISSING : F_IMPORT_FAILED, "`%s` fails: %s",
                             step_statement(step), failure_summary(step));
        offer_import_fix(finding, facts, step);
    }

    note_failure(finding, step);
    return finding;
}

/* Returns whether the rehearsal has failed. */
static bool report_errors(struct scope scope, const struct rehearsal_facts *facts)
{
    failure_vec failures = failures_of_weight(scope.report, facts, WEIGHT_ERROR);
    if (!failures.count)
        return false;

    const struct rehearsed_step *first = failures.items[0];
    scope = scope_with_standing(scope_of_stack(scope, facts->stack), STANDING_PROVEN);
    const struct workload *workload = stack_workload_named(facts->stack, text_until(first->step.name, "."));
    if (workload)
        scope = scope_with_doubts(scope, &workload->doubts);

    struct finding *finding = report_failure(scope, facts, first);
    if (is_absent(first))
        finding_note(finding, "sys.path of %s: %s", facts->stack->python->path,
                     text_join(&facts->stack->python->search_path, ":"));
    note_others(finding, &failures);

    if (policy_is_error(finding))
        scope.report->checks[scope.check].has_failed = true;
    return !policy_ruling(finding).excuse;
}

static void report_warnings(struct scope scope, const struct rehearsal_facts *facts)
{
    failure_vec failures = failures_of_weight(scope.report, facts, WEIGHT_WARNING);
    if (!failures.count)
        return;

    scope =
        scope_with_doubt(scope, DOUBT_OF_USE, "the import is in a function or a branch, which may not run");
    note_others(report_failure(scope, facts, failures.items[0]), &failures);
}

static bool is_of_a_package(const struct stack *stack, const struct rehearsed_step *step)
{
    bool is_imported = job_imports_find(&stack->imports, text_until(step->step.name, "."));
    return stack_workload_named(stack, step->step.name) || (is_imported && !is_absent(step));
}

static bool has_checked_a_package(const struct report *report, const struct rehearsal_facts *facts)
{
    vec_each (step, &facts->rehearsal.steps)
        if (is_of_a_package(facts->stack, step) && weigh(report, facts, step) != WEIGHT_NOT_CHECKED)
            return true;
    return false;
}

static void report_unchecked(struct scope scope, const struct rehearsal_facts *facts)
{
    failure_vec failures = failures_of_weight(scope.report, facts, WEIGHT_NOT_CHECKED);
    if (!failures.count)
        return;

    const struct rehearsed_step *first = failures.items[0];
    const char *lead = has_checked_a_package(scope.report, facts) ? "" : "the rehearsal proved nothing: ";
    struct finding *finding = report_add(scope, F_NOT_CHECKED, "%s`%s` was not checked: %s", lead,
                                         step_statement(first), find_difference(facts, first));
    finding->requirement = REQUIRED_NEVER;
    finding_fix(finding, "none is needed if the job itself gets past this import");
    finding_note(finding, "in the rehearsal: %s", failure_summary(first));
    note_others(finding, &failures);
}

static void report_unread(struct scope scope, const struct rehearsal_facts *facts)
{
    const struct job_imports *imports = &facts->stack->imports;
    string_vec unread = imports->unread;
    if (!imports->entry_is_absent && imports->why_unread && facts->command->words.count)
        vec_push(&unread, imports->why_unread);
    if (!unread.count)
        return;

    struct finding *finding =
        report_add(scope, F_NOT_CHECKED, "some of the job's imports were not rehearsed: %s", unread.items[0]);
    finding->requirement = REQUIRED_NEVER;
    finding_fix(finding, "name the packages that this code needs under `workload:`");
}

/* Returns whether the rehearsal has failed. */
static bool report_absent_entry(struct scope scope, const struct rehearsal_facts *facts)
{
    const char *script = facts->command->indirect_through;
    if (!facts->stack->imports.entry_is_absent)
        return false;

    scope = scope_of_stack(scope, facts->stack);
    if (script)
        scope = scope_with_doubt(scope, DOUBT_OF_CONDITIONS, text_format("%s may fetch it first", script));

    struct finding *finding = report_add(scope, F_MODULE_MISSING, "%s", facts->stack->imports.why_unread);
    finding_fix(finding, "correct the command, or copy the job's code into the image");
    return !policy_ruling(finding).excuse;
}

/* Whether it ran to its end, and showed something. */

/* Why the rehearsal says nothing of STEP, where it should have; or NULL. With the driver at hand, an import
 * that gets no GPU is one that the job cannot make either. The host's checks say whose fault that is. */
static const char *find_shortfall(const struct rehearsal_facts *facts, const struct rehearsed_step *step)
{
    if (step->state == REHEARSED_NOT_REACHED)
        return "Python ended before it";
    if (step->step.guard.is_caught && step->state != REHEARSED_TO_DEATH)
        return NULL;
    if (facts->has_driver && !step->step.guard.may_not_run && cuda_misses_driver(step))
        return "it gets no GPU from the host's driver";
    return find_want_of_resources(step);
}

static void conclude(struct scope scope, const struct rehearsal_facts *facts)
{
    bool has_tried_something = false;

    vec_each (step, &facts->rehearsal.steps) {
        /* Slow is not broken: the first import from a cold network disk can take minutes. */
        if (step->state == REHEARSED_UNFINISHED) {
            struct finding *finding =
                check_cannot(scope, REQUIRED_IF_TEST_IS, "`%s` had not finished after %.0f s",
                             step_statement(step), facts->rehearsal.seconds);
            note_failure(finding, step);
            finding_fix(finding, "if the import is only slow, raise --timeout");
            return;
        }

        const char *shortfall = find_shortfall(facts, step);
        if (shortfall) {
            check_skip(scope.report, scope.check, text_format("`%s`: %s", step_statement(step), shortfall));
            return;
        }
        has_tried_something |= is_of_a_package(facts->stack, step);
    }

    if (has_tried_something)
        check_pass(scope);
    else
        check_skip(scope.report, scope.check, "the job shows no installed package to import");
}

void judge_rehearsal(struct report *report, const struct rehearsal_facts *facts)
{
    struct scope scope = check_begin(report, CHECK_SMOKE_IMPORTS);
    bool has_failed = report_absent_entry(scope, facts) || report_errors(scope, facts);

    if (!has_failed) {
        report_warnings(scope, facts);
        report_unchecked(scope, facts);
        report_unread(scope, facts);
        conclude(scope, facts);
    }
    clear_modelled_faults(report, facts);
}
