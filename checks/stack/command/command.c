#include "stack/command/command.h"

#include "base/path.h"
#include "base/quantity.h"
#include "stack/command/managers.h"
#include "stack/command/shell.h"

#include <errno.h>
#include <fnmatch.h>

enum { MAX_STEPS = 500, DEEPEST = 12, LONGEST_SCRIPT = 64 * KIB };

struct resolver {
    struct image *image;
    struct command command;
    int steps, depth;
};

static void follow(struct resolver *resolver, string_vec words);

static string_vec words_from(string_vec words, size_t first)
{
    string_vec rest = {0};
    for (size_t i = first; i < words.count; i++)
        vec_push(&rest, words.items[i]);
    return rest;
}

static string_vec places_for(const struct image *image, const struct environment *environment,
                             const char *name)
{
    const char *search_path = environment_get(environment, "PATH");
    string_vec places = text_split(strchr(name, '/') ? "" : search_path ? search_path : "/bin:/usr/bin", ":");
    vec_each (place, &places)
        *place = path_join(path_join(image->working_directory, *place),
                           text_starts_with(name, "./") ? name + 2 : name);
    return places;
}

const char *command_find(struct image *image, const struct environment *environment, const char *name)
{
    string_vec places = places_for(image, environment, name);
    vec_each (place, &places)
        if (file_is_executable(&image->root, *place))
            return *place;
    return NULL;
}

static bool is_python(const char *name)
{
    return text_equal(name, "python") || (fnmatch("python[23]*", name, 0) == 0 && !strchr(name, '-'));
}

static bool asks_for_one_process(string_vec words)
{
    const char *line = text_format("%s ", text_join(&words, " "));
    static const char *const options[] = {"--nproc_per_node", "--nproc-per-node", "--num_processes",
                                          "--num_gpus"};
    array_each (option, options) {
        const char *value = text_after(line, *option);
        if (text_starts_with(value, "=1 ") || text_starts_with(value, " 1 "))
            return true;
    }
    return false;
}

static bool is_multi_gpu_launcher(const char *name, string_vec words)
{
    bool launcher = text_is_one_of(name, "torchrun deepspeed horovodrun mpirun mpiexec") ||
                    (text_equal(name, "accelerate") && strings_contain(&words, "launch"));
    vec_each (word, &words)
        launcher |=
            is_python(name) && text_is_one_of(*word, "torch.distributed.run torch.distributed.launch "
                                                     "deepspeed.launcher.runner accelerate.commands.launch");
    return launcher && !asks_for_one_process(words);
}

static struct python_code code_of(const struct resolver *resolver, string_vec arguments)
{
    for (size_t i = 0; i < arguments.count; i++) {
        const char *word = arguments.items[i];
        if (*word != '-')
            return (struct python_code){PYTHON_CODE_SCRIPT,
                                        path_join(resolver->image->working_directory, word)};
        if (text_equal(word, "-m") && i + 1 < arguments.count)
            return (struct python_code){PYTHON_CODE_MODULE, arguments.items[i + 1]};
        if (text_equal(word, "-c") && i + 1 < arguments.count)
            return (struct python_code){PYTHON_CODE_TEXT, arguments.items[i + 1]};
        if (text_is_one_of(word, "-W -X"))
            i++;
    }
    return (struct python_code){0};
}

static void choose_python(struct resolver *resolver, const char *path, string_vec words)
{
    struct command *command = &resolver->command;
    if (command->python)
        return;
    command->python = path;
    command->python_arguments = words_from(words, 1);
    command->python_runs = code_of(resolver, command->python_arguments);
    if (command->indirect_through)
        command->python_reason = text_format("the first that %s runs", command->indirect_through);
    else if (!command->python_reason)
        command->python_reason = "the command itself";
}

static void follow_env(struct resolver *resolver, string_vec words)
{
    struct environment *environment = &resolver->command.environment;
    size_t i = 1;
    for (; i < words.count && (words.items[i][0] == '-' || strchr(words.items[i], '=')); i++) {
        const char *word = words.items[i];
        if (text_is_one_of(word, "- -i --ignore-environment"))
            *environment = (struct environment){0};
        else if (text_is_one_of(word, "-u --unset") && i + 1 < words.count)
            *environment = environment_with(environment, words.items[++i], NULL);
        else if (text_starts_with(word, "--unset="))
            *environment = environment_with(environment, text_after(word, "="), NULL);
        else if (text_is_one_of(word, "-C --chdir"))
            i++;
        else if (*word != '-')
            *environment = environment_with(environment, text_until(word, "="), text_after(word, "="));
    }
    follow(resolver, words_from(words, i));
}

/* These take options of their own, and then the command. */
static void follow_wrapper(struct resolver *resolver, string_vec words, size_t first)
{
    for (size_t i = first; i < words.count; i++) {
        if (words.items[i][0] != '-' &&
            command_find(resolver->image, &resolver->command.environment, words.items[i])) {
            follow(resolver, words_from(words, i));
            return;
        }
    }
}

static void follow_shell_text(struct resolver *resolver, const char *text, string_vec arguments)
{
    struct environment *environment = &resolver->command.environment;
    struct environment when_chosen = *environment;
    string_vec words;
    while (resolver->steps < MAX_STEPS && shell_next_command(&text, environment, &arguments, &words)) {
        bool had_python = resolver->command.python;
        if (!manager_activate(resolver->image, environment, words))
            follow(resolver, words);
        if (!had_python)
            when_chosen = *environment;
    }
    *environment = when_chosen;
}

static void follow_shell(struct resolver *resolver, string_vec words)
{
    for (size_t i = 1; i < words.count; i++) {
        const char *word = words.items[i];
        if ((word[0] == '-' && word[1] != '-' && strchr(word, 'c')) && i + 1 < words.count) {
            follow_shell_text(resolver, words.items[i + 1], words_from(words, i + 3));
            return;
        }
        if (word[0] == '-') {
            i += word[1] != '-' && text_ends_with(word, "o");
            continue;
        }
        const char *script = file_head(&resolver->image->root,
                                       path_join(resolver->image->working_directory, word), LONGEST_SCRIPT);
        if (script)
            follow_shell_text(resolver, script, words_from(words, i + 1));
        return;
    }
}

static string_vec interpreter_words(const char *head)
{
    return text_words(text_starts_with(head, "#!") ? text_until(head + 2, "\n") : "/bin/sh", " \t");
}

static void follow_script(struct resolver *resolver, const char *path, string_vec words)
{
    const char *head = file_head(&resolver->image->root, path, KIB);
    string_vec command = interpreter_words(head);
    /* pip and uv write this where the interpreter's path does not fit on a #! line. */
    const char *trampoline = text_after(head, "\n'''exec' ");
    if (trampoline) {
        const char *python = text_until(trampoline + strspn(trampoline, "'\""), "'\" ");
        command = (string_vec){0};
        vec_push(&command, *python == '/' ? python : path_join(path_directory(path), "python"));
    }
    if (!resolver->command.python)
        resolver->command.python_reason = text_format("the #! line of %s", path);
    vec_push(&command, path);
    for (size_t i = 1; i < words.count; i++)
        vec_push(&command, words.items[i]);
    follow(resolver, command);
}

static void follow_program(struct resolver *resolver, const char *path, string_vec words)
{
    struct command *command = &resolver->command;
    const char *name = path_name(path);
    const struct binary *binary = image_binary(resolver->image, path);
    bool is_shell = text_is_one_of(name, "sh bash dash zsh ash ksh");
    bool is_manager = manager_enter(resolver->image, &command->environment, words);
    if ((is_shell || is_manager) && !command->indirect_through) {
        command->indirect_through = is_shell ? name : text_format("%s run", name);
        command->confidence = CONFIDENCE_LIKELY;
        command->doubt =
            text_format("%s may change the interpreter and the variables", command->indirect_through);
    }

    if (is_python(name))
        choose_python(resolver, path, words);
    else if (is_shell)
        follow_shell(resolver, words);
    else if (is_manager)
        follow_wrapper(resolver, words, 2);
    else if (text_equal(name, "env"))
        follow_env(resolver, words);
    else if (text_is_one_of(
                 name, "nice nohup time timeout stdbuf setsid tini tini-static dumb-init docker-init gosu "
                       "su-exec numactl taskset mpirun mpiexec srun cudagate"))
        follow_wrapper(resolver, words, 1);
    else if (!binary || binary->elf->state == ELF_INVALID)
        follow_script(resolver, path, words);
    else if (!command->indirect_through || !(path_is_under(path, "/bin") || path_is_under(path, "/usr/bin")))
        command->program = path; /* In a script, the system's tools are not the job. */
}

static void follow(struct resolver *resolver, string_vec words)
{
    struct command *command = &resolver->command;
    if (!words.count || ++resolver->steps > MAX_STEPS || resolver->depth >= DEEPEST)
        return;
    command->launches_several_gpus |= is_multi_gpu_launcher(path_name(words.items[0]), words);
    const char *path = command_find(resolver->image, &command->environment, words.items[0]);
    resolver->depth++;
    if (path)
        follow_program(resolver, path, words);
    resolver->depth--;
}

static void check_executable(struct image *image, struct command *command)
{
    const char *name = command->words.items[0], *path = command_find(image, &command->environment, name);
    if (path) {
        const struct binary *binary = image_binary(image, path);
        const char *loader = NULL;
        if (binary && binary->elf->state == ELF_USABLE)
            loader = binary->elf->interpreter;
        if (loader && !file_exists(&image->root, loader)) {
            command->exec_error = ENOENT;
            command->why_not_executable = text_format("its ELF interpreter, %s, does not exist", loader);
        }

        const char *head = file_head(&image->root, path, KIB);
        string_vec interpreter = interpreter_words(head);
        if (text_starts_with(head, "#!") && interpreter.count &&
            !file_exists(&image->root, path_join(image->working_directory, interpreter.items[0]))) {
            command->exec_error = ENOENT;
            command->why_not_executable = text_format(
                "the interpreter on its #! line, %s, does not exist%s", interpreter.items[0],
                text_ends_with(interpreter.items[0], "\r") ? ": the file has Windows line endings" : "");
        }
        return;
    }
    command->exec_error = ENOENT;
    command->why_not_executable =
        strchr(name, '/') ? "there is no such file" : "it is in no directory of PATH";
    string_vec places = places_for(image, &command->environment, name);
    vec_each (place, &places) {
        if (*name && file_exists(&image->root, *place)) {
            command->exec_error = EACCES;
            command->why_not_executable = text_format("%s is not an executable file", *place);
        }
    }
}

struct command command_resolve(struct image *image, const struct environment *environment, string_vec words)
{
    struct resolver resolver = {.image = image,
                                .command = {.words = words, .image = image, .environment = *environment}};
    if (words.count)
        check_executable(image, &resolver.command);
    follow(&resolver, words);
    resolver.command.demand.uses_nccl = resolver.command.launches_several_gpus;
    return resolver.command;
}

command_vec command_sides(struct image *image, const struct environment *environment, string_vec words)
{
    command_vec sides = {0};
    vec_push(&sides, command_resolve(image, environment, words));
    return sides;
}

const char *command_place_of(const struct command *command, const char *variable)
{
    return map_get(&command->places_by_variable, variable);
}

bool command_uses_gpu(const struct command *command, int index)
{
    if (command->demand.kind == DEMAND_UNKNOWN)
        return false;
    return command->demand.kind == DEMAND_EVERY_GPU || index < command->demand.count;
}
