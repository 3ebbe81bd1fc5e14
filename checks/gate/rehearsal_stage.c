#include "gate/stages.h"

#include "base/clock.h"
#include "job/frameworks/frameworks.h"
#include "rules/rehearsal/rehearsal_rules.h"

#include <unistd.h>

/* The shares of the time that is left which a rehearsal may take. On a host, the live tests follow. */
static const double share_on_a_host = 0.5;
static const double share_in_an_image = 0.8;
/* For cleaning up after an interrupt. */
static const double grace_as_share_of_its_time = 0.1;

/* Importing it calls MPI_Init, which would use up the job's one connection to its launcher. */
static const char mpi_module[] = "mpi4py.MPI";

/* Of the imports that may not run, only those of packages can give a finding, and only if not caught. */
static bool is_worth_repeating(const struct job_imports *imports, const struct job_step *step)
{
    if (!step->guard.may_not_run || step->kind == STEP_SETTING)
        return true;
    return !step->guard.is_caught && job_imports_find(imports, text_until(step->name, "."));
}

/* Why WORKLOAD is imported whatever the job's code shows, or NULL. */
static const char *find_place(const struct workload *workload)
{
    if (workload->is_named)
        return "the manifest's `workload`";
    if (!workload->is_in_stack || !workload->framework)
        return NULL;
    return workload->import ? workload->import->place : "a place that cudagate cannot see";
}

static job_step_vec list_steps(const struct stack *stack)
{
    job_step_vec steps = {0};

    vec_each (step, &stack->imports.steps)
        if (is_worth_repeating(&stack->imports, step))
            vec_push(&steps, *step);

    vec_each (workload, &stack->workloads) {
        struct job_step step = {
            .kind = STEP_IMPORT, .name = (*workload)->name, .place = find_place(*workload)};
        if (!step.place || *step.name == '/')
            continue;

        struct top_module top = top_module_find(stack->python, text_until(step.name, "."));
        if (top.origin == ORIGIN_INSTALLED || ((*workload)->framework && top.location.path))
            vec_push(&steps, step);
    }
    return steps;
}

/* A framework or a common package is not the job's own, even in an editable install. */
static string_vec list_refused(const struct stack *stack)
{
    string_vec names = names_of_the_job(stack->python);
    string_vec refused = {0};

    vec_each (name, &names) {
        const struct job_import *import = job_imports_find(&stack->imports, *name);
        if (!framework_named(*name) && (!import || import->is_jobs_own))
            vec_push(&refused, *name);
    }
    vec_append(&refused, &stack->imports.own_modules);
    vec_push(&refused, mpi_module);
    return refused;
}

static struct rehearsal_plan make_plan(const struct gate *gate)
{
    const struct command *command = &gate->command;
    const struct account *account = account_find(&own_root, command->user);
    double share = gate->has_host ? share_on_a_host : share_in_an_image;
    double seconds = share * (gate->request.deadline - clock_now());

    return (struct rehearsal_plan){
        .command = command,
        .python = gate->stack.python,
        .steps = list_steps(&gate->stack),
        .refused = list_refused(&gate->stack),
        .account = account && account->id != geteuid() ? account : NULL,
        .deadline = clock_now() + seconds,
        .grace_seconds = grace_as_share_of_its_time * seconds,
        .waiting = gate->request.observer->waiting,
    };
}

/* If Python died in an import, repeats it without the others. */
static bool crash_needs_order(struct rehearsal_plan plan, const struct rehearsal *rehearsal)
{
    plan.steps = (job_step_vec){0};

    vec_each (step, &rehearsal->steps) {
        if (step->step.kind == STEP_SETTING || step->state == REHEARSED_TO_DEATH)
            vec_push(&plan.steps, step->step);
        if (step->state == REHEARSED_TO_DEATH) {
            struct rehearsal alone = rehearsal_run(&plan);
            return !alone.why_not_started && alone.steps.items[alone.steps.count - 1].state == REHEARSED_WELL;
        }
    }
    return false;
}

static void rehearse(struct gate *gate)
{
    struct report *report = gate->report;
    double started = clock_now();
    struct rehearsal_plan plan = make_plan(gate);
    struct rehearsal_facts facts = {
        .stack = &gate->stack,
        .command = &gate->command,
        .rehearsal = rehearsal_run(&plan),
        .has_driver = gate->has_host && gate->stack.driver.loaded.kind == DRIVER_REAL,
    };
    facts.crash_needs_order = crash_needs_order(plan, &facts.rehearsal);
    report->checks[CHECK_SMOKE_IMPORTS].seconds = clock_now() - started;

    if (facts.rehearsal.why_not_started)
        check_skip(report, CHECK_SMOKE_IMPORTS, facts.rehearsal.why_not_started);
    else
        judge_rehearsal(report, &facts);
}

/* Why no rehearsal is wanted, or NULL. */
static const char *find_reason_to_skip(const struct gate *gate)
{
    enum smoke setting = gate->request.spec->smoke_imports;

    if (setting == SMOKE_OFF)
        return "the manifest turns it off";
    if (setting != SMOKE_REQUIRED)
        return "it runs only with --rehearse";
    if (report_is_blocked_by(gate->report, EXIT_NO_DRIVER))
        return "an earlier check failed";
    return NULL;
}

/* Why the job cannot be rehearsed, or NULL. */
static const char *find_obstacle(const struct command *command, const struct stack *stack)
{
    if (!stack->python)
        return "the job has no Python";
    if (command->user && !account_find(&own_root, command->user))
        return "the job's user is not known before it starts";
    if (stack->imports.runs_own_code_at_start)
        return "Python would run the job's own sitecustomize or usercustomize module";
    return NULL;
}

void run_rehearsal_stage(struct gate *gate)
{
    const char *reason = find_reason_to_skip(gate);
    if (!reason && gate->request.is_other_image) {
        struct finding *finding =
            check_cannot(check_begin(gate->report, CHECK_SMOKE_IMPORTS), REQUIRED_IF_TEST_IS,
                         "nothing is run under --root or --archive");
        finding_fix(finding, "rehearse in the image's build, and give --set smoke.imports=auto here");
        return;
    }

    reason = text_or(reason, find_obstacle(&gate->command, &gate->stack));
    if (reason)
        check_skip(gate->report, CHECK_SMOKE_IMPORTS, reason);
    else
        rehearse(gate);
}
