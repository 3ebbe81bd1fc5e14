#include "live/step.h"

#include <stdio.h>

/* The arena frees nothing, so all that a worker can make us keep is bounded. */
enum { MAX_REPLIES = 8192, TAIL_LINES = 12, MAX_CONNECTIONS = 4096, MAX_PLUGIN_LINES = 4 };

/* P2P of "P2P/CUMEM/read", and NET/IB of "NET/IB/0/GDRDMA". */
static const char *transport_name(const char *path)
{
    if (text_starts_with(path, "NET/"))
        return text_format("NET/%s", text_until(path + strlen("NET/"), "/"));
    return text_until(path, "/ ");
}

/* MESSAGE is like "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA". */
static void take_connection(struct step *step, const char *message, const char *path)
{
    struct nccl_connection connection = {
        .sender = text_to_int(text_until(text_after(message, " : "), "[ "), -1),
        .receiver = text_to_int(text_until(text_after(message, " -> "), "[ "), -1),
        .transport = transport_name(path),
        .uses_gpudirect = strstr(path, "/GDRDMA") != NULL,
    };
    vec_push(&step->connections, connection);
}

/* Returns false if LINE is not one of NCCL's routine lines. */
static bool take_nccl_line(struct step *step, const char *line)
{
    const char *message = text_after(line, "NCCL INFO ");
    if (!message)
        return text_starts_with(line, "NCCL version ");

    const char *path = text_after(text_after(message, " -> "), " via ");
    if (path && step->connections.count < MAX_CONNECTIONS)
        take_connection(step, message, path);

    if (text_starts_with(message, "NET/Plugin") && step->plugin_lines.count < MAX_PLUGIN_LINES)
        vec_push(&step->plugin_lines, text_trim(message));
    return true;
}

static bool is_sound_reply(const struct wire_record *record, size_t size)
{
    if (!wire_is_valid(record, size))
        return false;
    if (record->kind == WIRE_DONE)
        return record->index >= OUTCOME_SUCCEEDED && record->index <= OUTCOME_UNCHECKED;
    return record->kind == WIRE_CALLING || record->kind == WIRE_RETURNED || record->kind == WIRE_FACT;
}

static void take_ending(struct step *step, const struct wire_record *record)
{
    step->outcome = (enum outcome)record->index;
    step->call = text_format("%s", record->name);
    step->detail = text_trim(record->text);
    step->status = record->value;
}

static void take_fact(struct step *step, const struct wire_record *record)
{
    struct fact fact = {
        .name = text_format("%s", record->name),
        .text = text_format("%s", record->text),
        .gpu = record->index,
        .value = record->value,
    };
    vec_push(&step->facts, fact);
}

void step_take_reply(struct step *step, const struct wire_record *record, size_t size)
{
    step->replies++;
    if (!is_sound_reply(record, size) || step->replies > MAX_REPLIES) {
        step->outcome = OUTCOME_UNCHECKED;
        step->detail = "the worker's replies are malformed, or too many";
        return;
    }

    if (record->kind == WIRE_DONE)
        take_ending(step, record);
    else if (record->kind == WIRE_FACT)
        take_fact(step, record);
    else if (record->kind == WIRE_CALLING && !text_equal(step->call, record->name))
        step->call = text_format("%s", record->name);
    else if (record->kind == WIRE_RETURNED && step_is_loading(step))
        step->seconds_loading += record->index / 1e6;
}

/* Once the tail is full, its oldest line gives up its memory to the new one. */
static char *room_for_a_line(string_vec *tail)
{
    if (tail->count < TAIL_LINES)
        return arena_alloc(MAX_LINE_LENGTH);

    char *oldest = (char *)tail->items[0];
    tail->count--;
    memmove(tail->items, tail->items + 1, tail->count * sizeof *tail->items);
    return oldest;
}

void step_take_line(struct step *step, const char *line)
{
    bool is_routine = take_nccl_line(step, line);
    bool is_blank = text_consists_of(line, " \t\r");
    if (is_routine || is_blank)
        return;

    char *kept = room_for_a_line(&step->output);
    (void)snprintf(kept, MAX_LINE_LENGTH, "%s", line);
    vec_push(&step->output, kept);
}

bool step_is_loading(const struct step *step)
{
    return text_equal(step->call, WIRE_LOADING_CALL);
}

double step_seconds(const struct step *step)
{
    return step->ended - step->started;
}

bool step_succeeded(const struct step *step)
{
    return step && step->outcome == OUTCOME_SUCCEEDED;
}

bool step_failed(const struct step *step)
{
    return step && step->outcome != OUTCOME_PENDING && step->outcome != OUTCOME_SUCCEEDED &&
           step->outcome != OUTCOME_UNCHECKED && step->outcome != OUTCOME_NOT_RUN;
}

const struct fact *step_fact(const struct step *step, const char *name, int gpu)
{
    if (!step)
        return NULL;

    vec_each (fact, &step->facts)
        if (fact->gpu == gpu && text_equal(fact->name, name))
            return fact;
    return NULL;
}

const char *step_text(const struct step *step, const char *name, int gpu)
{
    const struct fact *fact = step_fact(step, name, gpu);
    return fact ? fact->text : NULL;
}

int64_t step_number(const struct step *step, const char *name, int gpu, int64_t fallback)
{
    const struct fact *fact = step_fact(step, name, gpu);
    return fact ? fact->value : fallback;
}
