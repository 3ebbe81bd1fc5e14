/* The parts of a command's reading: what it names, what it gives Python to run, and what it asks for. */
#pragma once

#include "base/text.h"

/* A PLACE is FILE:LINE, or for text that is in no file, a phrase such as "sh -c:1". */
struct mention {
    const char *text;
    const char *place;
};

typedef VEC(struct mention) mention_vec;

enum python_code_kind {
    PYTHON_CODE_UNKNOWN, /* standard input, a prompt, or an argument that is computed */
    PYTHON_CODE_SCRIPT,  /* TEXT is an absolute path. A console script is one too. */
    PYTHON_CODE_MODULE,  /* TEXT is the name after -m */
    PYTHON_CODE_TEXT,    /* TEXT is the code after -c */
};

struct python_code {
    enum python_code_kind kind;
    const char *text;
    const char *flags; /* the interpreter's options that take no value, as in "-I-s"; may be NULL */
};

typedef VEC(struct python_code) python_code_vec;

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
    const char *source;            /* such as "torchrun --nproc-per-node 8" */
    double gpu_memory_share;       /* of each GPU, that a server refuses to start without; or 0 */
    const char *gpu_memory_source; /* such as "vllm --gpu-memory-utilization 0.85" */
    bool uses_nccl;
    bool is_upper_bound; /* COUNT GPUs are on offer to the job's tasks, which may take fewer. */
};

/* Rows of known/launchers.c. */
typedef VEC(const struct launcher_setting *) setting_vec;
