#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The tests of one file. */
struct unit_group {
    const char *file;
    const struct CMUnitTest *tests;
    size_t count;
    struct unit_group *next;
};

void unit_register(struct unit_group *group);

/* Ends each file of tests, and has main() run its array of them. */
#define REGISTER_TESTS(array)                                     \
    __attribute__((constructor)) static void register_tests(void) \
    {                                                             \
        static struct unit_group group = {                        \
            .file = __FILE__,                                     \
            .tests = (array),                                     \
            .count = sizeof(array) / sizeof(array)[0],            \
        };                                                        \
        unit_register(&group);                                    \
    }

int run_host_tests(void);
