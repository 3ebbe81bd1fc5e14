#include "verdict/live_tests.h"

#define AS_NAME(constant, name) name,
static const char *const names[TEST_COUNT] = {LIVE_TESTS(AS_NAME)};

const char *live_test_name(enum live_test test)
{
    return names[test];
}

const char *tested_library(enum live_test test)
{
    return names[test];
}
