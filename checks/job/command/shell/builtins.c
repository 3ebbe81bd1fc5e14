/* The commands that a shell runs itself. Each gets its own name among its words, and returns its status. */
#include "job/command/programs/programs.h"

#include "base/path.h"

struct builtin {
    const char *names;
    enum truth (*run)(struct shell *shell, string_vec words);
};

static const struct builtin *builtin_find(const struct shell *shell, const char *name);

static enum truth not_followed(struct shell *shell, string_vec words)
{
    return shell_lose_track(shell, "this use of `%s` is not followed", words.items[0]);
}

/* The words after the command's name and its options. */
static string_vec operands_of(string_vec words)
{
    size_t first = 1;
    while (first < words.count && words.items[first][0] == '-' && words.items[first][1]) {
        if (text_equal(words.items[first++], "--"))
            break;
    }
    return words_from(words, first);
}

static enum truth run_true(struct shell *shell, string_vec words)
{
    (void)shell;
    return truth_of(!text_equal(words.items[0], "false"));
}

/* It changes nothing that we follow. */
static enum truth run_harmless(struct shell *shell, string_vec words)
{
    (void)words;
    return shell_print_unknown(shell);
}

/* Only a trap that runs between commands can change what the job gets. */
static enum truth run_trap(struct shell *shell, string_vec words)
{
    const char *commands = word_at(operands_of(words), 0);
    if (strings_contain(&words, "DEBUG") || strings_contain(&words, "RETURN"))
        return not_followed(shell, words);
    if (!strings_contain(&words, "ERR"))
        return shell_print_unknown(shell);

    shell_put(shell, ERROR_TRAP,
              (struct variable){.text = text_is_one_of(commands, "- ERR") ? NULL : commands});
    return YES;
}

static enum truth run_test(struct shell *shell, string_vec words)
{
    string_vec operands = words_from(words, 1);
    if (text_equal(words.items[0], "[")) {
        if (!text_equal(words.items[words.count - 1], "]"))
            return MAYBE;
        operands.count--;
    }
    return condition_test(shell, operands);
}

static enum truth run_let(struct shell *shell, string_vec words)
{
    string_vec expressions = words_from(words, 1);
    return arithmetic_status(shell, text_join(&expressions, ","));
}

/* Any word that could be a name is taken for one, which errs on the side of the unknown. */
static enum truth run_read(struct shell *shell, string_vec words)
{
    if (!is_known(text_join(&words, " ")))
        return not_followed(shell, words);

    string_vec names = words_concat(words_of(text_equal(words.items[0], "read") ? "REPLY" : "MAPFILE"),
                                    words_from(words, 1));
    vec_each (name, &names)
        if (is_name(text_until(*name, "[")))
            shell_set(shell, text_until(*name, "["), UNKNOWN);
    return MAYBE;
}

static enum truth run_getopts(struct shell *shell, string_vec words)
{
    return run_read(shell, words_concat(words, text_words("OPTARG OPTIND", " ")));
}

/* Printing, which matters within $(...). */

static enum truth run_echo(struct shell *shell, string_vec words)
{
    if (!shell->around.output_is_kept)
        return YES;

    bool omits_newline = text_equal(word_at(words, 1), "-n");
    string_vec operands = words_from(words, omits_newline ? 2 : 1);
    const char *text = text_join(&operands, " ");

    /* The shells disagree about backslashes, and about the other options. */
    bool may_be_option =
        strspn(text, UNKNOWN_MARKS) || (*text == '-' && strspn(text + 1, "neE" UNKNOWN_MARKS));
    if (may_be_option || strpbrk(text, "\\" UNKNOWN_WORDS))
        text = UNKNOWN;
    shell_print(shell, text_format("%s%s", text, omits_newline ? "" : "\n"));
    return YES;
}

static enum truth run_printf(struct shell *shell, string_vec words)
{
    if (text_equal(word_at(words, 1), "-v"))
        return run_read(shell, (string_vec){.items = words.items, .count = word_at(words, 2) ? 3 : 2});
    return shell_print_unknown(shell);
}

/* Leaving. */

static enum truth run_exit(struct shell *shell, string_vec words)
{
    bool is_return = text_equal(words.items[0], "return");

    /* This is how a script asks whether it is sourced. dash exits here. */
    if (is_return && !shell->around.returned && shell->is_bash)
        return NO;

    if (words.count > 1) {
        int number = text_to_int(words.items[1], -1);
        shell->result.status = number < 0 || number > UINT8_MAX ? MAYBE : truth_of(number == 0);
    }

    if (is_return && shell->around.returned)
        shell_jump(shell, shell->around.returned);
    else if (shell->result.status == NO)
        shell_exit_failing(shell);
    else
        shell_exit(shell);
    return shell->result.status;
}

static enum truth run_break(struct shell *shell, string_vec words)
{
    const struct loop *loop = shell->around.loop;
    int count = text_to_int(text_or(word_at(words, 1), "1"), 0);
    for (int i = 1; i < count && loop; i++)
        loop = loop->outer;
    if (count < 1 || !loop)
        return not_followed(shell, words);

    shell->result.status = YES;
    shell_jump(shell, text_equal(words.items[0], "break") ? loop->left : loop->continued);
    return YES;
}

/* Directories. */

static enum truth run_cd(struct shell *shell, string_vec words)
{
    string_vec operands = operands_of(words);
    const char *path = text_or(word_at(operands, 0), shell_get(shell, "HOME"));
    if (text_equal(path, "-")) {
        path = shell_value(shell, "OLDPWD");
        shell_print(shell, UNKNOWN);
    }

    if (!path || operands.count > 1 || (*path != '/' && shell_value(shell, "CDPATH")))
        path = UNKNOWN;
    if (strings_contain(&words, "-P") && is_known(path))
        path = text_or(file_real_path(shell_root(shell), shell_path(shell, path)), path);
    return shell_change_directory(shell, path);
}

/* pushd and popd keep their stack in an array that no script can name. */
static enum truth run_pushd(struct shell *shell, string_vec words)
{
    const char *pushed = word_at(words, 1);
    if (words.count != (text_equal(words.items[0], "popd") ? 1 : 2) || (pushed && strchr("+-", *pushed)))
        return not_followed(shell, words);

    string_vec stack = shell_elements(shell, "dirs -p");
    string_vec changed = pushed ? words_concat(words_of(shell->directory), stack) : words_from(stack, 1);
    enum truth status = shell_change_directory(shell, text_or(pushed, text_or(word_at(stack, 0), UNKNOWN)));
    if (status != NO)
        shell_put(shell, "dirs -p", (struct variable){.is_array = true, .elements = changed});
    shell_print(shell, UNKNOWN);
    return status;
}

static enum truth run_pwd(struct shell *shell, string_vec words)
{
    const char *directory = shell->directory;
    if (strings_contain(&words, "-P"))
        directory = text_or(file_real_path(shell_root(shell), directory), UNKNOWN);

    shell_print(shell, text_format("%s\n", directory));
    return YES;
}

/* Options and arguments. */

static enum truth run_set(struct shell *shell, string_vec words)
{
    string_vec rest = shell_read_options(shell, words);
    const char *next = word_at(rest, 0);
    if (text_equal(next, "-") || (next && strspn(next, UNKNOWN_MARKS)))
        return not_followed(shell, words);

    if (next)
        shell->arguments = words_from(rest, text_equal(next, "--"));
    else if (text_is_one_of(words.items[words.count - 1], "set -o +o"))
        shell_print(shell, UNKNOWN);
    return YES;
}

static enum truth run_shopt(struct shell *shell, string_vec words)
{
    if (!text_is_one_of(word_at(words, 1), "-s -u"))
        return run_harmless(shell, words);

    for (size_t i = 2; i < words.count; i++)
        shell_switch_option(shell, words.items[i], text_equal(words.items[1], "-s"));
    return YES;
}

static enum truth run_shift(struct shell *shell, string_vec words)
{
    int count = text_to_int(text_or(word_at(words, 1), "1"), -1);
    if (count < 0 || !words_are_counted(shell->arguments, (size_t)count)) {
        shell->arguments = words_of(UNKNOWN_WORDS);
        return MAYBE;
    }

    if ((size_t)count <= shell->arguments.count) {
        shell->arguments = words_from(shell->arguments, (size_t)count);
        return YES;
    }
    if (!shell->is_bash)
        shell_exit_failing(shell);
    return NO;
}

/* Variables and functions. */

static enum truth run_unset(struct shell *shell, string_vec words)
{
    string_vec names = operands_of(words);

    vec_each (name, &names) {
        if (!is_known(*name))
            return not_followed(shell, words);

        if (strings_contain(&words, "-f"))
            shell_export(shell, function_variable(*name), NULL);
        else if (strchr(*name, '['))
            shell_set(shell, text_until(*name, "["), UNKNOWN);
        else
            shell_export(shell, *name, NULL);
    }
    return YES;
}

/* An alias becomes a function whose commands are unknown, so it matters only if it is used. */
static enum truth run_alias(struct shell *shell, string_vec words)
{
    vec_each (word, &words)
        if (strchr(*word, '=') && shell->options & OPTION_ALIASES)
            shell_put(shell, function_variable(text_until(*word, "=")), (struct variable){.text = UNKNOWN});
    return YES;
}

/* Running other commands. */

static enum truth run_eval(struct shell *shell, string_vec words)
{
    string_vec operands = words_from(words, 1);
    const char *text = text_join(&operands, " ");
    if (!is_known(text))
        return script_run_unknown(shell, "`eval` runs text that is computed");
    return script_run_text(shell, text);
}

static const char *find_sourced_file(const struct shell *shell, const char *name)
{
    if (strchr(name, '/'))
        return name;

    string_vec directories = text_words(shell_get(shell, "PATH"), ":");
    vec_each (directory, &directories) {
        const char *path = shell_path(shell, path_join(*directory, name));
        if (file_exists(shell_root(shell), path) && !file_is_directory(shell_root(shell), path))
            return path;
    }
    return name;
}

static enum truth run_source(struct shell *shell, string_vec words)
{
    if (words.count < 2)
        return not_followed(shell, words);
    if (text_equal(words.items[0], "source"))
        shell_need_bash(shell, "`source`");

    string_vec arguments = shell->arguments;
    bool has_own_arguments = words.count > 2 && shell->is_bash;
    if (has_own_arguments)
        shell->arguments = words_from(words, 2);

    enum truth status = conda_or_script_source(shell, find_sourced_file(shell, words.items[1]));

    /* bash keeps them if the file has used `set`, and not if it has used `shift`. */
    if (has_own_arguments)
        shell->arguments =
            words_equal(shell->arguments, words_from(words, 2)) ? arguments : words_of(UNKNOWN_WORDS);
    return status;
}

static enum truth run_exec(struct shell *shell, string_vec words)
{
    size_t first = 1;
    if (shell->is_bash && text_equal(word_at(words, first), "-a"))
        first += 2;
    if (shell->is_bash && text_equal(word_at(words, first), "--"))
        first++;

    if (first >= words.count)
        return YES;
    if (*words.items[first] == '-')
        return not_followed(shell, words);

    struct shell *process = shell_copy(shell);
    process->around.is_after_exec = true;
    shell->result = follow_program(process, words_from(words, first));
    shell_exit(shell);
    return shell->result.status;
}

/* `command -v`, `type` and `hash`. */
static enum truth run_lookup(struct shell *shell, string_vec words)
{
    string_vec names = operands_of(words);
    if (names.count != 1)
        return run_harmless(shell, words);

    const char *name = names.items[0];
    struct variable variable = variables_get(&shell->variables, function_variable(name));
    if (variable.text || builtin_find(shell, name)) {
        shell_print(shell, UNKNOWN);
        return variable.text && !variable.function ? MAYBE : YES;
    }

    if (!text_equal(words.items[1], "-v"))
        shell_print(shell, UNKNOWN);
    return shell_print_program(shell, name);
}

static enum truth run_command(struct shell *shell, string_vec words)
{
    while (text_is_one_of(word_at(words, 1), "command builtin"))
        words = words_from(words, 1);

    if (text_is_one_of(word_at(words, 1), "-v -V"))
        return run_lookup(shell, words);
    if (words.count < 2)
        return YES;
    if (*words.items[1] == '-')
        return not_followed(shell, words);
    return builtin_or_program_run(shell, words_from(words, 1));
}

static const struct builtin posix_builtins[] = {
    {": true false", run_true},
    {"[ test", run_test},
    {"echo", run_echo},
    {"printf", run_printf},
    {"cd", run_cd},
    {"pwd", run_pwd},
    {"set", run_set},
    {"shift", run_shift},
    {"unset", run_unset},
    {"read", run_read},
    {"getopts", run_getopts},
    {"alias", run_alias},
    {"eval", run_eval},
    {". source", run_source},
    {"exec", run_exec},
    {"command", run_command},
    {"type hash", run_lookup},
    {"exit return", run_exit},
    {"break continue", run_break},
    {"trap", run_trap},
    {"ulimit umask wait kill jobs fg bg times unalias", run_harmless},
    /* These get here only if the name is computed, or follows `command`. */
    {"export local readonly", not_followed},
};

static const struct builtin bash_builtins[] = {
    {"pushd popd", run_pushd},
    {"shopt", run_shopt},
    {"let", run_let},
    {"mapfile readarray", run_read},
    {"builtin", run_command},
    {"disown dirs complete compgen bind history caller help", run_harmless},
    {"declare typeset enable coproc select", not_followed},
};

static const struct builtin *builtin_find(const struct shell *shell, const char *name)
{
    array_each (builtin, posix_builtins)
        if (text_is_one_of(name, builtin->names))
            return builtin;

    array_each (builtin, bash_builtins)
        if (shell->is_bash && text_is_one_of(name, builtin->names))
            return builtin;
    return NULL;
}

enum truth builtin_or_program_run(struct shell *shell, string_vec words)
{
    const struct builtin *builtin = builtin_find(shell, words.items[0]);
    if (builtin)
        return builtin->run(shell, words);

    shell->result = follow_program(shell_copy(shell), words);
    return shell->result.status;
}
