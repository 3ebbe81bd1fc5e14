/* A workload is one thing that the job runs or imports, with all that would load for it. */
#pragma once

#include "nvidia/libraries.h"
#include "stack/command/confidence.h"
#include "stack/libraries/cudnn.h"
#include "stack/libraries/fatbin.h"
#include "stack/libraries/version_marks.h"

/* One of NVIDIA's libraries, or one of the workload's own that holds device code. */
struct library {
    const char *name, *soname, *path, *found_by;
    const struct nvidia_library *kind; /* NULL for the workload's own */
    const struct object *object;
    struct found_version version;
    string_vec shadowed;
    const struct device_code *code; /* NULL where it was not read */
    bool code_is_judged;            /* Its layout is known, so its headers tell the whole truth. */
    bool is_static;                 /* linked into OBJECT */
};

/* What a framework's own files say about how it was built. */
struct build {
    const char *release;
    bool is_cpu_only;
    struct version cuda, cudnn;
    bool skips_cudnn_check;
    string_vec requirements;
    const struct distribution *distribution; /* pip's record of it, or NULL */
    const struct distribution *displaced;    /* a CUDA build whose files this CPU build overwrote, or NULL */
};

/* Something that a workload needs when it compiles kernels during the job, and would not find. */
struct missing_tool {
    const char *name;
    const char *wheel;  /* the package on PyPI that supplies it, or NULL */
    const char *advice; /* the cure, where there is no such wheel */
};

struct workload {
    const char *name, *path;
    const struct framework *framework;
    const struct workload *loaded_after; /* the framework whose libraries it shares, or NULL */
    struct build build;
    const struct python *python;     /* the interpreter that loads it, or NULL */
    const struct job_import *import; /* where the job imports it, or NULL */
    const char *doubt;               /* why the job may never load it, as a clause; or NULL */
    enum confidence confidence;      /* that the job loads it, if it is judged in spite of a doubt */
    bool is_pinned;                  /* The manifest's versions speak of its libraries. */
    bool is_named;                   /* by the manifest */
    bool is_judged;                  /* If not, its findings are warnings. */
    bool is_bare;                    /* only what a dlopen by name finds */
    bool is_absent;
    const char *why_unchecked;
    bool needs_preload_call; /* It finds its wheels only if the job loads them first. */

    struct process *process;
    object_vec objects;
    problem_vec problems;
    VEC(struct library) libraries;
    struct cudnn_loading cudnn;
    string_vec missing_tools;
    VEC(struct missing_tool) tools;
    string_vec alternatives; /* directories with other copies of its libraries; filled only to find a fix */
};

/* Models cuDNN's parts, then records what PROCESS holds beyond the checkpoint SINCE. */
void workload_record(struct workload *workload, struct process *process, struct checkpoint since,
                     struct cudnn_caller caller);
/* Reads the versions that are slow to find, too. */
void workload_read_all_versions(struct workload *workload);
/* Reads the device code that a verdict needs, or with ALL that of every library. */
void workload_read_device_code(struct workload *workload, bool all);

const struct library *workload_library(const struct workload *workload, const char *name);
/* The CUDA runtime that it needs a driver for. */
struct version workload_cuda(const struct workload *workload);
/* Whether PROCESS holds device code, or needs a CUDA library. */
bool process_uses_cuda(const struct process *process);
