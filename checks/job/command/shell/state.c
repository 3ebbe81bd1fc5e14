#include "job/command/shell/shell.h"

#include "base/quantity.h"
#include "base/trace.h"

enum { MAX_STEPS = 50000, MAX_MEBIBYTES = 24 };

void shell_reach_limit(struct shell *shell, const char *reason)
{
    if (!shell->reading->limit.reason)
        shell->reading->limit = (struct doubt){SIGN_STRONG, reason, shell->place};
}

bool shell_spend(struct shell *shell, size_t steps)
{
    struct reading *reading = shell->reading;
    if (reading->limit.reason)
        return false;

    reading->steps += steps;
    if (reading->steps > MAX_STEPS)
        shell_reach_limit(shell, text_format("following the command takes more than %d steps", MAX_STEPS));
    if (arena_size() - reading->arena_size_at_start > MAX_MEBIBYTES * MIB)
        shell_reach_limit(shell, text_format("following the command takes more than %d MiB", MAX_MEBIBYTES));
    return !reading->limit.reason;
}

void shell_trace(const struct shell *shell, const char *format, ...)
{
    if (!trace_is_enabled())
        return;

    const char *text;
    FORMAT_INTO(text, format);
    trace("command: %s: %s", text_or(shell->place, "at the start"), value_shown(text));
}

void signs_add(doubt_vec *signs, enum doubt_strength strength, const char *place, const char *reason)
{
    vec_each (sign, signs)
        if (sign->strength == strength)
            return;

    /* Copies of a job share the list. */
    signs->capacity = signs->count;
    doubt_add(signs, strength, place, value_shown(reason));
}

void shell_add_sign(struct shell *shell, enum doubt_strength strength, const char *reason)
{
    if (!shell->is_reachable)
        return;

    shell_trace(shell, "%s", reason);
    shell->reading->history.files_may_appear |= strength == SIGN_STRONG;
    signs_add(&shell->reading->history.signs, strength, shell->place, reason);
}

enum truth shell_lose_track(struct shell *shell, const char *format, ...)
{
    const char *reason;
    FORMAT_INTO(reason, format);

    shell_add_sign(shell, SIGN_STRONG, reason);
    shell->has_unseen_variables = true;
    return shell_print_unknown(shell);
}

void shell_need_bash(struct shell *shell, const char *feature)
{
    if (!shell->is_bash)
        (void)shell_lose_track(shell, "%s needs bash, and the script is run by another shell", feature);
}

void shell_switch_option(struct shell *shell, const char *name, bool is_on)
{
    static const struct {
        const char *names;
        unsigned options;
    } rows[] = {
        {"e errexit", OPTION_ERREXIT},
        {"u nounset", OPTION_NOUNSET},
        {"f noglob", OPTION_NOGLOB},
        {"a allexport", OPTION_ALLEXPORT},
        {"pipefail", OPTION_PIPEFAIL},
        {"nullglob", OPTION_NULLGLOB},
        {"expand_aliases", OPTION_ALIASES},
        {"i", OPTION_INTERACTIVE | OPTION_ALIASES},
        {"l --login", OPTION_LOGIN},
        {"--noprofile", OPTION_NO_PROFILE},
        {"--norc", OPTION_NO_RC},
        {"c", OPTION_COMMAND},
        {"s", OPTION_STDIN},
    };
    static const char harmless[] =
        "x v m b h C E T xtrace verbose monitor errtrace functrace hashall history notify noclobber extglob "
        "histappend checkwinsize cmdhist huponexit login_shell inherit_errexit --noediting --verbose";

    array_each (row, rows) {
        if (text_is_one_of(name, row->names)) {
            shell->options = is_on ? shell->options | row->options : shell->options & ~row->options;
            return;
        }
    }
    if (is_on && !text_is_one_of(name, harmless))
        (void)shell_lose_track(shell, "the shell option `%s` is not followed", name);
}

string_vec shell_read_options(struct shell *shell, string_vec words)
{
    size_t next = 1;
    while (next < words.count && strspn(words.items[next], "-+") &&
           !text_is_one_of(words.items[next], "- --")) {
        const char *word = words.items[next++];
        if (word[1] == '-')
            shell_switch_option(shell, word, true);

        for (const char *letter = word + 1; *letter && word[1] != '-'; letter++) {
            if (*letter != 'o')
                shell_switch_option(shell, text_slice(letter, 1), *word == '-');
            else if (next < words.count)
                shell_switch_option(shell, words.items[next++], *word == '-');
        }
    }
    return words_from(words, next);
}

/* What a shell sets without being asked. */
static const char *built_in_value(const struct shell *shell, const char *name)
{
    if (text_is_one_of(name, "PPID LINENO RANDOM OPTIND"))
        return UNKNOWN;
    if (!shell->is_bash)
        return NULL;

    if (text_equal(name, "BASH_SOURCE"))
        return shell->around.source_file;
    if (text_is_one_of(name, "UID EUID"))
        return shell_user_id(shell);
    if (text_equal(name, "OSTYPE"))
        return "linux-gnu";
    if (text_equal(name, "BASH_VERSION"))
        return UNKNOWN "-release";
    if (text_is_one_of(name, "BASH SHELL"))
        return "/" UNKNOWN;

    bool is_set_by_bash = text_starts_with(name, "BASH") && !text_equal(name, "BASH_ENV");
    if (is_set_by_bash ||
        text_is_one_of(name, "HOSTNAME HOSTTYPE MACHTYPE SECONDS SRANDOM SHLVL SHELLOPTS TERM "
                             "FUNCNAME PIPESTATUS GROUPS EPOCHSECONDS EPOCHREALTIME DIRSTACK"))
        return UNKNOWN;
    return NULL;
}

const char *shell_get(const struct shell *shell, const char *name)
{
    /* bash sets this after every command. */
    if (text_equal(name, "_"))
        return UNKNOWN;

    struct variable variable = variables_get(&shell->variables, name);
    if (variable.is_array && !words_are_counted(variable.elements, 1))
        return UNKNOWN;
    if (variable.is_array)
        return word_at(variable.elements, 0);
    return variable.text ? variable.text : built_in_value(shell, name);
}

const char *shell_value(const struct shell *shell, const char *name)
{
    const char *text = shell_get(shell, name);
    return value_is_empty(text) == YES ? NULL : text;
}

string_vec shell_elements(const struct shell *shell, const char *name)
{
    struct variable variable = variables_get(&shell->variables, name);
    const char *text = shell_get(shell, name);
    if (variable.is_array || !text)
        return variable.elements;

    /* BASH_SOURCE also holds the files that have sourced this one. */
    if (text_equal(name, "BASH_SOURCE"))
        return words_concat(words_of(text), words_of(UNKNOWN_WORDS));
    return words_of(text_equal(text, UNKNOWN) ? UNKNOWN_WORDS : text);
}

void shell_put(struct shell *shell, const char *name, struct variable variable)
{
    struct variable old = variables_get(&shell->variables, name);
    if (old.is_readonly) {
        (void)shell_lose_track(shell, "%s is read-only", name);
        return;
    }

    variable.place = shell->place;
    variable.step = shell->reading->steps;
    variables_put(&shell->variables, name, variable);

    bool is_shown =
        text_is_one_of(name, "PATH LD_LIBRARY_PATH LD_PRELOAD PYTHONPATH PYTHONHOME CONDA_PREFIX");
    if (is_shown && !text_equal(old.text, variable.text))
        shell_trace(shell, "sets %s=%s", name, text_or(variable.text, "(unset)"));
}

void shell_set(struct shell *shell, const char *name, const char *text)
{
    struct variable old = variables_get(&shell->variables, name);
    enum truth is_exported = shell->options & OPTION_ALLEXPORT ? YES : old.is_exported;

    if (old.is_array)
        shell_put(shell, name, (struct variable){.is_array = true, .elements = words_of(UNKNOWN_WORDS)});
    else
        shell_put(shell, name, (struct variable){.text = text, .is_exported = is_exported});
}

void shell_export(struct shell *shell, const char *name, const char *text)
{
    shell_put(shell, name, (struct variable){.text = text, .is_exported = truth_of(text)});
}

const char *function_variable(const char *function)
{
    return text_format("BASH_FUNC_%s%%%%", function);
}

enum truth shell_print_unknown(struct shell *shell)
{
    shell_print(shell, UNKNOWN);
    return MAYBE;
}

void shell_print(struct shell *shell, const char *text)
{
    /* What is unknown may be no line at all. */
    if (text_equal(text, UNKNOWN "\n"))
        text = UNKNOWN;

    const char *output = text_or(shell->result.output, "");
    bool adds_nothing = text_equal(text, UNKNOWN) && text_ends_with(output, UNKNOWN);

    if (shell->around.output_is_kept && !adds_nothing)
        shell->result.output = text_format("%s%s", output, text);
}
