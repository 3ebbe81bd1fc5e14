/* Starting the job. */
#pragma once

/* Becomes the job. If that fails, it says why and returns 126 or 127. */
int launch_exec(char **command);
