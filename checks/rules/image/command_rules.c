#include "rules/image/command_rules.h"

#include <errno.h>

void judge_command(struct report *report, const struct command *command)
{
    if (!command->words.count) {
        check_skip(report, CHECK_COMMAND, "no command was given");
        return;
    }

    struct scope scope = check_begin(report, CHECK_COMMAND);
    if (!command->exec_error)
        return;

    enum finding_id id = F_COMMAND_NOT_EXECUTABLE;
    if (command->exec_error == ENOENT)
        id = F_COMMAND_NOT_FOUND;
    report_add(scope, id, "cannot start `%s`: %s", command_name_shown(command->words.items[0]),
               command->why_not_executable);
}

void judge_command_clarity(struct report *report, const command_vec *sides)
{
    vec_each (side, sides) {
        if (side->confidence != CONFIDENCE_UNCLEAR)
            continue;

        struct finding *finding = report_add(check_begin(report, CHECK_COMMAND), F_COMMAND_UNCLEAR,
                                             "cannot tell what the job will load: %s", side->doubt);
        finding_fix(finding, "put the gate last: end the script with `exec cudagate -- \"$@\"`, or put "
                             "`cudagate --` in front of the job's own command");
        return;
    }
}

static bool exceeds(const struct demand *demand, size_t visible_gpus)
{
    bool is_counted = demand->kind == DEMAND_GPUS || demand->kind == DEMAND_PROCESSES;
    return is_counted && (size_t)demand->count > visible_gpus;
}

void judge_command_gpus(struct report *report, const command_vec *sides, size_t visible_gpus)
{
    const struct command *greedy = NULL;
    bool needs_more_on_every_side = true;
    vec_each (side, sides) {
        bool is_over = exceeds(&side->demand, visible_gpus);
        if (is_over && !greedy)
            greedy = side;
        if (!is_over || side->demand.kind != DEMAND_GPUS || side->demand.is_upper_bound)
            needs_more_on_every_side = false;
    }
    /* A node with no GPU has a finding of its own. */
    if (!greedy || !visible_gpus)
        return;

    const struct demand *demand = &greedy->demand;
    struct scope scope = check_begin(report, CHECK_GPUS);
    struct finding *finding;
    if (demand->kind == DEMAND_GPUS) {
        if (!needs_more_on_every_side || !command_sees_known_gpus(greedy))
            scope = scope_with(scope, ONLY_SUSPECTED);
        finding = report_add(scope, F_COMMAND_NEEDS_MORE_GPUS,
                             "the command needs %d GPUs, and the job sees %zu", demand->count, visible_gpus);
    } else {
        finding = report_add(scope, F_COMMAND_SHARES_GPUS,
                             "the command starts %d processes on this node, and the job sees %zu GPU(s)",
                             demand->count, visible_gpus);
    }

    finding_note(finding, "asked for by `%s`", demand->source);
    if (greedy->place)
        finding_note(finding, "started at %s", greedy->place);
    const char *hidden_at = command_place_of(greedy, "CUDA_VISIBLE_DEVICES");
    if (hidden_at)
        finding_note(finding, "CUDA_VISIBLE_DEVICES is set at %s", hidden_at);
    finding_fix(finding, "give the job %d GPUs, or ask for at most %zu in the command", demand->count,
                visible_gpus);
}
