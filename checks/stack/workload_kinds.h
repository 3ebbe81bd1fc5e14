/* How each kind of workload is loaded: a program, a framework, a package, a file, or a bare dlopen. */
#pragma once

#include "stack/frameworks/frameworks.h"
#include "stack/stack.h"

struct collector {
    const struct stack_request *request;
    struct image *image;
    const struct environment *environment;
    struct stack stack;
};

/* NULL if it is not named, and does not use CUDA. */
struct workload *program_workload(struct collector *collector, const char *name, const char *path);
/* NULL if it is not installed. */
struct workload *framework_workload(struct collector *collector, const struct framework *framework);
/* These two add PyTorch to the stack, if the modules need it and it is not there yet. */
struct workload *package_workload(struct collector *collector, const char *name);
struct workload *file_workload(struct collector *collector, const char *path);
struct workload *bare_workload(struct collector *collector);

struct workload *find_workload(const struct collector *collector, const char *name);
