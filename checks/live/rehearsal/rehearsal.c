#include "live/rehearsal/rehearsal.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "rehearsal_program: .incbin \"checks/live/rehearsal/rehearsal.py\"\n"
        ".byte 0\n"
        ".popsection");
extern const char rehearsal_program[] __attribute__((visibility("hidden")));

enum {
    REPLY_MARK = '\x1e', /* starts each line that rehearsal.py itself writes */
    MAX_LINE_LENGTH = 1024,
    MAX_OUTPUT_LINES = 64,
    MAX_REPLIES = 65536,
    MAX_LINES_OF_A_KIND = 64,
};

static const double seconds_to_end = 1;
static const double progress_interval = 0.25;

struct listener {
    const struct rehearsal_plan *plan;
    struct rehearsal rehearsal;
    const struct mask *mask;
    const char *scratch;
    bool is_ready;
    size_t steps_begun;
    size_t replies;

    char line[MAX_LINE_LENGTH];
    size_t line_length;

    /* The last lines of output, in a ring, so that a flood of them takes no memory. */
    char output[MAX_OUTPUT_LINES][MAX_LINE_LENGTH];
    size_t output_count;
};

static void instruct(struct buffer *instructions, const char *text)
{
    buffer_append(instructions, text, strlen(text) + 1);
}

static struct buffer instructions_for(const struct rehearsal_plan *plan)
{
    const char *directory = text_or(plan->python->sys_path.first_directory, "/nonexistent");
    struct buffer instructions = {0};

    instruct(&instructions, text_format("directory %s", directory));
    vec_each (name, &plan->refused)
        instruct(&instructions, text_format("refuse %s", *name));

    vec_each (step, &plan->steps) {
        if (step->kind == STEP_SETTING)
            instruct(&instructions, text_format("set %s=%s", step->name, step->value));
        else
            instruct(&instructions, text_format("import %s %s", step->name, text_join(&step->members, ", ")));
    }
    return instructions;
}

static string_vec command_line(const struct python *python)
{
    string_vec words = {0};

    vec_push(&words, python->path);
    for (const char *flag = python->flags; *flag; flag++)
        if (strchr("EIOPSs", *flag))
            vec_push(&words, text_format("-%c", *flag));
    vec_push(&words, "-Bc");
    vec_push(&words, rehearsal_program);
    return words;
}

static string_vec take_output(struct listener *listener)
{
    size_t count = listener->output_count;
    string_vec lines = {0};

    for (size_t i = count - MIN(count, MAX_OUTPUT_LINES); i < count; i++)
        vec_push(&lines, text_trim(mask_apply(listener->mask, listener->output[i % MAX_OUTPUT_LINES])));
    listener->output_count = 0;
    return lines;
}

/* The step that is running, or NULL. */
static struct rehearsed_step *current_step(const struct listener *listener)
{
    if (!listener->steps_begun)
        return NULL;

    struct rehearsed_step *step = &listener->rehearsal.steps.items[listener->steps_begun - 1];
    if (step->state != REHEARSED_UNFINISHED)
        return NULL;
    return step;
}

static void add_line(string_vec *lines, const char *text)
{
    if (*text && lines->count < MAX_LINES_OF_A_KIND)
        strings_add_once(lines, text);
}

static void take_step_reply(struct listener *listener, struct rehearsed_step *step, const char *kind,
                            const char *text)
{
    if (text_equal(kind, "raised")) {
        step->exception = text;
    } else if (text_equal(kind, "message")) {
        step->raised_in_cache |= strstr(text, listener->scratch) != NULL;
        add_line(&step->message, mask_apply(listener->mask, text));
    } else if (text_equal(kind, "package")) {
        add_line(&step->packages, text);
    } else if (text_equal(kind, "place")) {
        step->raised_at = text;
    } else if (text_equal(kind, "source")) {
        step->source = text;
    } else if (text_equal(kind, "missing")) {
        step->missing = text;
    } else if (text_equal(kind, "refused")) {
        step->refused = text;
    } else if (text_equal(kind, "end") && step->exception) {
        step->state = REHEARSED_WITH_EXCEPTION;
        step->output = take_output(listener);
    } else if (text_equal(kind, "end")) {
        step->state = REHEARSED_WELL;
    }
}

static void take_reply(struct listener *listener, const char *reply)
{
    struct rehearsal *rehearsal = &listener->rehearsal;
    struct rehearsed_step *step = current_step(listener);
    const char *kind = text_until(reply, " ");
    const char *text = text_trim(reply + strlen(kind));

    if (step) {
        take_step_reply(listener, step, kind, text);
    } else if (text_equal(kind, "ready")) {
        listener->is_ready = true;
    } else if (text_equal(kind, "begin") && listener->steps_begun < rehearsal->steps.count) {
        rehearsal->steps.items[listener->steps_begun++].state = REHEARSED_UNFINISHED;
        listener->output_count = 0;
    } else if (text_equal(kind, "mapped")) {
        const struct binary *binary = image_binary(listener->plan->command->image, text);
        if (binary)
            vec_push(&rehearsal->mapped, binary);
    }
}

static void end_line(struct listener *listener)
{
    size_t length = listener->line_length;
    listener->line[length] = '\0';
    listener->line_length = 0;

    if (listener->line[0] == REPLY_MARK && listener->replies++ < MAX_REPLIES)
        take_reply(listener, listener->line + 1);
    else if (length)
        memcpy(listener->output[listener->output_count++ % MAX_OUTPUT_LINES], listener->line, length + 1);
}

/* Returns false at the end of the output. */
static bool read_some(struct listener *listener, int fd)
{
    char bytes[16 * MAX_LINE_LENGTH];
    ssize_t count = read(fd, bytes, sizeof bytes);

    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] == '\n')
            end_line(listener);
        else if (listener->line_length < MAX_LINE_LENGTH - 1)
            listener->line[listener->line_length++] = bytes[i];
    }
    return count > 0 || (count < 0 && errno == EINTR);
}

/* Returns false if the deadline came first. */
static bool listen_until_end(struct listener *listener, int fd, double started)
{
    const struct rehearsal_plan *plan = listener->plan;

    while (clock_now() < plan->deadline) {
        struct pollfd output = {.fd = fd, .events = POLLIN};
        double until = MIN(plan->deadline, clock_now() + progress_interval);
        if (poll(&output, 1, clock_milliseconds_until(until)) > 0 && !read_some(listener, fd))
            return true;

        plan->waiting("rehearsing the job's imports", clock_now() - started);
    }
    return false;
}

static const char *explain_no_start(struct listener *listener, bool has_ended)
{
    const char *python = listener->plan->python->path;
    string_vec output = take_output(listener);

    if (!has_ended)
        return text_format("%s had not started by the deadline", python);
    if (!output.count)
        return text_format("%s ended before the first import", python);
    return text_format("%s ended before the first import: %s", python, output.items[output.count - 1]);
}

struct rehearsal rehearsal_run(const struct rehearsal_plan *plan)
{
    double started = clock_now();
    struct listener *listener = arena_new(struct listener);
    listener->plan = plan;
    listener->mask = mask_of(plan);
    vec_each (step, &plan->steps)
        vec_push(&listener->rehearsal.steps, (struct rehearsed_step){.step = *step});

    struct keeper keeper = {
        .plan = plan, .words = command_line(plan->python), .input = instructions_for(plan)};
    struct error error;
    if (!keeper_start(&keeper, &error))
        return (struct rehearsal){.why_not_started = error.message};

    listener->scratch = keeper.scratch;
    bool has_ended = listen_until_end(listener, keeper.output, started);
    struct program_end end = keeper_finish(&keeper, clock_now() + plan->grace_seconds + seconds_to_end);
    end_line(listener);

    struct rehearsed_step *last = current_step(listener);
    if (last)
        last->output = take_output(listener);
    if (last && has_ended) {
        last->state = REHEARSED_TO_DEATH;
        last->end = end;
    }

    if (!listener->is_ready)
        listener->rehearsal.why_not_started = explain_no_start(listener, has_ended);
    listener->rehearsal.seconds = clock_now() - started;
    return listener->rehearsal;
}
