/* Follows a program as exec would start it, and decides which of a command's programs is the job.
 *
 *     tini -- ./entry.sh python train.py
 *
 * tini has a row in known/wrappers.c, which says where its command starts. entry.sh has a #! line that names
 * a shell, so the script is evaluated, and each program that it starts comes back here. A `mkdir` or a `pip`
 * has a row in known/programs.c, which says what it may change. Any other program is offered as the job.
 */
#pragma once

#include "job/command/shell/shell.h"
#include "known/programs.h"

/* follow.c */

/* PROCESS, a copy of its parent, becomes the program. Returns what the parent gets. */
struct result follow_program(struct shell *process, string_vec words);
/* The same for a wrapper, which goes on in its own process. */
enum truth follow_command(struct shell *shell, string_vec words);

/* jobs.c */

/* How much a program looks like the job. Of those with the highest precedence, the last to start is the job.
 */
enum precedence {
    PRECEDENCE_EVERYDAY, /* sleep, sshd */
    PRECEDENCE_HELPER,   /* `python -c`, a program that `if` tests, a system program with no sign of CUDA */
    PRECEDENCE_PROGRAM,
    PRECEDENCE_CHOSEN, /* a launcher, or the arguments that the script was given */
};

/* A program that was started, and may be the job. */
struct job {
    enum precedence precedence;
    string_vec words;
    const char *program;
    const char *python;
    const char *python_reason;
    struct python_code python_runs;
    struct python_code python_launches;
    bool is_everyday;
    const struct doubt *unknown_program;
    doubt_vec signs; /* besides those of the history */

    /* job_offer fills these in. */
    struct shell *process;
    struct history history;
    const struct job *replaced;
};

void job_offer(struct shell *shell, struct job job);
void job_offer_unknown(struct shell *shell, enum precedence precedence, const char *reason);
/* The job after a branch that cannot be decided. NULL stands for none. */
const struct job *jobs_join(const struct shell *shell, const struct job *a, const struct job *b);

bool program_links_cuda(const struct shell *shell, const char *path);
/* The paths that match PATTERN in the interpreter's own site-packages. */
string_vec python_files(const struct shell *shell, const char *python, const char *pattern);

/* arguments.c: tells another program's options from the command that follows them. */

struct given_option {
    const char *name;
    const char *value;        /* "" for a flag */
    const char *second_value; /* or NULL */
};

struct arguments {
    const char *program; /* its path, for a wrapper */
    VEC(struct given_option) options;
    string_vec rest;
    const char *obstacle; /* an option that is not known, or a word that is computed. REST starts there. */
};

/* Reads options up to the first other word. */
struct arguments arguments_read(string_vec words, const struct option_syntax *syntax);
/* For a program that starts no command: every option, with the next word as its value. */
struct arguments arguments_scan(string_vec words);
/* A strong sign if any option has one of these names. NAMES may be NULL. */
void arguments_may_install(struct shell *shell, const struct arguments *arguments, const char *names);
/* The value of the last option that has one of these names, or NULL. NAMES may be NULL. */
const char *arguments_get(const struct arguments *arguments, const char *names);
/* The same for a top-level KEY in the text of a program's CONFIG, which may be NULL. It is UNKNOWN if that is
 * neither YAML nor JSON. */
const char *yaml_setting(const char *config, const char *key);

/* tools.c, wrappers.c and startup.c. PATH is the program's, and WORDS include its name. */

enum truth tool_run(struct shell *shell, const struct tool *tool, string_vec words);
/* False for `uv sync` and the like, which start no command. */
bool wrapper_applies(const struct wrapper *wrapper, string_vec words);
enum truth wrapper_run(struct shell *shell, const struct wrapper *wrapper, const char *path,
                       string_vec words);
enum truth startup_run(struct shell *shell, const char *path, string_vec words);
/* Turns the process into a new shell, which has read nothing yet. DIALECT is a name such as "bash". */
void startup_reset(struct shell *shell, const char *dialect);

/* launchers.c */

/* Sets the process's demand and the launcher's settings. WORDS start with the launcher's name. JOB gets the
 * Python code that it launches. If that is another program instead, its words are returned. */
string_vec launcher_read(struct shell *shell, const struct launcher *launcher, string_vec words,
                         struct job *job);
void launcher_read_mpirun(struct shell *shell, const struct arguments *arguments, const char *program);

/* conda.c and projects.c. Each `enter` does to the process what `NAME run` does before its command. */

/* The name by which the shell functions of conda and its like reach their model. No file can have it. */
#define CONDA_FUNCTION "/"

/* The first word is the program's path. */
enum truth conda_run_function(struct shell *shell, string_vec words);
/* Any verb but `run`. */
enum truth conda_run_program(struct shell *shell, const char *path, string_vec words);
/* Sources any file, and knows conda.sh and conda's bin/activate. */
enum truth conda_or_script_source(struct shell *shell, const char *name);
void conda_enter(struct shell *shell, struct arguments *arguments);
void conda_enter_environment(struct shell *shell, const char *root, const char *name);
void uv_enter(struct shell *shell, struct arguments *arguments);
void pixi_enter(struct shell *shell, struct arguments *arguments);
void poetry_enter(struct shell *shell, struct arguments *arguments);
