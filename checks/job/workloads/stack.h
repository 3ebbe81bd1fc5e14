/* The job's GPU stack: which workloads it has, and what would load for each. In this order, they are
 *
 *   - its program, if that uses CUDA, with its plug-ins;
 *   - the frameworks and known packages of its Python, as python_stack.c chooses them;
 *   - a CUDA program among the arguments of a program that we do not know;
 *   - the libraries that a dlopen by name would find;
 *
 * and whatever the manifest names. Other packages are modelled too, each with the reason why the job may do
 * without it. */
#pragma once

#include "image/libraries/driver_files.h"
#include "job/frameworks/workload.h"
#include "job/python/job_imports.h"

/* What the command and the manifest say of the job. */
struct stack_request {
    struct image *image;
    const struct command *command;

    /* From the manifest. */
    const char *python; /* or NULL */
    string_vec workloads;
    string_vec libraries;          /* the names of those that it pins, or whose tests it requires */
    const struct constraint *cuda; /* its pin of the runtime, or NULL */
    bool pins_packages;
    bool is_rehearsed;
};

struct stack {
    workload_vec workloads; /* never empty; the job's own comes first */
    doubt_vec signs;        /* that the job mends its image as it starts */

    const struct python *python;
    const char *why_no_python; /* where one was named or found, and could not be read */
    struct job_imports imports;
    wheel_damage_vec wheel_damage;

    struct driver_files driver;
    bool driver_was_sought;
};

struct stack stack_collect(const struct stack_request *request);
/* For a node with no job: the driver alone, as a program that needs only libc would find it. */
struct stack stack_of_driver(const struct stack_request *request);

const struct workload *stack_workload_named(const struct stack *stack, const char *name);
/* The first judged or pinned workload that loads the named library, or NULL. */
const struct workload *stack_workload_with(const struct stack *stack, const char *library);
const struct library *stack_library(const struct stack *stack, const char *name);

/* Whether the job is a CUDA program, or its code imports a framework. */
bool stack_is_shown_by_job(const struct stack *stack);
/* Whether the job has no CUDA program and its Python no framework, or all of that Python was read and it
 * neither imports a framework nor starts a process. */
bool stack_is_unused_by_job(const struct stack *stack);

/* Gives COMMAND the settings of CUDA and NCCL that the job's own code makes, and the names of all variables
 * that it computes. */
void stack_add_settings(const struct stack *stack, struct command *command);

/* The compilers that make GPU code while the job runs. Their versions are read from their files. */

struct compiler {
    const char *name; /* "Triton's ptxas" or "NVRTC" */
    const char *path;
    struct version version;
    const char *wheel;    /* the package on PyPI that holds one, without its suffix for a CUDA major */
    const char *variable; /* the one that chooses another copy, or NULL */
};

typedef VEC(struct compiler) compiler_vec;

/* Those that the job would use for a GPU of this compute capability. None if that is not in our table. */
compiler_vec compilers_for_gpu(const struct stack *stack, const struct command *command, int capability);

/* Adds to COPIES the paths of other copies of its libraries, in the usual places. This may hang on a mount.
 */
void nearby_find_copies(const struct workload *workload, const struct python *python, string_vec *copies);
