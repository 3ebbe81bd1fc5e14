#include "rules/image/image_rules.h"

#include <errno.h>

void judge_command(struct report *report, const struct command *command)
{
    if (!command->words.count) {
        check_skip(report, CHECK_COMMAND, "no command was given");
        return;
    }

    struct scope scope = check_begin(report, CHECK_COMMAND);
    if (command->unknown_program)
        report_add(scope, F_COMMAND_UNCLEAR, "cannot tell what the job will load: %s",
                   doubt_text(command->unknown_program));
    if (!command->exec_error)
        return;

    enum finding_id id = F_COMMAND_NOT_EXECUTABLE;
    if (command->exec_error == ENOENT)
        id = F_COMMAND_NOT_FOUND;
    report_add(scope, id, "cannot start `%s`: %s", command_name_shown(command->words.items[0]),
               command->why_not_executable);
}

static bool exceeds(const struct demand *demand, size_t visible_gpus)
{
    bool is_counted = demand->kind == DEMAND_GPUS || demand->kind == DEMAND_PROCESSES;
    return is_counted && (size_t)demand->count > visible_gpus;
}

void judge_command_gpus(struct report *report, const struct command *command, size_t visible_gpus)
{
    const struct demand *demand = &command->demand;

    /* A node with no GPU has a finding of its own. */
    if (!visible_gpus || !exceeds(demand, visible_gpus))
        return;

    struct scope scope = check_begin(report, CHECK_GPUS);
    struct finding *finding;
    if (demand->kind == DEMAND_GPUS) {
        if (demand->is_upper_bound)
            scope = scope_with_doubt(scope, DOUBT_OF_USE, "the job's tasks may take fewer");
        if (!command_sees_known_gpus(command))
            scope =
                scope_with_doubt(scope, DOUBT_OF_CONDITIONS, "the start command may show the job other GPUs");
        finding = report_add(scope, F_COMMAND_NEEDS_MORE_GPUS,
                             "the command needs %d GPUs, and the job sees %zu", demand->count, visible_gpus);
    } else {
        finding = report_add(scope, F_COMMAND_SHARES_GPUS,
                             "the command starts %d processes on this node, and the job sees %zu GPU(s)",
                             demand->count, visible_gpus);
    }

    finding_note(finding, "asked for by `%s`", demand->source);
    if (command->place)
        finding_note(finding, "started at %s", command->place);
    const char *hidden_at = command_place_of(command, "CUDA_VISIBLE_DEVICES");
    if (hidden_at)
        finding_note(finding, "CUDA_VISIBLE_DEVICES is set at %s", hidden_at);
    finding_fix(finding, "give the job %d GPUs, or ask for at most %zu in the command", demand->count,
                visible_gpus);
}

static bool is_about_files(const struct finding *finding)
{
    enum check check = finding->scope.check;
    return check == CHECK_LIBRARIES || check == CHECK_VERSIONS || check == CHECK_DRIVER;
}

void note_script_variables(struct report *report, const struct command *command)
{
    static const char *const variables[] = {"LD_LIBRARY_PATH", "LD_PRELOAD"};

    array_each (variable, variables) {
        const char *place = command_place_of(command, *variable);
        if (!place)
            continue;

        const char *action = environment_get(&command->environment, *variable) ? "set" : "unset";
        vec_each (finding, &report->findings)
            if (is_about_files(*finding) && (*finding)->id != F_NOT_CHECKED)
                finding_note(*finding, "%s is %s at %s", *variable, action, place);
    }
}

/* It is Python's GPU packages that ask for the user's name, and keep caches in its home. */
static bool runs_a_python_framework(const struct stack *stack)
{
    vec_each (workload, &stack->workloads)
        if ((*workload)->is_in_stack && (*workload)->framework)
            return true;
    return false;
}

void judge_user(struct report *report, const struct stack *stack, const struct job_user *user)
{
    if (!user->is_known || !runs_a_python_framework(stack))
        return;

    if (!user->has_name && user->id != 0)
        report_add(check_begin(report, CHECK_COMMAND), F_USER_NAMELESS,
                   "the job runs as user %u, which has no entry in /etc/passwd, and USER is not set",
                   user->id);
    if (!user->can_write_cache)
        report_add(check_begin(report, CHECK_COMMAND), F_HOME_UNWRITABLE,
                   "the job's user can write neither its home, %s, nor any cache that a variable names",
                   user->home);
}
