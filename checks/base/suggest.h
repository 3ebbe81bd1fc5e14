/* "Did you mean", for misspelt keys, options and names. */
#pragma once

#include "base/text.h"

/* The candidates nearest to WORD, best first, at most LIMIT, however far they are. */
string_vec suggest_nearest(const char *word, const string_vec *candidates, size_t limit);
/* "; did you mean `x`?" where a candidate is close, and otherwise "". */
const char *suggest_hint(const char *word, const string_vec *candidates);
