#include "verdict/spec.h"

enum { DEFAULT_TIMEOUT = 120, DEFAULT_JOIN_TIMEOUT = 600 };

struct spec spec_defaults(void)
{
    return (struct spec){.timeout = DEFAULT_TIMEOUT, .join_timeout = DEFAULT_JOIN_TIMEOUT};
}

const struct pin *spec_pin(const struct spec *spec, const char *library)
{
    vec_each (pin, &spec->pins)
        if (text_equal(pin->library, library))
            return pin;
    return NULL;
}

const char *spec_label(const struct spec *spec, const char *name)
{
    vec_each (label, &spec->labels)
        if (text_equal(label->name, name))
            return label->value;
    return NULL;
}

bool spec_names_the_stack(const struct spec *spec)
{
    return spec->pins.count || spec->packages.count || spec->python || spec->workloads.count;
}

bool spec_requires_a_live_test(const struct spec *spec)
{
    array_each (smoke, spec->smoke)
        if (*smoke == SMOKE_REQUIRED)
            return true;
    return false;
}

bool spec_needs_the_driver(const struct spec *spec)
{
    if (spec->gpu_count.is_set && !spec_admits_gpu_count(spec, 0))
        return true;

    return spec->gpu_capability.is_set || spec->gpu_memory.is_set || spec->gpu_free_memory.is_set ||
           spec->gpu_free_share.is_set || spec->gpu_nvlinks.is_set || spec_requires_a_live_test(spec);
}

bool spec_expects_something(const struct spec *spec)
{
    bool expects_of_the_host = spec->driver.is_set || spec->host_memory.is_set || spec->shm.is_set ||
                               spec->memlock.is_set || spec->rdma_ports.is_set || spec->rdma_rate.is_set;

    return spec_names_the_stack(spec) || spec_needs_the_driver(spec) || expects_of_the_host ||
           spec->smoke_imports == SMOKE_REQUIRED || spec->targets.count;
}

bool spec_admits_gpu_count(const struct spec *spec, size_t count)
{
    if (!spec->gpu_count.is_set)
        return count > 0;
    return constraint_admits(&spec->gpu_count.constraint, VERSION((uint32_t)count));
}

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

bool live_test_is_per_gpu(enum live_test test)
{
    return test != TEST_NCCL;
}
