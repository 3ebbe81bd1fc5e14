/* What COMMAND will really run, seen through wrappers, #! lines, launchers, environment managers and shell
 * scripts. Nothing is run to find out. docs/commands.md has the rules. */
#pragma once

#include "base/environment.h"
#include "stack/command/confidence.h"
#include "stack/loader/image.h"

enum { MAX_SIDES = 4 };

enum python_code_kind {
    PYTHON_CODE_UNKNOWN, /* standard input, a prompt, or an argument that is computed */
    PYTHON_CODE_SCRIPT,  /* TEXT is an absolute path. A console script is one too. */
    PYTHON_CODE_MODULE,  /* TEXT is the name after -m */
    PYTHON_CODE_TEXT,    /* TEXT is the code after -c */
};

struct python_code {
    enum python_code_kind kind;
    const char *text;
};

enum demand_kind {
    DEMAND_UNKNOWN,   /* The command does not say, or it counts for a job of several nodes. */
    DEMAND_EVERY_GPU, /* one process for each GPU that is visible */
    DEMAND_GPUS,      /* COUNT GPUs of this node */
    DEMAND_PROCESSES, /* COUNT processes on this node, which usually take a GPU each */
};

/* What a launcher's options ask of this node. */
struct demand {
    enum demand_kind kind;
    int count;
    const char *source; /* such as "torchrun --nproc-per-node 8" */
    bool uses_nccl;
};

/* The job, on one side of each branch that cannot be decided. A PLACE is FILE:LINE, or for text that is in
 * no file, a phrase such as "sh -c:1". */
struct command {
    string_vec words; /* as they were given */
    int exec_error;   /* the errno that exec would give for them, or 0 */
    const char *why_not_executable;

    /* The job's process. */
    struct image *image; /* Its working directory is the job's. */
    struct environment environment;
    struct map places_by_variable; /* See command_place_of. */
    string_vec job_words;          /* with "?" for what is computed */
    const char *place;             /* where a script starts the job, or NULL */
    const char *program;           /* an ELF program other than Python, or NULL */

    const char *python;
    const char *python_reason;
    string_vec python_arguments;
    struct python_code python_runs;     /* what the interpreter itself is given, such as torchrun */
    struct python_code python_launches; /* what that launcher starts in turn, with the same interpreter */

    struct demand demand;

    enum confidence confidence;
    const char *doubt;  /* why the reading is not certain, with its place */
    const char *branch; /* With several sides: the undecided branch that parts them, with its place. */
    bool may_set_gpu_variables; /* A script may set NCCL_*, CUDA_* or FI_* to values that are not known. */

    const char *indirect_through; /* the first shell or manager on the way to the job, or NULL */
    bool launches_several_gpus;   /* the same as demand.uses_nccl */
};

typedef VEC(struct command) command_vec;

/* From one to MAX_SIDES sides, which differ in something that the checks depend on. */
command_vec command_sides(struct image *image, const struct environment *environment, string_vec words);
/* The first side alone. */
struct command command_resolve(struct image *image, const struct environment *environment, string_vec words);

/* Where the command last set or unset the variable, or NULL if the job inherits it. */
const char *command_place_of(const struct command *command, const char *variable);
/* Whether the job will use the visible GPU of this index, as far as the command says. */
bool command_uses_gpu(const struct command *command, int index);

/* As execvp searches. NULL if there is no such executable. */
const char *command_find(struct image *image, const struct environment *environment, const char *name);
