/* The table of live tests. */
#pragma once

/* A row's constant, and its name in the manifest's `smoke:` and in the check `smoke-NAME`. */
#define LIVE_TESTS(X)   \
    X(CUDA, "cuda")     \
    X(CUDNN, "cudnn")   \
    X(CUBLAS, "cublas") \
    X(NCCL, "nccl")

#define AS_LIVE_TEST(constant, ...) TEST_##constant,
enum live_test { LIVE_TESTS(AS_LIVE_TEST) TEST_COUNT };

const char *live_test_name(enum live_test test);
/* The name of the library that the test calls. */
const char *tested_library(enum live_test test);
