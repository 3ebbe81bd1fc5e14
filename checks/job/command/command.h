/* What COMMAND will really run, seen through wrappers, #! lines, launchers, environment managers and shell
 * scripts. Nothing is run to find out. docs/commands.md has the rules. */
#pragma once

#include "base/doubt.h"
#include "base/environment.h"
#include "job/command/launch.h"
#include "job/command/search.h"

struct command {
    string_vec words; /* as they were given */
    int exec_error;   /* the errno that exec would give for them, or 0 */
    const char *why_not_executable;

    /* The job's process. */
    struct image *image; /* Its working directory is the job's. */
    struct environment environment;
    struct map places_by_variable; /* See command_place_of. */
    string_vec computed_variables; /* ENVIRONMENT has their certain directories, or their old values. */
    setting_vec node_settings;     /* Its launcher makes these only on some nodes. */
    string_vec job_words;          /* with "?" for what is computed */
    const char *place;             /* where a script starts the job, or NULL */
    const char *program;           /* an ELF program other than Python, or NULL */

    const char *python;
    const char *python_reason;
    struct python_code python_runs;     /* what the interpreter itself is given, such as torchrun */
    struct python_code python_launches; /* what that launcher starts in turn, with the same interpreter */

    struct demand demand;
    bool may_set_gpu_variables; /* Text that could not be read may have set any variable. */

    const struct doubt *unknown_program; /* the sign that the job's program is not known, or NULL */
    bool is_everyday;                    /* The job is a bare shell, or a tool such as `ls` or `sshd`. */
    const char *user; /* as given to `gosu` or its like: NAME, UID or UID:GID; or NULL for ours */

    /* What runs before the job. */
    doubt_vec signs;              /* that it may cure any library's fault */
    mention_vec named_libraries;  /* its commands' words that hold ".so" */
    mention_vec written_paths;    /* absolute; all that lies below one may be written too */
    python_code_vec python_steps; /* which may hold signs too */

    const char *indirect_through;  /* the first shell or manager on the way to the job, or NULL */
    const struct command *earlier; /* the program before it in the script, if that may be the job; or NULL */
    string_vec gate_words;         /* of the first `cudagate` in the command, with "?" for what is computed */
};

struct command command_resolve(struct image *image, const struct environment *environment, string_vec words);

/* Where the command last set or unset the variable, or NULL if the job inherits it. */
const char *command_place_of(const struct command *command, const char *variable);
/* Whether the job will use the visible GPU of this index, as far as the command says. */
bool command_uses_gpu(const struct command *command, int index);
/* False if a script may show the job other GPUs than its ENVIRONMENT says. */
bool command_sees_known_gpus(const struct command *command);
/* Whether the variable is one that changes what the live tests find. */
bool is_gpu_variable(const char *name);
