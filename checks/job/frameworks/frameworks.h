/* What the model knows of one framework, and the steps from which its file builds that. Every rule is taken
 * from the real package, and tests/frameworks holds it against the real interpreter. */
#pragma once

#include "job/frameworks/workload.h"
#include "job/python/job_imports.h"

/* One package on its way into its interpreter. */
struct import {
    struct image *image;
    const struct environment *environment;
    const struct python *python;
    const struct job_imports *job;
    struct workload *workload; /* Its path is the package's directory. */

    struct process *process;
    struct checkpoint start; /* of the present step: the import, or the first use */
    struct cudnn_caller cudnn_caller;
};

struct framework {
    const char *name; /* as imported */
    const char *title;
    const char *marker;      /* a file, relative to the package, that only a real install has */
    const char *module;      /* the file that its import opens, after LOAD_AT_IMPORT; or NULL */
    const char *gpu_package; /* what to install for a CUDA build */

    /* Of these, only READ_BUILD is required. */
    bool (*is_used_for_gpu)(const struct import *import);
    void (*read_build)(struct import *import);
    void (*load_at_import)(struct import *import);
    void (*load_at_first_use)(struct import *import);
    void (*find_missing_tools)(const struct import *import);

    /* Names of NVIDIA's libraries, for import_preload_wheels and import_open_libraries. */
    const char *preloads;
    const char *opens;
    const char *may_open;

    const char *own_libraries; /* A module that links a file whose name starts so is loaded after it. */

    bool runs_on_cpu_too; /* One wheel serves CPU and GPU, so having no CUDA at all may be intended. */
    /* The extra that brings its CUDA wheels, if it passes over other wheels in silence. */
    const char *cuda_extra;
    bool uses_systems_toolkit; /* With no `workload:`, pins speak of the copies on the loader's path. */
};

/* The package's files. A PATTERN is relative to its directory. These give NULL where nothing matches. */
const char *import_file(const struct import *import, const char *pattern);
const char *import_file_text(const struct import *import, const char *pattern);
const struct elf *import_elf(const struct import *import, const char *pattern);
/* The string that the first line of SOURCE that starts with NAME assigns, without its quotes. */
const char *assigned_text(const char *source, const char *name);
/* Fills in the release and the requirements from pip's record of the distribution that matches PATTERN. */
void import_read_record(struct import *import, const char *pattern);

/* A wheel's copy of a library, anywhere on sys.path, or NULL. */
const char *import_find_in_wheels(const struct import *import, const char *folder, const char *pattern);
/* The soname of a library for the CUDA or cuDNN major that the framework was built with, or NULL. */
const char *import_soname(const struct import *import, const char *library_name);
/* The major of libSTEM that ELF needs, or names as a string. */
struct version import_major_wanted(const struct elf *elf, const char *stem);

/* Whether the job may import the installed package NAME, itself or through another. That is
 * always so where the code that imports this workload has not been seen. */
bool import_may_come_with(const struct import *import, const char *name);
/* Whether the job is known to import it. */
bool import_comes_with(const struct import *import, const char *name);

/* The steps of loading. Each does nothing once an earlier one has failed. */
bool import_has_failed(const struct import *import);
void import_open_module(struct import *import, const char *pattern, unsigned flags);
/* Opens the wheels' copies of the row's PRELOADS, where there are any. */
void import_preload_wheels(struct import *import);
/* Opens the row's OPENS and MAY_OPEN by name, from the loaded file whose name starts with OPENER. */
void import_open_libraries(struct import *import, const char *opener, unsigned flags);
/* The workload's loaded file whose name starts with PREFIX, or NULL. */
const struct object *import_loaded_file(const struct import *import, const char *prefix);

/* The frameworks that the model knows. Each is defined in the file of its name. */

extern const struct framework pytorch_framework;
extern const struct framework jax_framework;
extern const struct framework tensorflow_framework;
extern const struct framework onnxruntime_framework;
extern const struct framework ctranslate2_framework;
extern const struct framework cupy_framework;
extern const struct framework paddle_framework;
extern const struct framework tensorrt_framework;
extern const struct framework tensorrt_lean_framework;
extern const struct framework numba_framework;

typedef VEC(const struct framework *const) framework_vec;

/* In order of precedence: where nothing shows which is the job's, it is the first that is built for CUDA. */
extern const framework_vec all_frameworks;
const struct framework *framework_named(const char *name);
/* The framework that ELF links, or NULL. */
const struct framework *framework_linked_by(const struct elf *elf);
string_vec framework_names(void);

/* The tools that a package runs when it compiles kernels during the job. Each function adds those that it
 * would not find to the workload. */

void jit_tools_for_xla(const struct import *import);
void jit_tools_for_triton(const struct import *import);
void jit_tools_for_numba(const struct import *import);
/* For a package that is no framework. Most need nothing. */
void jit_tools_for_package(const struct import *import);

/* Whether the job's code, or a package that it loads, shows that it runs Triton. PyTorch's requirement of
 * Triton does not. */
bool job_uses_triton(const struct python *python, const struct job_imports *job);
