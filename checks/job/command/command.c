#include "job/command/command.h"

#include "base/trace.h"
#include "job/command/programs/programs.h"

static string_vec words_shown(string_vec words)
{
    string_vec shown = {0};
    vec_each (word, &words)
        vec_push(&shown, value_shown(*word));
    return shown;
}

/* Of a search path that is partly unknown, the entries that are not. */
static const char *known_entries(const char *search_path)
{
    string_vec entries = text_words(search_path, ":");
    string_vec known = {0};

    vec_each (entry, &entries)
        if (is_known(*entry))
            vec_push(&known, *entry);
    return known.count ? text_join(&known, ":") : NULL;
}

static void fill_environment(struct command *command, const struct variables *variables,
                             const struct environment *inherited)
{
    vec_each (entry, &inherited->entries)
        if (!map_get(&variables->changed, text_until(*entry, "=")))
            vec_push(&command->environment.entries, *entry);

    string_vec names = variables_changed_names(variables);
    vec_each (name, &names) {
        struct variable variable = variables_get(variables, *name);
        const struct variable *before = map_get(&variables->inherited, *name);
        const char *old_text = before ? before->text : NULL;
        const char *text = variable.text;

        if (variable.place && !text_equal(text, old_text))
            map_put(&command->places_by_variable, *name, (void *)variable.place);
        if (!is_known(text)) {
            vec_push(&command->computed_variables, *name);
            text = text_ends_with(*name, "PATH") || text_equal(*name, "LD_PRELOAD") ? known_entries(text)
                                                                                    : old_text;
        }
        if (text)
            vec_push(&command->environment.entries, text_format("%s=%s", *name, text));
    }
}

static bool is_unsure(const struct shell *process, const char *search_path)
{
    string_vec entries = text_words(search_path, ":");

    vec_each (entry, &entries)
        if (!is_known(shell_path(process, *entry)))
            return true;
    return false;
}

static void add_signs_of_variables(struct command *command, const struct job *job)
{
    static const struct {
        const char *name;
        enum doubt_strength strength;
    } variables[] = {
        {"LD_LIBRARY_PATH", SIGN_STRONG}, {"LD_PRELOAD", SIGN_WEAK},       {"PYTHONPATH", SIGN_STRONG},
        {"PYTHONHOME", SIGN_STRONG},      {"PYTHONUSERBASE", SIGN_STRONG},
    };
    bool is_native = job->program && program_links_cuda(job->process, job->program);

    array_each (row, variables) {
        struct variable variable = variables_get(&job->process->variables, row->name);
        if ((is_native && text_starts_with(row->name, "PYTHON")) || !is_unsure(job->process, variable.text))
            continue;

        const char *reason = text_format("%s is computed, or differs between branches", row->name);
        doubt_add(&command->signs, row->strength, text_or(variable.place, command->place), reason);
    }
}

static void fill_process(struct command *command, const struct shell *process,
                         const struct environment *inherited)
{
    if (is_known(process->directory) && !text_equal(process->directory, command->image->working_directory))
        command->image = image_at(command->image, process->directory);

    fill_environment(command, &process->variables, inherited);
    command->may_set_gpu_variables = process->has_unseen_variables;
    command->user = process->user ? value_shown(process->user) : NULL;
    command->place = process->place;
    command->indirect_through = process->indirect_through;
    command->demand = process->demand;
    command->node_settings = process->node_settings;
}

static void fill_job(struct command *command, const struct job *job)
{
    command->job_words = words_shown(job->words);
    command->program = job->program;
    command->is_everyday = job->is_everyday;
    command->unknown_program = job->unknown_program;
    command->python = job->python;
    command->python_reason = job->python_reason;
    command->python_runs = job->python_runs;
    command->python_launches = job->python_launches;

    vec_append(&command->signs, &job->history.signs);
    vec_append(&command->signs, &job->signs);
    add_signs_of_variables(command, job);
    command->named_libraries = job->history.named_libraries;
    command->written_paths = job->history.written_paths;
    command->python_steps = job->history.python_steps;
}

static struct command command_of_job(struct command given, const struct job *job,
                                     const struct environment *environment, int depth)
{
    enum { MAX_EARLIER_PROGRAMS = 4 };
    struct command command = given;
    fill_process(&command, job->process, environment);
    fill_job(&command, job);

    const struct job *earlier = job->replaced;
    bool may_only_follow = job->precedence == PRECEDENCE_PROGRAM && !job->process->around.is_after_exec &&
                           earlier && earlier->precedence == PRECEDENCE_PROGRAM;
    if (may_only_follow && depth < MAX_EARLIER_PROGRAMS) {
        struct command before = command_of_job(given, earlier, environment, depth + 1);
        command.earlier = arena_copy(&before, sizeof before);
    }
    return command;
}

static const struct job *find_job(struct reading *reading, const struct environment *environment)
{
    struct shell *start = arena_new(struct shell);
    start->reading = reading;
    start->is_reachable = true;
    start->variables = variables_from(environment);
    start->directory = reading->image->working_directory;

    const struct job *job = follow_program(shell_copy(start), reading->given_words).job;
    if (reading->limit.reason) {
        start->place = reading->limit.place;
        start->has_unseen_variables = true;
        job_offer_unknown(start, PRECEDENCE_PROGRAM, reading->limit.reason);
    } else if (!job) {
        job_offer(start, (struct job){.is_everyday = true});
    } else {
        return job;
    }
    return start->result.job;
}

static void trace_job(const struct command *command)
{
    trace("command: the job is %s, in %s", text_or(command->python, text_or(command->program, "not known")),
          command->image->working_directory);
    vec_each (sign, &command->signs)
        trace("command: a sign of a cure: %s", doubt_text(sign));
    if (command->demand.source)
        trace("command: it asks for GPUs with `%s`", command->demand.source);
}

struct command command_resolve(struct image *image, const struct environment *environment, string_vec words)
{
    struct command command = {.words = words, .image = image};
    if (words.count) {
        struct exec_failure failure = command_exec_failure(image, environment, words.items[0]);
        command.exec_error = failure.error;
        command.why_not_executable = failure.reason;
    }
    if (!words.count || command.exec_error) {
        command.environment = *environment;
        return command;
    }

    struct reading *reading = arena_new(struct reading);
    *reading = (struct reading){.image = image, .given_words = words, .arena_size_at_start = arena_size()};
    const struct job *job = find_job(reading, environment);

    command.gate_words = words_shown(reading->gate_words);
    command = command_of_job(command, job, environment, 0);
    trace_job(&command);
    return command;
}

const char *command_place_of(const struct command *command, const char *variable)
{
    return map_get(&command->places_by_variable, variable);
}

bool command_uses_gpu(const struct command *command, int index)
{
    const struct demand *demand = &command->demand;
    if (!command_sees_known_gpus(command))
        return false;

    switch (demand->kind) {
    case DEMAND_EVERY_GPU:
        return true;
    case DEMAND_GPUS:
        return index < demand->count;
    case DEMAND_PROCESSES:
        /* A lone process may choose any GPU. Several take one each, by their local rank. */
        return demand->count > 1 && index < demand->count;
    case DEMAND_UNKNOWN:
        break;
    }
    return false;
}

bool command_sees_known_gpus(const struct command *command)
{
    return !command->may_set_gpu_variables &&
           !strings_contain(&command->computed_variables, "CUDA_VISIBLE_DEVICES");
}

bool is_gpu_variable(const char *name)
{
    return text_starts_with(name, "NCCL_") || text_starts_with(name, "CUDA_") ||
           text_starts_with(name, "FI_");
}
