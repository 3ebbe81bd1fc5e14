/* What the manifest expects. A PLACE says where a key was set, as FILE:LINE. */
#pragma once

#include "base/version.h"
#include "known/gpus.h"
#include "probe/live_test_table.h"

enum mode { MODE_ENFORCE, MODE_WARN, MODE_OFF };
enum smoke { SMOKE_AUTO, SMOKE_REQUIRED, SMOKE_OFF };

struct expectation {
    bool is_set;
    struct constraint constraint;
    const char *place;
};

struct pin {
    const char *library;
    struct expectation expected;
};

/* The version of a Python distribution. One with a suffix, such as 2.6.0+cu124, is only the text of its
 * constraint, with no comparisons. */
struct package_pin {
    const char *name; /* normalised as in PEP 503: flash-attn */
    struct expectation expected;
};

/* A size, or a rate in bytes a second. */
struct minimum {
    bool is_set;
    uint64_t bytes;
    const char *place;
};

/* A count, a share from 0 to 1, or operations a second. */
struct minimum_number {
    bool is_set;
    double value;
    const char *place;
};

/* A host to judge the image against. The driver or the GPU may be absent. */
struct target {
    const char *name;
    const char *driver;
    const char *gpu;
    struct gpu_model model;
    const char *why_gpu_is_unknown; /* Set only by a list of nodes, where it is no mistake of the user's. */
    string_vec nodes;               /* the names of the nodes that it stands for */
};

typedef VEC(struct target) target_vec;

struct label {
    const char *name;
    const char *value;
};

typedef VEC(struct label) label_vec;

struct spec {
    /* The image. */
    VEC(struct pin) pins;
    VEC(struct package_pin) packages;
    const char *python;
    string_vec workloads;
    bool is_node_only; /* There is no job, so no library is looked for. */

    /* The GPUs. At most one of the two kinds of free memory is set. */
    struct expectation driver;
    struct expectation gpu_count;
    struct expectation gpu_capability;
    struct minimum gpu_memory;
    struct minimum gpu_free_memory;
    struct minimum_number gpu_free_share;
    struct minimum_number gpu_nvlinks;

    /* The machine. */
    struct minimum host_memory;
    struct minimum shm;
    struct minimum memlock;
    struct minimum_number rdma_ports;
    struct minimum rdma_rate;

    /* The live tests, and the rehearsal of the job's imports. */
    enum smoke smoke[TEST_COUNT];
    enum smoke smoke_imports;
    struct minimum bus_bandwidth;
    bool nccl_spans_job;
    double join_timeout;
    double stall_timeout; /* 0 if the manifest does not set it */
    struct minimum_number matmul_flops;
    struct minimum copy_bandwidth;

    /* What to do with the findings. */
    double timeout;
    enum mode mode;
    string_vec ignored;
    bool enforces_only_some;
    string_vec enforced; /* classes such as 10x, exit codes and ids */
    bool is_strict;
    string_vec strict_ids;

    const char *image_name; /* its tag in an archive, or NULL */
    label_vec labels;
    target_vec targets;
};

struct spec spec_defaults(void);
const struct pin *spec_pin(const struct spec *spec, const char *library);
const char *spec_label(const struct spec *spec, const char *name);
/* Whether it pins a version or names what to judge. */
bool spec_names_the_stack(const struct spec *spec);
/* Whether it asks for something that only a running driver can show. */
bool spec_needs_the_driver(const struct spec *spec);
bool spec_requires_a_live_test(const struct spec *spec);
bool spec_expects_something(const struct spec *spec);
bool spec_admits_gpu_count(const struct spec *spec, size_t count);

/* What the table of live tests says about each. */

const char *live_test_name(enum live_test test);
/* The name of the job's library that the test calls, or NULL. */
const char *tested_library(enum live_test test);

bool live_test_has(enum live_test test, enum test_trait trait);
/* Whether it tests each GPU alone. */
bool live_test_is_per_gpu(enum live_test test);
