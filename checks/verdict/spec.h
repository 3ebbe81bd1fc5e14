/* What the manifest expects. PLACE says where a key was set, as FILE:LINE; it is NULL if it was not. */
#pragma once

#include "base/version.h"
#include "nvidia/gpus.h"

enum mode { MODE_ENFORCE, MODE_WARN, MODE_OFF };
enum smoke { SMOKE_AUTO, SMOKE_REQUIRED, SMOKE_OFF };
enum live_test { TEST_CUDA, TEST_CUDNN, TEST_CUBLAS, TEST_NCCL, TEST_COUNT };

struct expectation {
    struct constraint constraint;
    const char *place;
};

struct pin {
    const char *library;
    struct expectation expected;
};

struct minimum {
    uint64_t bytes;
    const char *place;
};

/* A host to judge the image against. Either half may be absent. */
struct target {
    const char *name, *driver, *gpu;
    struct gpu_model model;
};

typedef VEC(struct target) target_vec;

struct spec {
    VEC(struct pin) pins;
    struct expectation driver, gpu_count, gpu_capability;
    const char *python;
    string_vec workloads;
    struct minimum gpu_memory, gpu_free_memory, host_memory, shm, memlock, bus_bandwidth;
    enum smoke smoke[TEST_COUNT];
    bool nccl_spans_job;
    double join_timeout, timeout;
    enum mode mode;
    string_vec ignored;
    target_vec targets;
};

const char *tested_library(enum live_test test);
const struct pin *spec_pin(const struct spec *spec, const char *library);
/* Whether it pins a version or names what to judge. */
bool spec_names_the_stack(const struct spec *spec);
/* Whether it asks for something that only a running driver can show. */
bool spec_needs_the_driver(const struct spec *spec);
/* Whether it expects anything at all. */
bool spec_expects_something(const struct spec *spec);
bool spec_admits_gpu_count(const struct spec *spec, size_t count);
