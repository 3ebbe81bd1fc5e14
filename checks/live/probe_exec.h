/* Running the embedded probe, wherever the container's security settings leave a way. */
#pragma once

#include "base/environment.h"

#define PROBE_NAME "cudagate-probe"
extern const char probe_start[];
extern const char probe_end[];

/* Replaces this process with the probe. If it returns, it says why no way worked. */
const char *probe_exec(const struct environment *environment);
