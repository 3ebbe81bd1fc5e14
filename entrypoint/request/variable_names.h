/* Warns of a CUDAGATE_* variable that was meant for us, and that we do not read. */
#pragma once

#include "base/environment.h"
#include "verdict/report.h"

void check_variable_names(struct report *report, const struct environment *environment);
