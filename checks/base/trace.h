/* The lines of --verbose: how the command was followed, what was chosen and why, and what was tried. */
#pragma once

#include "base/text.h"

void trace_enable(void);
/* Test this before work that only a trace line needs. */
bool trace_is_enabled(void);
/* Writes one line to stderr, if tracing is on. Control characters in it are escaped. */
void trace(const char *format, ...) PRINTF_LIKE(1, 2);
