/* Each fuzzer defines fuzz(), which gets its input with a NUL after it. The sanitizers are the oracle. */
#pragma once

#include "base/text.h"

static void fuzz(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz(text_slice((const char *)data, size), size);
    arena_release_to((struct arena_mark){0});
    return 0;
}
