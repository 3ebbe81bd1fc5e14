/* The stages of the gate, for its own files. */
#pragma once

#include "gate/gate_state.h"

/* Starts the driver, and runs every test. */
void run_live_stage(struct gate *gate);

/* One GPU under test. */
struct gpu_worker {
    struct gpu *gpu;
    struct worker *worker;
};

typedef VEC(struct gpu_worker) gpu_worker_vec;

/* The files that a worker must open to have the job's own copy of a library, dependencies first. */
string_vec files_to_open(const struct gate *gate, const char *name);
/* Queues the start of the driver and returns its step. */
struct step *queue_driver_start(const struct gate *gate, struct worker *worker, enum wire_listing listing);
/* A step in which the worker had other files mapped than the job will, or another GPU, shows nothing. */
void invalidate_if_unlike_job(const struct gate *gate, const struct gpu *gpu, struct step *step);
/* Whether the library has only PTX for the GPU. */
bool may_be_compiling(const struct gate *gate, const char *library, const struct gpu *gpu);

/* These do nothing unless the NCCL test spans several nodes. */

/* Comes before any check, so that the others know of this node however its checks end. */
void join_cluster(struct gate *gate);
/* Holds the tests that each GPU took alone against those of the other nodes' GPUs. */
void compare_with_cluster(struct gate *gate);
/* Tells the others this node's verdict, and adds to the report what they found. */
void agree_on_verdict(struct gate *gate);

/* The stage that needs only files: what the command would load, and whether that works. */

/* Follows the command, and models what it loads. */
void collect_files(struct gate *gate);
/* Returns whether the files could be judged. */
bool run_file_stage(struct gate *gate);

/* The same two steps for one command, so that a change to it can be tried. */
struct stack collect_command_stack(const struct gate *gate, const struct command *command);
void judge_command_stack(const struct gate *gate, const struct command *command, const struct stack *stack,
                         struct report *report);

/* The stage in which the job's own interpreter repeats the job's imports. docs/rehearsal.md has the rules.
 */

/* It confirms or clears findings of the file stage, so it comes before any search for their fixes. */
void run_rehearsal_stage(struct gate *gate);

/* The fixes that are found after the findings. cudagate never applies one. */

/* Gives findings a change of environment, where the loader model shows that the finding goes and no new one
 * comes. */
void run_fix_stage(struct gate *gate);
/* Gives findings the fixes that depend on the hosts, once those have been judged. */
void finish_pip_fixes(struct gate *gate);
