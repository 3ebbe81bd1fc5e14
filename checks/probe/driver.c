#include "probe.h"

#include <stdio.h>

#define api cuda_api
static const struct binding bindings[] = {CUDA_CALLS(AS_BINDING)};
#undef api

/* No test expects this value, in any of its types. */
static const unsigned poison_word = 0x7b7b7b7b;

struct cuda_api cuda;
CUstream stream;
static int own_ordinal;

bool cuda_succeeded(CUresult status)
{
    if (!status)
        return true;

    const char *name = NULL;
    if (cuda.cuGetErrorName(status, &name) != 0 || !name)
        name = "";
    return command_fails(OUTCOME_CUDA_CALL_FAILED, status, "%s", name);
}

/* As nvidia-smi prints it, less the GPU- or MIG- in front. */
static bool report_uuid(int ordinal, CUdevice device)
{
    CUuuid uuid;
    bool was_read = cuda.cuDeviceGetUuid_v2 ? CUDA(cuDeviceGetUuid_v2, &uuid, device)
                                            : CUDA(cuDeviceGetUuid, &uuid, device);
    if (!was_read)
        return false;

    char text[sizeof "01234567-89ab-cdef-0123-456789abcdef"];
    const unsigned char *b = uuid.bytes;
    (void)snprintf(text, sizeof text, "%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x",
                   b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10], b[11], b[12], b[13],
                   b[14], b[15]);
    report_text(FACT_UUID, ordinal, text);
    return true;
}

static bool report_gpu(int ordinal)
{
    CUdevice device;
    char name[256] = "";
    int major;
    int minor;
    int is_integrated;
    size_t memory;

    bool was_read =
        CUDA(cuDeviceGet, &device, ordinal) && CUDA(cuDeviceGetName, name, sizeof name - 1, device) &&
        CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) &&
        CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device) &&
        CUDA(cuDeviceGetAttribute, &is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, device) &&
        CUDA(cuDeviceTotalMem_v2, &memory, device);
    if (!was_read)
        return false;

    report_text(FACT_GPU_NAME, ordinal, name);
    report_number(FACT_CAPABILITY, ordinal, major * 10 + minor);
    report_number(FACT_IS_INTEGRATED, ordinal, is_integrated);
    report_number(FACT_TOTAL_MEMORY, ordinal, (int64_t)memory);
    return report_uuid(ordinal, device);
}

static void report_gpus(void)
{
    int count;
    if (!CUDA(cuDeviceGetCount, &count))
        return;

    report_number(FACT_GPU_COUNT, 0, count);
    for (int ordinal = 0; ordinal < count; ordinal++)
        if (!report_gpu(ordinal))
            return;
}

void driver_start(enum wire_listing listing)
{
    if (!files_open_and_bind(&cuda, bindings, COUNT_OF(bindings)))
        return;

    int version;
    if (CALL(cuda, cuDriverGetVersion, &version) == 0)
        report_number(FACT_DRIVER_API, 0, version);

    if (CUDA(cuInit, 0) && listing == WIRE_LIST_GPUS)
        report_gpus();
}

void driver_report_free_memory(void)
{
    size_t free_memory;
    size_t total_memory;
    if (!command_has_failed() && CUDA(cuMemGetInfo_v2, &free_memory, &total_memory))
        report_number(FACT_FREE_MEMORY, own_ordinal, (int64_t)free_memory);
}

/* cuDNN, cuBLAS and NCCL use the runtime API, which works in the thread's current primary context. */
void driver_attach(int ordinal)
{
    CUdevice device;
    CUcontext context;
    own_ordinal = ordinal;

    /* The stream is a blocking one, so that it waits for the copies. */
    if (CUDA(cuDeviceGet, &device, ordinal) && report_uuid(ordinal, device) &&
        CUDA(cuDevicePrimaryCtxRetain, &context, device) && CUDA(cuCtxSetCurrent, context) &&
        CUDA(cuStreamCreate, &stream, 0))
        driver_report_free_memory();
}

bool device_allocate(size_t size, void **memory)
{
    CUdeviceptr address = 0;
    bool is_allocated = size == 0 || CUDA(cuMemAlloc_v2, &address, size);
    memcpy(memory, &address, sizeof *memory);
    return is_allocated;
}

bool device_free(void *memory)
{
    return !memory || CUDA(cuMemFree_v2, (uintptr_t)memory);
}

bool device_upload(void *memory, const void *data, size_t size)
{
    return CUDA(cuMemcpyHtoD_v2, (uintptr_t)memory, data, size);
}

bool device_poison(void *memory, size_t size)
{
    return CUDA(cuMemsetD32_v2, (uintptr_t)memory, poison_word, size / sizeof poison_word);
}

bool device_finish(const char *work)
{
    call_begins(work);
    return cuda_succeeded(call_returns(cuda.cuStreamSynchronize(stream)));
}

bool device_download(const char *work, void *data, void *memory, size_t size)
{
    bool is_done = device_finish(work) && CUDA(cuMemcpyDtoH_v2, data, (uintptr_t)memory, size);
    set_current_call(work);
    return is_done;
}
