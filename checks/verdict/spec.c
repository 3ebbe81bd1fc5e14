#include "verdict/spec.h"

const char *tested_library(enum live_test test)
{
    static const char *const names[TEST_COUNT] = {"cuda", "cudnn", "cublas", "nccl"};
    return names[test];
}

const struct pin *spec_pin(const struct spec *spec, const char *library)
{
    vec_each (pin, &spec->pins)
        if (text_equal(pin->library, library))
            return pin;
    return NULL;
}

bool spec_names_the_stack(const struct spec *spec)
{
    return spec->pins.count || spec->python || spec->workloads.count;
}

bool spec_needs_the_driver(const struct spec *spec)
{
    bool needed = (spec->gpu_count.place && !spec_admits_gpu_count(spec, 0)) || spec->gpu_capability.place ||
                  spec->gpu_memory.place || spec->gpu_free_memory.place;
    array_each (smoke, spec->smoke)
        needed |= *smoke == SMOKE_REQUIRED;
    return needed;
}

bool spec_expects_something(const struct spec *spec)
{
    return spec_names_the_stack(spec) || spec_needs_the_driver(spec) || spec->driver.place ||
           spec->host_memory.place || spec->shm.place || spec->memlock.place || spec->targets.count;
}

bool spec_admits_gpu_count(const struct spec *spec, size_t count)
{
    return spec->gpu_count.place ? constraint_admits(&spec->gpu_count.constraint, VERSION((uint32_t)count))
                                 : count > 0;
}
