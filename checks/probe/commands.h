/* The commands that need a context, or none of CUDA at all. Each reports, and none judges. */
#pragma once

#include "live_test_table.h"
#include "wire.h"

#define AS_TEST_FUNCTION(constant, name, stem, ...) void test_##stem(enum wire_extent extent);
GPU_TESTS(AS_TEST_FUNCTION)

void read_health(void);
void resolve_host(const char *name);
