/* The doubts that several rules share. Each function returns SCOPE, with the doubt added if it holds. */
#pragma once

#include "job/workloads/stack.h"
#include "verdict/report.h"

/* For a fault that depends on the image's files or search paths, which the job may change as it starts. */
struct scope scope_of_command(struct scope scope, const struct command *command);
struct scope scope_of_stack(struct scope scope, const struct stack *stack);
struct scope scope_of_workload(struct scope scope, const struct stack *stack,
                               const struct workload *workload);
/* For a fault that no change of the image's files would cure. */
struct scope scope_without_signs(struct scope scope);

/* Frameworks link NCCL whether or not the job uses it. */
bool job_uses_nccl(const struct report *report);
struct scope scope_of_nccl(struct scope scope);
/* For a fault on one GPU, where another could run the job. */
struct scope scope_of_spare_gpu(struct scope scope);
/* For a fault that one of the variables CURES, other than those of EXCEPT, could cure, where the job may set
 * it to a value that the test did not have. Both are globs, with spaces between them. */
struct scope scope_of_unknown_settings(struct scope scope, const struct command *command, const char *cures,
                                       const char *except);

/* For a framework that lacks CUDA altogether, and that serves the CPU too. */
void doubt_that_gpu_is_meant(struct finding *finding);
/* For a libcuda of the image's, in a directory that comes after the one where hosts mount theirs. */
void doubt_that_images_driver_loads(struct finding *finding, const struct driver_files *files);
