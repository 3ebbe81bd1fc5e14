/* The tools that a framework runs when it compiles kernels during the job. */
#pragma once

#include "stack/frameworks/frameworks.h"

/* "ptxas", "libdevice" or "a C compiler", for each that it would not find. */
string_vec jit_tools_missing(const struct import *import);
