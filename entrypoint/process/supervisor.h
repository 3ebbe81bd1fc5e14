/* --supervise: staying as the job's parent, without the job or whoever started it being the worse for it.
 * The job keeps our process group and our terminal. We pass on signals, and stop and die as it does. */
#pragma once

#include <stdbool.h>

struct job_ending {
    int exit_code;        /* as a shell gives it */
    int signal;           /* that killed it, or 0 */
    bool was_told_to_end; /* by a signal such as SIGTERM, so that its failure needs no explaining */
};

/* The signals must have been taken over. Where no process can be made, this one becomes the job. */
struct job_ending supervisor_run(char **command);
/* Dies of the job's signal, if it had one and we can. Otherwise it returns the job's exit code. */
int supervisor_end_alike(struct job_ending ending);
