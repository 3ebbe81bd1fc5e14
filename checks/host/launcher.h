/* This copy's place in the job, from the variables of torchrun, Kubeflow, an Indexed Job, Slurm or MPI. */
#pragma once

#include "base/environment.h"

enum { DEFAULT_JOIN_PORT = 29417, MAX_MEMBERS = 65536 };

/* A member is one copy of cudagate: a node, or under srun and mpirun a task. -1 and NULL mean unknown. */
struct job_layout {
    int member, members, port;
    const char *address; /* member 0's */
    bool shares_node;
    int local_rank;
};

/* What GIVEN holds comes from options, and wins. */
struct job_layout launcher_layout(const struct environment *environment, struct job_layout given);
/* gpu001 of gpu[001-004,007],cpu1. */
const char *slurm_first_host(const char *node_list);
