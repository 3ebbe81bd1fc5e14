/* After a supervised job has failed: was it the out-of-memory killer, or did a GPU go bad under it? */
#pragma once

#include "checker.h"
#include "process/supervisor.h"

/* CHECKER is the one that let the job start. The work is done in a child, under a deadline. */
void post_mortem_run(const struct checker *checker, struct job_ending ending);
