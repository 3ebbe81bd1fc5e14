/* Starting the probe as a child, apart from the terminal and from the job's own NCCL. */
#pragma once

#include "base/environment.h"

#include <sys/types.h>

struct probe_process {
    pid_t pid;  /* It leads a process group of its own. */
    int socket; /* for commands and replies */
    int output; /* its stdout and stderr; it does not block */
};

/* Sets errno if it fails. A probe that cannot be executed says so in its first reply. */
bool probe_process_start(const struct environment *job_environment, struct probe_process *process);
