#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Each returns how many of its tests failed. */
int run_base_tests(void);
int run_property_tests(void);
int run_host_tests(void);
int run_rule_tests(void);
