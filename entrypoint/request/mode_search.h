/* Finds `mode` in a manifest that is too broken to read, so that `warn` still starts the job. */
#pragma once

#include "verdict/spec.h"

/* Leaves *MODE alone if TEXT names none. */
void mode_search(const char *text, size_t length, enum mode *mode);
