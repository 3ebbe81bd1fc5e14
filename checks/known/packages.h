/* Python packages that are no frameworks, and of which more is known than their files show. */
#pragma once

#include "base/text.h"

/* A package, and the compiled modules that it loads. Files are patterns relative to the package, with blanks
 * between them. */
struct known_package {
    const char *name;      /* as imported */
    const char *framework; /* that it imports first, or NULL */

    const char *modules;
    bool needs_only_one;          /* MODULES are alternatives. */
    bool has_one_for_each_cuda;   /* MODULES are alternatives, named after the framework's CUDA. */
    const char *optional_modules; /* those that only some jobs call */

    /* Where only some releases cannot do without MODULES: a file of theirs, and a line of it that is not
     * indented. */
    const char *needed_if_file;
    const char *needed_if_line;
    bool is_never_needed;

    bool always_runs_kernels; /* A job that imports it runs its device code. */
};

typedef VEC(const struct known_package) known_package_vec;
extern const known_package_vec known_packages;

/* NULL if NAME has no row. */
const struct known_package *known_package_named(const char *name);

/* Patterns for the packages of which an interpreter that serves GPU jobs has at least one. */
extern const char gpu_packages[];

/* Whether the package NAME is a launcher or a server, whose code is not the job's own even where the command
 * starts it. */
bool package_serves_other_code(const char *name);
/* Whether it is published under several names that write the same files, such as one for each CUDA. */
bool distribution_has_variants(const char *name);

/* What packages need to compile kernels as a job runs. */

enum jit_tool { TOOL_PTXAS, TOOL_LIBDEVICE, TOOL_NVVM, TOOL_NVCC, TOOL_C_COMPILER, TOOL_PYTHON_HEADERS };

const char *jit_tool_name(enum jit_tool tool);

enum jit_compiler { COMPILES_WITH_TRITON, COMPILES_WITH_NVCC };

/* A package that is no framework, and that compiles in the ordinary course of its work. */
struct jit_package {
    const char *name; /* as imported */
    enum jit_compiler compiler;
    const char *prebuilt; /* a distribution that holds its kernels ready-made, or NULL */
};

/* NULL unless the package NAME compiles in this way. */
const struct jit_package *jit_package_named(const char *name, enum jit_compiler compiler);
