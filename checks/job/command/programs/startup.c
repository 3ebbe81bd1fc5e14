/* Starts a shell: its options, the files that it reads first, and its script. */
#include "job/command/programs/programs.h"

#include "base/path.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

void startup_reset(struct shell *shell, const char *dialect)
{
    const struct surroundings outer = shell->around;
    shell->around = (struct surroundings){
        .is_condition = outer.is_condition,
        .is_fallback = outer.is_fallback,
        .is_in_background = outer.is_in_background,
        .path_is_unsure = outer.path_is_unsure,
        .output_is_kept = outer.output_is_kept,
        .input = outer.input,
        .endings = arena_new(struct endings),
    };

    variables_keep_exported(&shell->variables);
    shell->is_bash = text_equal(dialect, "bash");
    shell->options = shell->is_bash ? 0 : OPTION_ALIASES;
    shell->name = dialect;
    shell->arguments = (string_vec){0};
    shell->result.status = YES;

    /* A shell keeps the PWD that it is given only if that names its directory. */
    const char *real_directory = file_real_path(shell_root(shell), shell->directory);
    if (real_directory && !text_equal(shell_get(shell, "PWD"), shell->directory))
        shell->directory = real_directory;

    /* The shell sets these itself, so they have no place. */
    variables_put(&shell->variables, "PWD", (struct variable){.text = shell->directory, .is_exported = YES});
    variables_put(&shell->variables, "IFS", (struct variable){.text = " \t\n"});
    if (!shell_get(shell, "PATH"))
        variables_put(&shell->variables, "PATH", (struct variable){.text = DEFAULT_PATH});
    if (shell->is_bash)
        variables_put(&shell->variables, "PS1", (struct variable){0});
}

/* Adds the first of these files that exists. */
static void add_first(const struct shell *shell, const char *directory, const char *names, string_vec *files)
{
    string_vec candidates = text_words(names, " ");

    vec_each (name, &candidates) {
        const char *path = path_join(directory, *name);
        if (!is_known(path) || shell_where_written(shell, path) || file_exists(shell_root(shell), path)) {
            vec_push(files, path);
            return;
        }
    }
}

/* From "INVOCATION" in bash(1) and dash(1). */
static string_vec startup_files(const struct shell *shell, bool is_named_bash)
{
    bool is_login = shell->options & OPTION_LOGIN;
    bool is_interactive = shell->options & OPTION_INTERACTIVE;
    string_vec files = {0};

    if (is_login && !(shell->options & OPTION_NO_PROFILE)) {
        add_first(shell, "/etc", "profile", &files);
        const char *names = is_named_bash ? ".bash_profile .bash_login .profile" : ".profile";
        const char *home = shell_home(shell);
        if (is_known(home) || shell_get(shell, "HOME") || file_exists(shell_root(shell), "/etc/passwd"))
            add_first(shell, home, names, &files);
    }

    if (is_named_bash && is_interactive && !is_login && !(shell->options & OPTION_NO_RC)) {
        add_first(shell, "/etc", "bash.bashrc", &files);
        add_first(shell, shell_home(shell), ".bashrc", &files);
    }

    const char *extra = NULL;
    if (is_named_bash != is_interactive)
        extra = shell_value(shell, is_named_bash ? "BASH_ENV" : "ENV");
    if (extra && strpbrk(extra, "$~`"))
        vec_push(&files, UNKNOWN);
    else if (extra && shell_file_exists(shell, extra) != NO)
        vec_push(&files, extra);
    return files;
}

static enum truth run_commands(struct shell *shell, const char *path, const char *first)
{
    if (shell->options & OPTION_COMMAND)
        return script_run_text(shell, text_or(first, ""));

    if (first && !(shell->options & OPTION_STDIN)) {
        /* bash looks for a script in PATH too. */
        if (shell->is_bash && shell_file_exists(shell, first) == NO)
            first = text_or(shell_find_program(shell, first).path, first);
        return script_run_file(shell, first);
    }

    const char *input = shell->around.input;
    if (input && !is_known(input))
        return script_run_unknown(
            shell, text_format("`%s` reads its commands from standard input", path_name(path)));
    if (input) {
        shell->around.input = UNKNOWN;
        return script_run_text(shell, input);
    }

    struct job job = {.precedence = PRECEDENCE_PROGRAM, .words = words_of(path), .is_everyday = true};
    signs_add(&job.signs, SIGN_WEAK, shell->place, "the job is a shell, at which anything may be typed");
    job_offer(shell, job);
    return MAYBE;
}

/* Sets $0 and the arguments. Returns the script, or the text of -c, or NULL. */
static const char *read_command_line(struct shell *shell, string_vec words)
{
    string_vec operands = shell_read_options(shell, words);
    operands = words_from(operands, text_is_one_of(word_at(operands, 0), "- --"));

    string_vec named = words_from(operands, shell->options & OPTION_COMMAND ? 1 : 0);
    if (!named.count || shell->options & OPTION_STDIN)
        named = words_concat(words_of(words.items[0]), named);
    shell->name = named.items[0];
    shell->arguments = words_are_counted(named, 1) ? words_from(named, 1) : words_of(UNKNOWN_WORDS);
    return word_at(operands, 0);
}

/* A script that can only fail, as for want of a variable while the image is built, has not come to its job.
 */
static void finish(struct shell *shell, const struct job *callers_job)
{
    const struct endings *endings = shell->around.endings;
    shell->result = shell_finish(shell);
    shell->is_reachable = true;

    const struct job *job = shell->result.job;
    if (endings->normal.is_reached ||
        (job && (job->precedence == PRECEDENCE_CHOSEN || job->process->around.is_in_background)))
        return;

    shell->place = endings->failure.place;
    shell->result.job = callers_job;
    job_offer_unknown(shell, PRECEDENCE_HELPER, "the script would end here, before its job");
}

enum truth startup_run(struct shell *shell, const char *path, string_vec words)
{
    const char *name = path_name(path);
    const char *real_name = path_name(text_or(file_real_path(shell_root(shell), path), path));
    const struct shell caller = *shell;

    startup_reset(shell, text_equal(real_name, "bash") ? real_name : name);
    shell->indirect_through = text_or(shell->indirect_through, name);
    if (text_is_one_of(name, "zsh ksh mksh"))
        shell_add_sign(shell, SIGN_WEAK, text_format("`%s` is read as if it were sh", name));

    const char *first = read_command_line(shell, words);
    if (shell->options & OPTION_INTERACTIVE)
        variables_put(&shell->variables, "PS1", (struct variable){.text = "$ "});

    /* The files that it reads first are not subject to -e and -u. */
    unsigned strictness = shell->options & (OPTION_ERREXIT | OPTION_NOUNSET);
    shell->options &= ~strictness;
    script_source_all(shell, startup_files(shell, text_equal(name, "bash")));
    shell->options |= strictness;

    if (shell->is_reachable)
        shell->result.status = run_commands(shell, path, first);
    finish(shell, caller.result.job);
    if (shell->options & OPTION_COMMAND)
        return shell->result.status;

    /* A script's answer to a question, such as where a library is, counts as any other program's. */
    shell->result.output = caller.result.output;
    return shell_print_unknown(shell);
}
