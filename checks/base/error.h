/* An error is our failure to look; a finding is what we saw. Errors travel up as `false` plus a message. */
#pragma once

#include "base/text.h"

struct error {
    const char *message;
};

/* Always false, so that a caller can return it. */
#define error_set(error, ...) ((error)->message = text_format(__VA_ARGS__), false)
