/* An interpreter for straight-line integer PTX. Whatever it does not know is invalid. */
#pragma once

#include "sim.h"

enum { MAX_PARAMETERS = 8 };

struct launch {
    const struct kernel *kernel;
    unsigned blocks, block_size, threads;
    uint64_t arguments[MAX_PARAMETERS];
};

struct kernel *ptx_parse(const char *text);
const char *ptx_name(const struct kernel *kernel);
struct launch ptx_prepare(const struct kernel *kernel, unsigned blocks, unsigned block_size,
                          void **arguments);
CUresult ptx_run(const struct launch *launch);

/* From the driver: the bytes behind a device address, or NULL. */
void *device_bytes(uint64_t address, size_t size);
