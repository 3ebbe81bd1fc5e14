/* Prints the reading of the command in its arguments as JSON, with the values that cudagate itself never
 * shows. */
#include "job/command/command.h"

#include <jansson.h>
#include <unistd.h>

static json_t *array_of(string_vec texts)
{
    json_t *array = json_array();
    vec_each (text, &texts)
        (void)json_array_append_new(array, json_string(*text));
    return array;
}

static json_t *texts_of(mention_vec mentions)
{
    string_vec texts = {0};
    vec_each (mention, &mentions)
        vec_push(&texts, mention->text);
    return array_of(texts);
}

static json_t *signs_of(const struct command *command, enum doubt_strength strength)
{
    string_vec texts = {0};
    vec_each (sign, &command->signs)
        if (sign->strength == strength)
            vec_push(&texts, doubt_text(sign));
    return array_of(texts);
}

static json_t *describe(const struct command *command)
{
    static const char *const demands[] = {[DEMAND_UNKNOWN] = "unknown",
                                          [DEMAND_EVERY_GPU] = "every",
                                          [DEMAND_GPUS] = "gpus",
                                          [DEMAND_PROCESSES] = "processes"};
    const struct demand *demand = &command->demand;
    const char *directory =
        strings_contain(&command->computed_variables, "PWD") ? NULL : command->image->working_directory;

    json_t *all =
        json_pack("{ss? ss? ss? ss? ss? ss? sb}", "program", text_or(command->python, command->program),
                  "why_unknown", command->unknown_program ? doubt_text(command->unknown_program) : NULL,
                  "directory", directory, "runs", command->python_runs.text, "launches",
                  command->python_launches.text, "user", command->user, "everyday", command->is_everyday);
    json_t *process =
        json_pack("{so so so sb}", "words", array_of(command->job_words), "environment",
                  array_of(command->environment.entries), "computed", array_of(command->computed_variables),
                  "lost_track", command->may_set_gpu_variables);
    json_t *asks = json_pack("{ss si sb sf}", "demand", demands[demand->kind], "count", demand->count, "nccl",
                             demand->uses_nccl, "memory", demand->gpu_memory_share);
    json_t *before =
        json_pack("{so so so so so}", "strong", signs_of(command, SIGN_STRONG), "weak",
                  signs_of(command, SIGN_WEAK), "sync", signs_of(command, SIGN_SYNC), "named",
                  texts_of(command->named_libraries), "written", texts_of(command->written_paths));

    (void)json_object_update_new(all, process);
    (void)json_object_update_new(all, asks);
    (void)json_object_update_new(all, before);
    return all;
}

int main(int count, char **arguments)
{
    string_vec words = {0};
    for (int i = 1; i < count; i++)
        vec_push(&words, arguments[i]);

    struct environment environment = environment_from(environ);
    struct command command = command_resolve(image_new(own_root, getcwd(NULL, 0)), &environment, words);

    return json_dumpf(describe(&command), stdout, 0) != 0;
}
