/* This copy's place in the job, from the variables of torchrun, Kubeflow, an Indexed Job, Slurm or MPI. */
#pragma once

#include "base/environment.h"

enum { DEFAULT_JOIN_PORT = 29417, MAX_MEMBERS = 65536 };

/* A member is one copy of cudagate: a node, or under srun and mpirun a task. -1 and NULL mean unknown. */
struct job_layout {
    int member;
    int members;
    const char *identity; /* tells this job from others; empty if nothing does */

    /* Where member 0 listens. */
    const char *address;
    int port;
    bool port_was_given;

    /* The copies on this node. */
    bool shares_node;
    int local_rank;
    int local_size;    /* 0 if unknown */
    int gpus_per_task; /* that Slurm reserves for this copy alone; 0 if it does not */
};

/* What GIVEN holds comes from options, and wins. */
struct job_layout launcher_layout(const struct environment *environment, struct job_layout given);
/* Whether this copy tests GPU number INDEX of the COUNT that it sees. Each GPU falls to one copy, unless
 * there are more copies than GPUs. */
bool layout_owns_gpu(const struct job_layout *layout, int index, int count);
/* gpu001 of gpu[001-004,007],cpu1. */
const char *slurm_first_host(const char *node_list);
