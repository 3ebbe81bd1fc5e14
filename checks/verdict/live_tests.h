/* What the table of live tests says about each. */
#pragma once

#include "probe/live_test_table.h"

#include <stdbool.h>

const char *live_test_name(enum live_test test);
/* The name of the job's library that the test calls, or NULL. */
const char *tested_library(enum live_test test);

bool live_test_has(enum live_test test, enum test_trait trait);
bool live_test_is_opt_in(enum live_test test);
/* Whether it tests each GPU alone. */
bool live_test_is_per_gpu(enum live_test test);
