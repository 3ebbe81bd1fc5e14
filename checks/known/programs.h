/* The programs that start commands use: everyday tools, wrappers and launchers. Each list in a row holds
 * names with spaces between them, and may be NULL. In a long option, `_` and `-` are the same. */
#pragma once

#include "base/text.h"

enum tool_kind {
    TOOL_READER,     /* It changes no file. */
    TOOL_SETTER,     /* What it prints for `eval` sets nothing that a job's libraries depend on. */
    TOOL_MAKER,      /* It makes its operands, empty, or changes their modes. */
    TOOL_WRITER,     /* It writes or removes its operands. */
    TOOL_COPIER,     /* It puts its operands at the last one. */
    TOOL_SERVICE,    /* It may make any file but a library. */
    TOOL_LDCONFIG,   /* It may put the image's libraries on the loader's search path. */
    TOOL_INSTALLER,  /* It may change any file. */
    TOOL_SUPERVISOR, /* It starts programs in a way that is not followed. */
};

#define ANY_FILE "*"
#define ANY_TREE "**"

struct tool {
    const char *names;
    enum tool_kind kind;
    const char *output_options; /* Their value is a path that it writes. */
    const char *default_output; /* without one of those: a file, or a tree, where it runs */
    const char *queries;        /* With one of these as its verb or first option, it only reads. */
};

struct option_syntax {
    const char *flags;
    const char *with_value;
    const char *with_two_values;
    bool others_take_a_value;      /* Otherwise an option that is not listed stops the reading. */
    bool has_words_after_one_dash; /* Then -npersocket is --npersocket, and not -n with a value. */
};

/* What a wrapper does that the columns of its row cannot say. */
enum wrapper_model {
    WRAPPER_PLAIN,
    WRAPPER_ENV,
    WRAPPER_SU,
    WRAPPER_MPIRUN,
    WRAPPER_SRUN,
    WRAPPER_CUDAGATE,
    WRAPPER_CONDA,
    WRAPPER_UV,
    WRAPPER_PIXI,
    WRAPPER_POETRY,
};

/* A program that is started as: NAME [OPTIONS] [VERB [OPTIONS]] [OPERAND] [VARIABLE=VALUE...] COMMAND. */
struct wrapper {
    const char *names;
    struct option_syntax syntax;
    const char *verb;
    enum wrapper_model model;
    bool has_operand;
    bool takes_assignments;
    bool starts_several; /* with a colon between the commands */

    /* The options whose value is... */
    const char *directory;
    const char *assignment;
    const char *variable_to_unset;
    const char *library_path;
    const char *user;
    const char *group;

    const char *installing_options; /* With one of these, it may install packages first. */
    const char *hiding_options;     /* With one of these, the job's variables are not known. */
    bool hides_variables;           /* The same holds always, since its configuration decides. */
    bool operand_is_user;
    const char *default_user;
    bool sets_home;
};

/* How a launcher's options count processes or GPUs. */
enum launcher_model {
    LAUNCHER_TORCHRUN,
    LAUNCHER_ACCELERATE,
    LAUNCHER_DEEPSPEED,
    LAUNCHER_HOROVOD,
    LAUNCHER_SERVER,
    LAUNCHER_RAY,
};

/* A variable that a launcher gives its processes, unless it is set already. */
struct launcher_setting {
    const char *name;
    const char *value;
    const char *enabling_options; /* These make it 1, even if it is set. */

    /* If these are given, it is set only for several GPUs, one with this in its name, on an older driver. */
    const char *gpu_name;
    const char *below_driver;
};

/* The options of a server that takes as many GPUs as three sizes multiplied. The usual name comes first. */
struct server {
    const char *tensor_size;
    const char *pipeline_size;
    const char *replicas;
    const char *sharing_options; /* With one of these, the replicas share their GPUs. */
    const char *hiding_options;  /* With one of these, the count for this node is not known. */
    const char *usual_settings;  /* as OPTION=VALUE. Given so, one of those changes nothing. */
    bool may_turn_to_ray;        /* by itself, when the node has too few GPUs */
};

/* A server that refuses to start unless a share of each GPU's memory is free. */
struct memory_option {
    const char *name;
    const char *package;
    const char *first_release; /* that refuses */
    /* A release whose FILE, under site-packages, holds this TEXT takes the share as a limit only. */
    const char *file;
    const char *text;
};

enum { MAX_LAUNCHER_SETTINGS = 3 };

struct launcher {
    const char *names;   /* of its programs and modules */
    const char *verb;    /* the first argument of those is one of these */
    const char *aliases; /* programs and modules that take no verb */
    enum launcher_model model;
    struct option_syntax syntax; /* A server starts no script, and has none. */
    struct launcher_setting settings[MAX_LAUNCHER_SETTINGS];
    struct server server;
    struct memory_option memory;
    const char *installing_options; /* as for a wrapper */
};

/* Each gives NULL for a name that no row has. */
const struct tool *tool_named(const char *name);
const struct wrapper *wrapper_named(const char *name);
const struct launcher *launcher_named(const char *name, const char *first_argument);

static inline bool is_listed(const char *name, const char *list)
{
    return list && text_is_one_of(name, list);
}
