/* What everyday tools print, and what they write. */
#include "job/command/programs/programs.h"

#include "base/path.h"

#include <fnmatch.h>

static string_vec operands_of(string_vec words)
{
    string_vec operands = {0};

    for (size_t i = 1; i < words.count; i++)
        if (words.items[i][0] != '-')
            vec_push(&operands, words.items[i]);
    return operands;
}

static bool has_word_like(string_vec words, const char *pattern)
{
    vec_each (word, &words)
        if (fnmatch(pattern, *word, 0) == 0)
            return true;
    return false;
}

/* The one operand of a tool that has no other options than these, or UNKNOWN. */
static const char *only_operand(string_vec words, const char *flags)
{
    struct arguments arguments =
        arguments_read(words_from(words, 1), &(struct option_syntax){.flags = flags});
    if (arguments.obstacle || arguments.rest.count != 1 || !is_known(arguments.rest.items[0]))
        return UNKNOWN;
    return arguments.rest.items[0];
}

/* The tools whose output is worked out. */

static const char *without_final_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return text_slice(path, length);
}

/* Debian's /etc/profile lists its parts with `run-parts --list --regex ...`. */
static const char *parts_listed(struct shell *shell, string_vec words)
{
    if (!text_ends_with(word_at(words, words.count - 2), "\\.sh$"))
        return UNKNOWN;

    string_vec paths = shell_glob(shell, path_join(words.items[words.count - 1], "*.sh"));
    return text_join(&paths, "\n");
}

/* What the tool prints before its last newline, or UNKNOWN. */
static const char *line_printed(struct shell *shell, const char *name, string_vec words)
{
    const char *whole =
        text_format("%s %s", name, words.count > 2 ? UNKNOWN : text_or(word_at(words, 1), "-s"));
    if (text_equal(whole, "uname -s"))
        return "Linux";
    if (text_equal(whole, "id -u"))
        return shell_user_id(shell);
    if (text_equal(name, "run-parts"))
        return parts_listed(shell, words);

    const char *operand = only_operand(words, "-f -e -m");
    const char *path = without_final_slashes(operand);
    if (!is_known(path))
        return UNKNOWN;
    if (text_equal(name, "dirname"))
        return without_final_slashes(path_directory(path));
    if (text_equal(name, "basename"))
        return text_equal(path, "/") ? path : path_name(path);

    bool resolves = text_equal(name, "realpath") ||
                    (text_equal(name, "readlink") && text_is_one_of(words.items[1], "-f -e -m"));
    if (resolves && shell_file_exists(shell, operand) == YES && !text_starts_with(path, "/proc/"))
        return text_or(file_real_path(shell_root(shell), shell_path(shell, path)), UNKNOWN);
    return UNKNOWN;
}

static enum truth print_output(struct shell *shell, const char *name, string_vec words)
{
    if (text_equal(name, "which"))
        return shell_print_program(shell, only_operand(words, ""));
    if (!shell->around.output_is_kept)
        return MAYBE;

    const char *text = text_equal(name, "cat") ? shell_read_file(shell, only_operand(words, ""))
                                               : text_format("%s\n", line_printed(shell, name, words));
    shell_print(shell, text);
    return is_known(text) ? YES : MAYBE;
}

/* The tools whose writes no row can describe. */

/* Beside its files, sed's operands are scripts, which can look like paths. */
static void edit_in_place(struct shell *shell, string_vec words)
{
    vec_each (path, &words)
        if (shell_file_exists(shell, *path) == YES)
            shell_note_written(shell, *path);
}

static void run_find(struct shell *shell, string_vec words)
{
    string_vec command = {0};
    bool is_in_command = false;
    vec_each (word, &words) {
        if (is_in_command && text_is_one_of(*word, "; +"))
            break;
        if (is_in_command)
            vec_push(&command, strstr(*word, "{}") ? UNKNOWN : *word);
        is_in_command |= text_is_one_of(*word, "-exec -execdir");
    }

    shell_note_library_names(shell, words);
    if (strings_contain(&words, "-delete") || strings_contain(&command, "rm"))
        shell_note_written(shell, path_join(words.items[1], ANY_FILE));
    if (command.count)
        (void)follow_program(shell_copy(shell), command);
}

/* The rest. */

/* The value of an option such as -o FILE, -oFILE or dd's of=FILE. NULL if there is none. */
static const char *output_of(const struct tool *tool, string_vec words)
{
    for (size_t i = 1; i < words.count; i++) {
        const char *word = words.items[i];
        if (is_listed(text_until(word, "="), tool->output_options))
            return text_or(text_after(word, "="), word_at(words, i + 1));
        if (*word != '-' || !word[1] || word[1] == '-')
            continue;

        if (is_listed(text_slice(word, 2), tool->output_options))
            return word + 2;
        if (is_listed(text_format("-%c", word[strlen(word) - 1]), tool->output_options))
            return word_at(words, i + 1);
    }
    return NULL;
}

static void copy(struct shell *shell, string_vec words, const char *given_target)
{
    string_vec sources = operands_of(words);
    const char *target = text_or(given_target, ".");
    if (!given_target && sources.count > 1)
        target = sources.items[--sources.count];

    bool is_directory = file_is_directory(shell_root(shell), shell_path(shell, target));
    bool is_link = text_equal(path_name(words.items[0]), "ln");
    bool replaces_target = has_word_like(words, is_link ? "-*[nT]*" : "-*T*");
    vec_each (source, &sources) {
        if (*source == given_target)
            continue;

        bool lands_inside = is_directory && is_known(*source) && !replaces_target;
        shell_note_written(shell, lands_inside ? path_join(target, path_name(*source)) : target);
        if (text_equal(path_name(words.items[0]), "mv"))
            shell_note_written(shell, *source);
    }
}

static bool is_query(const struct tool *tool, string_vec words)
{
    /* As in `uv pip list` and `conda env list`. */
    string_vec operands = operands_of(words);
    const char *verb = word_at(operands, text_is_one_of(word_at(operands, 0), "pip env"));
    return (is_listed(verb, tool->queries) || is_listed(word_at(words, 1), tool->queries)) &&
           !strings_contain(&words, "install");
}

static void apply_row(struct shell *shell, const struct tool *tool, string_vec words)
{
    const char *name = path_name(words.items[0]);
    const char *output = output_of(tool, words);
    string_vec operands = operands_of(words);
    if (tool->kind != TOOL_COPIER && (output || tool->default_output))
        shell_note_written(shell, text_or(output, tool->default_output));

    switch (tool->kind) {
    case TOOL_READER:
    case TOOL_SETTER:
        return;
    case TOOL_MAKER:
        vec_each (path, &operands)
            shell_note_made(shell, *path);
        break;
    case TOOL_WRITER:
        vec_each (path, &operands)
            shell_note_written(shell, *path);
        break;
    case TOOL_COPIER:
        copy(shell, words, output);
        break;
    case TOOL_SERVICE:
        shell->reading->history.files_may_appear = true;
        break;
    case TOOL_LDCONFIG:
        shell_add_sign(shell, SIGN_WEAK, "`ldconfig` may change which libraries are found");
        break;
    case TOOL_INSTALLER:
        shell_add_sign(shell, SIGN_STRONG, text_format("`%s` may install libraries", name));
        break;
    case TOOL_SUPERVISOR:
        shell->reading->history.files_may_appear = true;
        shell_add_sign(shell, strings_contain(&words, "install") ? SIGN_STRONG : SIGN_WEAK,
                       text_format("what `%s` starts is not followed", name));
        break;
    }
    shell_note_library_names(shell, words);
}

enum truth tool_run(struct shell *shell, const struct tool *tool, string_vec words)
{
    const char *name = path_name(words.items[0]);

    if (text_equal(name, "sed") && has_word_like(words, "-*i*"))
        edit_in_place(shell, words);
    else if (text_equal(name, "find"))
        run_find(shell, words);
    else if (!is_query(tool, words))
        apply_row(shell, tool, words);
    return tool->kind == TOOL_SETTER ? MAYBE : print_output(shell, name, words);
}
