/* A rough reading of shell text, to guess which programs it runs. It takes every branch, and nothing that
 * rests on it alone is an error. */
#pragma once

#include "base/environment.h"

/* Reads the next simple command and advances *TEXT. Assignments to the search paths change ENVIRONMENT. */
bool shell_next_command(const char **text, struct environment *environment, const string_vec *arguments,
                        string_vec *words);
