#include "driver.h"

#include <stdio.h>

#define api cuda_api
static const struct binding bindings[] = {CUDA_CALLS(AS_BINDING)};
#undef api

struct cuda_api cuda;
CUstream stream;

bool cuda_succeeded(CUresult status)
{
    const char *name = NULL;
    if (status)
        cuda.cuGetErrorName(status, &name);
    return !status || command_fails(WIRE_CUDA_CALL_FAILED, status, "%s", name ? name : "");
}

/* As nvidia-smi prints it, less the GPU- or MIG- in front. */
static bool report_uuid(int ordinal, CUdevice device)
{
    CUuuid uuid;
    if (!(cuda.cuDeviceGetUuid_v2 ? CUDA(cuDeviceGetUuid_v2, &uuid, device)
                                  : CUDA(cuDeviceGetUuid, &uuid, device)))
        return false;
    char text[3 * sizeof uuid], *end = text;
    for (size_t i = 0; i < sizeof uuid; i++)
        end += snprintf(end, 4, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid.bytes[i]);
    report_text("uuid", ordinal, text);
    return true;
}

static bool report_gpu(int ordinal)
{
    CUdevice device;
    char name[256] = "";
    int major, minor;
    size_t memory;
    if (!CUDA(cuDeviceGet, &device, ordinal) || !CUDA(cuDeviceGetName, name, sizeof name - 1, device) ||
        !CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
        !CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device) ||
        !CUDA(cuDeviceTotalMem_v2, &memory, device))
        return false;
    report_text("name", ordinal, name);
    report_number("capability", ordinal, major * 10 + minor);
    report_number("memory", ordinal, (int64_t)memory);
    return report_uuid(ordinal, device);
}

void driver_start(bool list_gpus)
{
    int version, count;
    if (!files_open_and_bind(&cuda, bindings, COUNT_OF(bindings)))
        return;
    if (!CALL(cuda, cuDriverGetVersion, &version))
        report_number("api_version", 0, version);
    if (!CUDA(cuInit, 0) || !list_gpus || !CUDA(cuDeviceGetCount, &count))
        return;
    report_number("count", 0, count);
    for (int ordinal = 0; ordinal < count && report_gpu(ordinal);)
        ordinal++;
}

/* cuDNN, cuBLAS and NCCL use the runtime API, which works in the thread's current primary context. */
void driver_attach(int ordinal)
{
    CUdevice device;
    CUcontext context;
    size_t free_memory, total_memory;
    if (CUDA(cuDeviceGet, &device, ordinal) && report_uuid(ordinal, device) &&
        CUDA(cuDevicePrimaryCtxRetain, &context, device) && CUDA(cuCtxSetCurrent, context) &&
        CUDA(cuMemGetInfo_v2, &free_memory, &total_memory)) {
        report_number("free_memory", ordinal, (int64_t)free_memory);
        CUDA(cuStreamCreate, &stream, 0); /* a blocking stream, so that it waits for the copies */
    }
}

bool device_allocate(size_t size, void **memory)
{
    CUdeviceptr address = 0;
    bool allocated = !size || CUDA(cuMemAlloc_v2, &address, size);
    memcpy(memory, &address, sizeof *memory);
    return allocated;
}

bool device_free(void *memory)
{
    return !memory || CUDA(cuMemFree_v2, (uintptr_t)memory);
}

bool device_upload(void *memory, const void *data, size_t size)
{
    return CUDA(cuMemcpyHtoD_v2, (uintptr_t)memory, data, size);
}

bool device_spoil(void *memory, size_t size)
{
    return CUDA(cuMemsetD32_v2, (uintptr_t)memory, 0x7b7b7b7b, size / sizeof(uint32_t));
}

bool device_download(const char *work, void *data, void *memory, size_t size)
{
    call_begins(work);
    bool done = cuda_succeeded(call_returns(cuda.cuStreamSynchronize(stream))) &&
                CUDA(cuMemcpyDtoH_v2, data, (uintptr_t)memory, size);
    blame_call(work);
    return done;
}
