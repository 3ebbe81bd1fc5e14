#include "job/command/programs/programs.h"

#include "base/path.h"
#include "base/quantity.h"
#include "known/packages.h"

#include <fnmatch.h>

enum { MAX_PROGRAM_DEPTH = 24, STEPS_FOR_A_PROGRAM = 5 };

static bool is_python_name(const char *name)
{
    return text_equal(name, "python") || (fnmatch("python[23]*", name, 0) == 0 && !strchr(name, '-'));
}

static bool is_elf(const struct shell *shell, const char *path)
{
    const struct binary *binary = path ? image_binary(shell->reading->image, path) : NULL;
    return binary && binary->elf->state != ELF_INVALID;
}

/* It is no sign of a cure that a program runs before the job. It may only have made files. */
static enum truth run_unseen(struct shell *shell)
{
    shell->reading->history.files_may_appear = true;
    return shell_print_unknown(shell);
}

/* A program that we do not know may run its arguments, its here-document, or the text after -c, as
 * `chroot / sh` does. */
static void note_possible_commands(struct shell *shell, string_vec words)
{
    const char *text = shell->around.input;
    for (size_t i = 1; i < words.count; i++)
        if (text_is_one_of(words.items[i - 1], "-c -lc -ec"))
            text = words.items[i];
    words = words_concat(words, text_words(text, " \t\n;&"));
    shell_note_library_names(shell, words);

    const char *installer = NULL;
    vec_each (word, &words) {
        const struct tool *tool = tool_named(path_name(*word));
        if (tool && tool->kind == TOOL_INSTALLER)
            installer = path_name(*word);
        else if (installer && text_equal(*word, "install"))
            shell_add_sign(shell, SIGN_STRONG, text_format("`%s` may install libraries", installer));
    }
}

static enum truth start_job(struct shell *shell, struct job job, enum precedence precedence)
{
    job.precedence = precedence;
    if (job.python)
        shell_note_library_names(shell, job.words);
    else
        note_possible_commands(shell, job.words);
    job_offer(shell, job);

    /* Code may show an installer even where parts of it are computed. */
    struct python_code code = job.python_runs;
    if (code.text && (is_known(code.text) || code.kind == PYTHON_CODE_TEXT))
        vec_push(&shell->reading->history.python_steps,
                 (struct python_code){.kind = code.kind, .text = value_shown(code.text)});
    return run_unseen(shell);
}

static enum truth start_tool(struct shell *shell, struct job job, const struct tool *tool, string_vec words)
{
    enum truth status = tool_run(shell, tool, words);

    job.is_everyday = tool->kind != TOOL_SUPERVISOR;
    job.precedence = job.is_everyday ? PRECEDENCE_EVERYDAY : PRECEDENCE_HELPER;
    if (!job.is_everyday)
        job.program = NULL;
    job_offer(shell, job);
    return status;
}

/* Python. */

#define PYTHON_FLAGS "-b -B -d -E -i -I -O -P -q -R -s -S -u -v -x"

/* What the interpreter runs, given the words after its plain options. *REST gets the words after that. */
static struct python_code read_python_code(const struct shell *shell, string_vec operands, string_vec *rest)
{
    const char *first = text_or(word_at(operands, 0), "-");

    *rest = words_from(operands, 1);
    if (text_equal(first, "-") && shell->around.input)
        return (struct python_code){.kind = PYTHON_CODE_TEXT, .text = shell->around.input};
    if (*first != '-')
        return (struct python_code){.kind = PYTHON_CODE_SCRIPT, .text = shell_path(shell, first)};

    /* -c and -m may follow other letters, and their value may follow at once. */
    const char *letter = first + strspn(first, PYTHON_FLAGS);
    if (*letter != 'c' && *letter != 'm')
        return (struct python_code){0};

    struct python_code code = {.kind = *letter == 'c' ? PYTHON_CODE_TEXT : PYTHON_CODE_MODULE,
                               .text = letter + 1};
    if (!letter[1]) {
        code.text = text_or(word_at(operands, 1), "");
        *rest = words_from(operands, 2);
    }
    return code;
}

static struct python_code read_python_words(const struct shell *shell, string_vec words, string_vec *rest)
{
    static const struct option_syntax syntax = {.flags = PYTHON_FLAGS,
                                                .with_value = "-W -X --check-hash-based-pycs"};
    struct arguments arguments = arguments_read(words_from(words, 1), &syntax);
    struct python_code code = read_python_code(shell, arguments.rest, rest);

    vec_each (option, &arguments.options)
        if (is_listed(option->name, PYTHON_FLAGS))
            code.flags = text_format("%s%s", text_or(code.flags, ""), option->name);
    return code;
}

static const char *python_reason(const struct shell *shell)
{
    if (shell->around.script)
        return text_format("the #! line of %s", shell->around.script);
    if (shell->place)
        return text_format("started at %s", shell->place);
    if (shell->indirect_through)
        return text_format("started by %s", shell->indirect_through);
    return "the command itself";
}

/* Only a script has several programs to choose from. */
static enum precedence precedence_of_python(const struct shell *shell, const char *python)
{
    string_vec packages = text_words(gpu_packages, " ");
    vec_each (package, &packages)
        if (!shell->indirect_through || python_files(shell, python, *package).count)
            return PRECEDENCE_PROGRAM;
    return PRECEDENCE_HELPER;
}

/* WORDS start with the launcher's name. */
static enum truth start_launcher(struct shell *shell, struct job job, const struct launcher *launcher,
                                 string_vec words)
{
    /* As `ray start` and `ray job stop` are. */
    bool is_helper = launcher->model == LAUNCHER_RAY && !strings_contain(&words, "submit") &&
                     !strings_contain(&words, "--block");
    string_vec other_program = launcher_read(shell, launcher, words, &job);
    if (!other_program.count)
        return start_job(shell, job, is_helper ? PRECEDENCE_HELPER : PRECEDENCE_CHOSEN);

    shell->around.is_chosen = true;
    shell->around.script = NULL;
    return follow_command(shell, other_program);
}

static enum truth start_python(struct shell *shell, struct job job, const char *path)
{
    string_vec rest;
    struct python_code code = read_python_words(shell, job.words, &rest);
    job.program = NULL;
    job.python = path;
    job.python_reason = python_reason(shell);
    job.python_runs = code;

    if (text_is_one_of(word_at(job.words, 1), "-V --version"))
        return start_tool(shell, job, tool_named("true"), words_of("true"));
    if (code.kind != PYTHON_CODE_SCRIPT && code.kind != PYTHON_CODE_MODULE)
        return start_job(shell, job, PRECEDENCE_HELPER);

    string_vec words = words_concat(words_of(path_name(code.text)), rest);
    const struct launcher *launcher = launcher_named(words.items[0], word_at(words, 1));
    const struct tool *tool = tool_named(words.items[0]);
    if (launcher)
        return start_launcher(shell, job, launcher, words);
    if (tool && tool->kind == TOOL_INSTALLER)
        return start_tool(shell, job, tool, words);
    return start_job(shell, job, precedence_of_python(shell, path));
}

/* Other files. */

static enum truth start_script(struct shell *shell, const char *path, string_vec words)
{
    const char *head = file_head(shell_root(shell), path, KIB);
    if (!head)
        return script_run_unknown(shell, text_format("%s cannot be read", path));

    string_vec interpreter = interpreter_words(head);
    if (!interpreter.count)
        interpreter = words_of(shell->is_bash ? "/bin/bash" : "/bin/sh");

    /* The kernel passes the path that exec was given. */
    vec_push(&interpreter, strchr(words.items[0], '/') ? words.items[0] : path);
    shell->around.script = path;
    return follow_command(shell, words_concat(interpreter, words_from(words, 1)));
}

static enum truth start_native(struct shell *shell, struct job job)
{
    const struct launcher *launcher = launcher_named(path_name(job.program), word_at(job.words, 1));
    if (launcher)
        return start_launcher(shell, job, launcher, job.words);

    bool is_helper = text_is_one_of(path_directory(job.program), "/bin /sbin /usr/bin /usr/sbin") &&
                     !program_links_cuda(shell, job.program);
    return start_job(shell, job, is_helper ? PRECEDENCE_HELPER : PRECEDENCE_PROGRAM);
}

static enum truth start_missing(struct shell *shell, struct found_program found, string_vec words)
{
    const char *word = words.items[0];
    const char *reason = text_format("`%s` is not found", command_name_shown(word));
    if (!is_known(word))
        reason = "the program to run is computed";
    else if (text_ends_with(word, "\r"))
        reason = "the script has Windows line endings";
    shell_trace(shell, "%s", reason);

    /* It may be any script. But in `if $FLAG`, it is taken for `true` or `false`. */
    bool is_flag = shell->around.is_condition && words_equal(words, words_of(UNKNOWN_WORDS));
    if ((!is_known(word) && !is_flag) || found.is_made)
        shell_add_sign(shell, SIGN_STRONG, "a program that is computed or new may install libraries");

    note_possible_commands(shell, words);
    job_offer_unknown(shell, found.is_certain ? PRECEDENCE_HELPER : PRECEDENCE_PROGRAM, reason);
    return found.is_certain ? NO : run_unseen(shell);
}

/* A program in the job's own folders is no tool, whatever its name. */
static const struct tool *tool_at(const char *path)
{
    if (strchr(path, '/') && !text_is_one_of(path_name(path_directory(path)), "bin sbin shims command"))
        return NULL;
    return tool_named(path_name(path));
}

static enum truth start(struct shell *shell, struct found_program found, string_vec words)
{
    const char *path = found.path;
    const char *name = path_name(words.items[0]);
    const struct wrapper *wrapper = path ? wrapper_named(name) : NULL;
    if (wrapper && wrapper_applies(wrapper, words))
        return wrapper_run(shell, wrapper, path, words);
    if (wrapper && wrapper->model == WRAPPER_CONDA)
        return conda_run_program(shell, path, words);

    struct job job = {.words = words, .program = is_elf(shell, path) ? path : NULL};
    const struct tool *tool = tool_at(text_or(path, words.items[0]));
    if (tool && (path || !found.is_certain))
        return start_tool(shell, job, tool, words);
    if (tool) {
        /* A volume or the container runtime may bring it. */
        (void)tool_run(shell, tool, words);
        return shell_print_unknown(shell);
    }
    if (!path)
        return start_missing(shell, found, words);
    if (text_is_one_of(name, "sh bash dash ash zsh ksh mksh"))
        return startup_run(shell, path, words);

    if (!found.is_certain)
        shell->around.path_is_unsure = true;

    /* Some images put a script in the interpreter's place. */
    if (is_python_name(name) && (job.program || text_ends_with(path_directory(path), "/shims")))
        return start_python(shell, job, path);
    return job.program ? start_native(shell, job) : start_script(shell, path, words);
}

enum truth follow_command(struct shell *shell, string_vec words)
{
    struct reading *reading = shell->reading;
    if (reading->program_depth >= MAX_PROGRAM_DEPTH)
        shell_reach_limit(shell,
                          text_format("programs start each other more than %d deep", MAX_PROGRAM_DEPTH));
    if (!shell_spend(shell, STEPS_FOR_A_PROGRAM))
        return MAYBE;

    /* As in `entrypoint.sh python train.py`. */
    string_vec given = reading->given_words;
    if (words.count < given.count && words_equal(words, words_from(given, given.count - words.count)))
        shell->around.is_chosen = true;

    struct found_program found = shell_find_program(shell, words.items[0]);
    if (found.path) {
        found.path =
            shim_target(shell_root(shell), shell->directory, shell_value(shell, "PYENV_VERSION"), found.path);
        shell_trace(shell, "runs %s", found.path);
    }

    reading->program_depth++;
    enum truth status = start(shell, found, words);
    reading->program_depth--;
    return status;
}

struct result follow_program(struct shell *process, string_vec words)
{
    variables_keep_exported(&process->variables);

    enum truth status = follow_command(process, words);
    return (struct result){status, process->result.output, process->result.job};
}
