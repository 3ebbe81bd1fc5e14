/* An environment as a value, so that a change to it can be tried without making it. */
#pragma once

#include "base/text.h"

struct environment {
    string_vec entries; /* NAME=VALUE */
};

struct environment environment_from(char *const *entries);
const char *environment_get(const struct environment *environment, const char *name);
/* The same, but an empty value counts as unset. */
const char *environment_value(const struct environment *environment, const char *name);
/* A copy in which NAME has VALUE, or is unset if VALUE is NULL. */
struct environment environment_with(const struct environment *environment, const char *name,
                                    const char *value);
/* In the form that execve takes. */
char **environment_array(const struct environment *environment);
