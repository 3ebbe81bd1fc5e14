/* The facts of the image: which workloads the job has, and what would load for each. */
#pragma once

#include "stack/command/command.h"
#include "stack/libraries/driver_files.h"
#include "stack/libraries/workload.h"
#include "stack/python/import_facts.h"
#include "stack/python/wheels.h"

struct stack_request {
    struct image *image;
    const struct command *command;
    const char *python;   /* from the manifest, or NULL */
    string_vec workloads; /* from the manifest */
    string_vec libraries; /* the names of those that the manifest pins */
};

struct stack {
    VEC(struct workload *) workloads; /* the job's own comes first */
    const struct python *python;
    const struct python *job_python; /* the one that runs the job's code; `python:` may name another */
    struct job_imports imports;      /* as JOB_PYTHON resolves them */
    const char *why_no_python;       /* where one was named or found, and could not be read */
    enum confidence confidence;      /* that the job loads what was modelled */
    const char *doubt;               /* why it may load something else */
    wheel_damage_vec wheel_damage;
    struct driver_files driver;
    bool driver_was_sought;
};

struct stack stack_collect(const struct stack_request *request);
/* The first judged workload that loads the named library, or NULL. */
const struct workload *stack_workload_with(const struct stack *stack, const char *library);
const struct library *stack_library(const struct stack *stack, const char *name);
