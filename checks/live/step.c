#include "live/step.h"

#include <stdio.h>

/* The arena frees nothing, so all that a worker can make us keep is bounded. */
enum { MAX_REPLIES = 8192, TAIL_LINES = 12 };

static void take_ending(struct step *step, const struct wire_record *record)
{
    static const enum outcome outcomes[] = {
        [WIRE_SUCCEEDED] = OUTCOME_SUCCEEDED,
        [WIRE_CALL_FAILED] = OUTCOME_CALL_FAILED,
        [WIRE_CUDA_CALL_FAILED] = OUTCOME_CUDA_CALL_FAILED,
        [WIRE_WRONG_RESULT] = OUTCOME_WRONG_RESULT,
        [WIRE_UNSUPPORTED] = OUTCOME_UNCHECKED,
        [WIRE_CANNOT_LOAD] = OUTCOME_UNCHECKED,
    };
    step->outcome =
        (size_t)record->index < array_count(outcomes) ? outcomes[record->index] : OUTCOME_UNCHECKED;
    step->call = text_format("%s", record->name);
    step->detail = text_trim(record->text);
    step->status = record->value;
}

void step_take_reply(struct step *step, const struct wire_record *record, size_t size)
{
    if (!wire_is_valid(record, size) || record->kind < WIRE_CALLING || ++step->replies > MAX_REPLIES) {
        step->outcome = OUTCOME_UNCHECKED;
        step->detail = "the worker's replies are malformed, or too many";
    } else if (record->kind == WIRE_DONE) {
        take_ending(step, record);
    } else if (record->kind == WIRE_FACT) {
        vec_push(&step->facts, (struct fact){text_format("%s", record->name), text_format("%s", record->text),
                                             record->index, record->value});
    } else if (record->kind == WIRE_CALLING && !text_equal(step->call, record->name)) {
        step->call = text_format("%s", record->name);
    }
}

void step_take_line(struct step *step, const char *line)
{
    size_t known = step->nccl.connections.count;
    bool is_routine = nccl_log_take(&step->nccl, line);
    if (step->nccl.connections.count > known)
        strings_add_once(&step->transports, step->nccl.connections.items[known].transport);
    if (is_routine || !line[strspn(line, " \t\r")])
        return;
    bool is_full = step->output.count == TAIL_LINES;
    char *kept = is_full ? (char *)step->output.items[0] : arena_alloc(MAX_LINE_LENGTH);
    if (is_full)
        memmove(step->output.items, step->output.items + 1,
                --step->output.count * sizeof *step->output.items);
    snprintf(kept, MAX_LINE_LENGTH, "%s", line);
    vec_push(&step->output, kept);
}

bool step_succeeded(const struct step *step)
{
    return step && step->outcome == OUTCOME_SUCCEEDED;
}

bool step_failed(const struct step *step)
{
    return step && step->outcome >= OUTCOME_CALL_FAILED && step->outcome <= OUTCOME_TIMED_OUT;
}

static const struct fact *find_fact(const struct step *step, const char *name, int gpu)
{
    for (size_t i = 0; step && i < step->facts.count; i++)
        if (step->facts.items[i].gpu == gpu && text_equal(step->facts.items[i].name, name))
            return &step->facts.items[i];
    return NULL;
}

const char *step_text(const struct step *step, const char *name, int gpu)
{
    const struct fact *fact = find_fact(step, name, gpu);
    return fact ? fact->text : NULL;
}

int64_t step_number(const struct step *step, const char *name, int gpu, int64_t fallback)
{
    const struct fact *fact = find_fact(step, name, gpu);
    return fact ? fact->value : fallback;
}
