/* Starting the job. */
#pragma once

#include "request/options.h"

/* Becomes the job. If that fails, it says why and returns 126 or 127. */
int launch_exec(char **command);
/* Stays as the job's parent, and returns its status. The signals must have been taken over. */
int launch_supervised(const struct options *options);
