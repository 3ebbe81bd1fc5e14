/* The finding for libraries that the loader would not find, and its fix. */
#pragma once

#include "rules/image/load_faults.h"

struct finding *report_missing(struct scope scope, const struct load_fault *fault);
