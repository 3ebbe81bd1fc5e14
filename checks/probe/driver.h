/* The driver API: the GPUs, this worker's one context, and memory on its GPU. */
#pragma once

#include "calls.h"

CUDA_TYPES(AS_TYPEDEF)
enum { CUDA_CONSTANTS(AS_CONSTANT) };

struct cuda_api {
    CUDA_CALLS(AS_FIELD)
};

extern struct cuda_api cuda;
extern CUstream stream;

/* True for success; anything else fails the command. */
bool cuda_succeeded(CUresult status);
#define CUDA(name, ...) cuda_succeeded(CALL(cuda, name, __VA_ARGS__))

void driver_start(enum wire_listing listing);
void driver_attach(int ordinal);
/* Reports what a test that has passed leaves free. */
void driver_report_free_memory(void);

bool device_allocate(size_t size, void **memory);
bool device_free(void *memory);
bool device_upload(void *memory, const void *data, size_t size);
/* Fills with a value that no test expects, so that a kernel that never ran cannot pass. */
bool device_spoil(void *memory, size_t size);
/* Waits for the stream. A fault in what it ran is blamed on the call named WORK. */
bool device_finish(const char *work);
/* The same, and then copies the result to the host. */
bool device_download(const char *work, void *data, void *memory, size_t size);
