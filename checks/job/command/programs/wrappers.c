/* Does to the process what a wrapper's row says, and goes on with its command. */
#include "job/command/programs/programs.h"

#include "base/path.h"

enum { MAX_GUESSES = 40 };

static void set_variable(struct shell *shell, const char *name, const char *value)
{
    if (is_known(name))
        shell_export(shell, name, value);
    else
        (void)shell_lose_track(shell, "the name of a variable is computed");
}

static void export_assignment(struct shell *shell, const char *assignment)
{
    if (strchr(assignment, '=') || !is_known(assignment))
        set_variable(shell, text_until(assignment, "="), text_after(assignment, "="));
}

static void hide_variables(struct shell *shell)
{
    shell_export(shell, "LD_LIBRARY_PATH", UNKNOWN);
    shell->has_unseen_variables = true;
}

static void become_user(struct shell *shell, const struct wrapper *wrapper, const struct arguments *arguments)
{
    const char *user = text_or(arguments_get(arguments, wrapper->user), wrapper->default_user);
    const char *group = arguments_get(arguments, wrapper->group);
    if (wrapper->operand_is_user)
        user = word_at(arguments->rest, 0);
    if (!user)
        return;

    shell->user = group ? text_format("%s:%s", user, group) : user;
    if (!is_known(shell->user))
        shell->user = UNKNOWN;

    const char *home = shell_users_home(shell);
    if (wrapper->sets_home)
        shell_export(shell, "HOME", is_known(home) || !is_known(user) ? home : "/");
}

static void apply_option(struct shell *shell, const struct wrapper *wrapper,
                         const struct given_option *option)
{
    if (is_listed(option->name, wrapper->assignment) && option->second_value)
        set_variable(shell, option->value, option->second_value);
    else if (is_listed(option->name, wrapper->assignment))
        export_assignment(shell, option->value);
    else if (is_listed(option->name, wrapper->variable_to_unset))
        set_variable(shell, option->value, NULL);
    else if (is_listed(option->name, wrapper->library_path))
        shell_export(shell, "LD_LIBRARY_PATH", option->value);
}

/* The models. */

static string_vec shell_command(const char *text)
{
    return words_concat(text_words("/bin/sh -c", " "), words_of(text));
}

static void prepare_env(struct shell *shell, struct arguments *arguments)
{
    bool has_lone_dash = text_equal(word_at(arguments->rest, 0), "-");
    if (has_lone_dash)
        arguments->rest = words_from(arguments->rest, 1);
    if (has_lone_dash || arguments_get(arguments, "-i --ignore-environment"))
        variables_clear(&shell->variables, shell->place);

    const char *text = arguments_get(arguments, "-S --split-string");
    if (text && strpbrk(text, "'\"\\$#"))
        (void)shell_lose_track(shell, "the quoting of `env -S` is not followed");
    if (text)
        arguments->rest = words_concat(text_words(text, " \t"), arguments->rest);
}

/* `su [-] USER -c TEXT`. The columns of its row serve for `runuser -u USER COMMAND`. */
static void prepare_su(struct shell *shell, struct arguments *arguments)
{
    if (arguments_get(arguments, "-u --user"))
        return;

    string_vec operands = words_from(arguments->rest, text_equal(word_at(arguments->rest, 0), "-"));
    const char *user = text_or(word_at(operands, 0), "-");
    shell->user = *user == '-' ? "root" : user;

    struct arguments later = arguments_scan(operands);
    const char *text =
        text_or(arguments_get(&later, "-c --command"), arguments_get(arguments, "-c --command"));
    arguments->rest = shell_command(text_or(text, UNKNOWN));

    /* Otherwise PAM's configuration decides which variables stay. */
    if (!arguments_get(arguments, "-m -p --preserve-environment") || arguments_get(arguments, "-l --login")) {
        shell_export(shell, "HOME", shell_users_home(shell));
        hide_variables(shell);
    }
}

static void prepare_mpirun(struct shell *shell, struct arguments *arguments)
{
    launcher_read_mpirun(shell, arguments, "mpirun");
}

static void prepare_srun(struct shell *shell, struct arguments *arguments)
{
    const char *list = text_or(shell_value(shell, "SRUN_EXPORT_ENV"), shell_value(shell, "SLURM_EXPORT_ENV"));
    string_vec exports = text_words(text_or(arguments_get(arguments, "--export"), text_or(list, "ALL")), ",");
    bool exports_all = strings_contain(&exports, "ALL") || strings_contain(&exports, "all");
    if (!exports_all)
        hide_variables(shell);

    /* With ALL, a variable that srun inherits wins over the value in the option. */
    vec_each (assignment, &exports)
        if (!exports_all || !variables_get(&shell->variables, text_until(*assignment, "=")).text)
            export_assignment(shell, *assignment);
    shell->runs_on_other_nodes = true;
}

/* Only `cudagate [run] [OPTIONS] -- COMMAND` and `cudagate run COMMAND` start anything. */
static void prepare_cudagate(struct shell *shell, struct arguments *arguments)
{
    (void)shell;
    const char *verb = word_at(arguments->rest, 0);

    if (text_is_one_of(verb, "check image inspect init explain summarize diff copy"))
        arguments->rest = (string_vec){0};
    else if (text_equal(verb, "run"))
        *arguments = arguments_read(words_from(arguments->rest, 1), &wrapper_named("cudagate")->syntax);
}

static void (*const models[])(struct shell *shell, struct arguments *arguments) = {
    [WRAPPER_ENV] = prepare_env,
    [WRAPPER_SU] = prepare_su,
    [WRAPPER_MPIRUN] = prepare_mpirun,
    [WRAPPER_SRUN] = prepare_srun,
    [WRAPPER_CUDAGATE] = prepare_cudagate,
    [WRAPPER_CONDA] = conda_enter,
    [WRAPPER_UV] = uv_enter,
    [WRAPPER_PIXI] = pixi_enter,
    [WRAPPER_POETRY] = poetry_enter,
};

/* Reading the words. */

/* The words from the first that names a program, or none. */
static string_vec guess_command(struct shell *shell, string_vec words)
{
    for (size_t i = 0; i < words.count && i < MAX_GUESSES; i++)
        if (*words.items[i] != '-' && shell_find_program(shell, words.items[i]).path)
            return words_from(words, i);
    return (string_vec){0};
}

bool wrapper_applies(const struct wrapper *wrapper, string_vec words)
{
    string_vec rest = arguments_read(words_from(words, 1), &wrapper->syntax).rest;
    return !wrapper->verb || text_equal(word_at(rest, 0), wrapper->verb);
}

static struct arguments read_arguments(struct shell *shell, const struct wrapper *wrapper, string_vec words)
{
    string_vec options = words_from(words, 1);
    struct arguments arguments = arguments_read(options, &wrapper->syntax);
    if (wrapper->verb) {
        options.count -= arguments.rest.count;
        arguments = arguments_read(words_concat(options, words_from(arguments.rest, 1)), &wrapper->syntax);
    }

    /* A word that is computed may be the operand, or the command itself. */
    const char *name = path_name(words.items[0]);
    if (text_starts_with(arguments.obstacle, "-")) {
        shell_add_sign(shell, SIGN_WEAK,
                       text_format("the option %s of `%s` is not known", arguments.obstacle, name));
        shell->has_unseen_variables = true;
    } else if (arguments.obstacle && !wrapper->has_operand && wrapper->model != WRAPPER_SU) {
        (void)shell_lose_track(shell, "the arguments of `%s` are computed", name);
    } else {
        return arguments;
    }

    string_vec command = guess_command(shell, arguments.rest);
    arguments.rest = command.count ? command : words_of(UNKNOWN);
    if (wrapper->has_operand)
        arguments.rest = words_concat(words_of(UNKNOWN), arguments.rest);
    return arguments;
}

/* Returns the words of its command. */
static string_vec enter(struct shell *shell, const struct wrapper *wrapper, const char *path,
                        string_vec words)
{
    struct arguments arguments = read_arguments(shell, wrapper, words);
    const char *directory = arguments_get(&arguments, wrapper->directory);
    if (directory)
        shell->directory = text_or(file_real_path(shell_root(shell), shell_path(shell, directory)), UNKNOWN);

    arguments.program = path;
    if (wrapper->model != WRAPPER_PLAIN)
        models[wrapper->model](shell, &arguments);
    if (wrapper->starts_several && strings_contain(&arguments.rest, ":"))
        (void)shell_lose_track(shell, "`%s` starts several programs", path_name(path));
    arguments_may_install(shell, &arguments, wrapper->installing_options);
    become_user(shell, wrapper, &arguments);
    vec_each (option, &arguments.options)
        apply_option(shell, wrapper, option);
    if (wrapper->hides_variables || arguments_get(&arguments, wrapper->hiding_options))
        hide_variables(shell);

    string_vec command = words_from(arguments.rest, wrapper->has_operand);
    while (wrapper->takes_assignments && command.count && strchr(command.items[0], '=')) {
        export_assignment(shell, command.items[0]);
        command = words_from(command, 1);
    }

    /* As in `flock FILE -c TEXT`. */
    if (wrapper->has_operand && text_is_one_of(word_at(command, 0), "-c --command"))
        return shell_command(text_or(word_at(command, 1), ""));
    return command;
}

enum truth wrapper_run(struct shell *shell, const struct wrapper *wrapper, const char *path, string_vec words)
{
    const char *name = path_name(words.items[0]);
    const char *place = shell->place;
    if (wrapper->verb)
        shell->indirect_through = text_or(shell->indirect_through, text_format("%s %s", name, wrapper->verb));
    if (wrapper->model == WRAPPER_CUDAGATE && !shell->reading->gate_words.count)
        shell->reading->gate_words = words;

    shell->place = text_or(place, text_format("`%s` in the command", name));
    string_vec command = enter(shell, wrapper, path, words);
    shell->place = place;

    if (command.count && shell->is_reachable)
        return follow_command(shell, command);
    return shell_print_unknown(shell);
}
