/* The command line and the CUDAGATE_* variables. An option beats its variable. */
#pragma once

#include "request/option_values.h"

struct options options_parse(char **arguments, const struct environment *environment);
const char *options_help(void);
