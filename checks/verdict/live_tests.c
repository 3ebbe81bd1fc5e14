#include "verdict/live_tests.h"

#include <stddef.h>

#define AS_ROW(constant, key, stem, its_library, its_traits) \
    [TEST_##constant] = {.name = (key), .library = (its_library), .traits = (its_traits)},

static const struct {
    const char *name;
    const char *library;
    unsigned traits;
} rows[TEST_COUNT] = {LIVE_TESTS(AS_ROW)};

const char *live_test_name(enum live_test test)
{
    return rows[test].name;
}

const char *tested_library(enum live_test test)
{
    return rows[test].library;
}

bool live_test_has(enum live_test test, enum test_trait trait)
{
    return (rows[test].traits & trait) != 0;
}

bool live_test_is_opt_in(enum live_test test)
{
    return live_test_has(test, IS_OPT_IN);
}

bool live_test_is_per_gpu(enum live_test test)
{
#define AS_TRUE(constant, ...) [TEST_##constant] = true,
    static const bool is_per_gpu[TEST_COUNT] = {GPU_TESTS(AS_TRUE)};
    return is_per_gpu[test];
}
