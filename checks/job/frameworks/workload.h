/* A workload is one thing that the job runs or imports, with all that would load for it. */
#pragma once

#include "base/doubt.h"
#include "image/libraries/cudnn.h"
#include "image/libraries/fatbin.h"
#include "image/libraries/versions.h"
#include "known/libraries.h"
#include "known/packages.h"

/* One of NVIDIA's libraries, or one of the workload's own that holds device code. */
struct library {
    const char *name;
    const char *soname;
    const char *path;
    const char *found_by;
    const struct nvidia_library *kind; /* NULL for the workload's own */
    const struct object *object;
    struct found_version version;
    string_vec shadowed;
    const struct device_code *code; /* NULL where it was not read */
    bool code_is_judged;            /* The job needs it, and its headers tell the whole truth. */
    bool is_static;                 /* linked into OBJECT */
};

/* What a framework's own files say about how it was built. */
struct build {
    const char *release;
    bool is_cpu_only;
    struct version cuda;
    struct version cudnn;
    bool skips_cudnn_check;
    string_vec requirements;
    const struct distribution *distribution; /* pip's record of it, or NULL */
    const struct distribution *displaced;    /* a CUDA build whose files this CPU build overwrote, or NULL */
};

struct workload {
    /* What it is. */
    const char *name;
    const char *path;
    const struct framework *framework;
    const struct workload *loaded_after; /* the framework whose libraries it shares, or NULL */
    const struct python *python;         /* the interpreter that loads it, or NULL */
    const struct job_import *import;     /* where the job imports it, or NULL */
    struct build build;
    bool is_bare; /* only what a dlopen by name finds */

    /* What it is to the job. */
    bool is_named;    /* by the manifest */
    bool is_pinned;   /* The manifest's versions speak of its libraries. */
    bool is_in_stack; /* It is part of the job's GPU stack. */
    doubt_vec doubts; /* those that concern this workload in particular, such as why it is not in the stack */
    doubt_vec kernel_doubts; /* that the job ever runs its device code */

    /* Why there is nothing to judge. */
    bool is_absent;
    const char *why_unchecked;

    /* What loads for it. With LOADED_AFTER, only what that framework does not hold already. */
    struct process *process;
    object_vec objects;
    struct map objects_by_identity;
    problem_vec problems;
    VEC(struct library) libraries;
    struct cudnn_loading cudnn;
    const char *driver_name;  /* what it opens in place of libcuda.so.1, or NULL */
    bool needs_preload_call;  /* It finds its wheels only if the job loads them first. */
    VEC(enum jit_tool) tools; /* those that it would run to compile kernels, and would not find */
};

typedef VEC(struct workload *) workload_vec;

/* Adds the program of its process, all that that links, and their problems. */
void workload_take_program(struct workload *workload);
/* Adds the files that its process has opened since the checkpoint, and the problems that it has met. */
void workload_take_loads(struct workload *workload, struct checkpoint since);
/* Opens the parts of its cuDNN, if it has one. */
void workload_open_cudnn(struct workload *workload, struct cudnn_caller caller);
/* Once all is loaded, picks out NVIDIA's libraries and those with device code. */
void workload_find_libraries(struct workload *workload);
/* Reads the versions that are slow to find, too. */
void workload_read_all_versions(struct workload *workload);

enum code_extent { CODE_FOR_THE_VERDICT, CODE_OF_EVERY_LIBRARY };

void workload_read_device_code(struct workload *workload, enum code_extent extent);

/* Takes it out of the stack, with a doubt for this reason, unless the manifest names it. */
void workload_leave_out(struct workload *workload, const char *why);

const struct library *workload_library(const struct workload *workload, const char *name);
/* Whether the cuDNN that would load is older than the one that its framework was built with. */
bool workload_cudnn_is_too_old(const struct workload *workload);
/* Whether all that it needs would load, and its cuDNN would serve. */
bool workload_is_sound(const struct workload *workload);
/* The CUDA runtime that it needs a driver for. */
struct version workload_cuda(const struct workload *workload);
/* Whether PROCESS holds device code, or needs a CUDA library. */
bool process_uses_cuda(const struct process *process);
