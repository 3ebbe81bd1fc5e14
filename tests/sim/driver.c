/* The simulated libcuda. It is stricter than the real one: a device pointer faults when the host touches it,
 * results appear only after a synchronise, and a call in the wrong order or by an obsolete name fails. */
#include "ptx.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#undef cuDeviceGetUuid
#undef cuEventElapsedTime
#undef cuMemAlloc

enum { MAX_ALLOCATIONS = 64, MAX_QUEUED = 64 };

const char banner[] = "Version " SIM_DRIVER_VERSION ". Copyright";

static pid_t started_in;
static int visible[SIM_MAX_GPUS];
static int visible_count;
static int retained = -1;
static _Thread_local int current = -1;
static double gpu_clock;
static unsigned host_writes;

static struct allocation {
    char *address, *bytes;
    size_t size;
} allocations[MAX_ALLOCATIONS];

static struct CUstream_st {
    struct {
        sim_work *work;
        void *argument;
    } queue[MAX_QUEUED];
    size_t count;
    pthread_t thread;
    bool is_running;
    CUresult status;
} the_stream;

static int current_gpu(void)
{
    return started_in == getpid() ? current : -1;
}

static CUresult enter(const char *call, CUdevice device)
{
    if (started_in != getpid())
        return CUDA_ERROR_NOT_INITIALIZED;
    if (device < 0 || device >= visible_count)
        return CUDA_ERROR_INVALID_DEVICE;
    return (CUresult)fault_status(call, visible[device]);
}

static CUresult enter_context(const char *call)
{
    return current_gpu() < 0 ? CUDA_ERROR_INVALID_CONTEXT : (CUresult)fault_status(call, current);
}

static void read_visible_devices(void)
{
    int count = setting("SIMGPU_COUNT", 1);
    const char *list = getenv("CUDA_VISIBLE_DEVICES");

    for (visible_count = 0; visible_count < count; visible_count++) {
        long gpu = visible_count;
        if (list) {
            char *end;
            gpu = strtol(list, &end, 10);
            if (end == list || gpu < 0 || gpu >= count)
                return;
            list = end + (*end == ',');
        }
        visible[visible_count] = (int)gpu;
    }
}

/* Tests read this to learn how a worker was started. */
static void log_process(void)
{
    FILE *log = getenv("SIMGPU_LOG") ? fopen(getenv("SIMGPU_LOG"), "a") : NULL;
    if (!log)
        return;
    fprintf(log, "leads_group=%d stdin_is_empty=%d", getpgrp() == getpid(), getchar() == EOF);
    for (char **entry = environ; *entry; entry++)
        fprintf(log, " %s", *entry);
    fprintf(log, "\n");
    fclose(log);
}

CUresult cuInit(unsigned flags)
{
    ioctl(-1, 0); /* The link-time stub is known by never calling this. */
    log_process();
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;

    CUresult status = (CUresult)fault_status(__func__, -1);
    if (status)
        return status;

    read_visible_devices();
    if (!visible_count)
        return CUDA_ERROR_NO_DEVICE;

    /* The driver does not survive a fork. */
    if (!started_in)
        started_in = getpid();
    return started_in == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = setting("SIMGPU_API", 12040);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult status, const char **name)
{
    *name = status == CUDA_ERROR_UNKNOWN ? NULL : "CUDA_ERROR_SIMULATED";
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = visible_count;
    return enter(__func__, 0);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return enter(__func__, ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "%s", getenv("SIMGPU_NAME") ? getenv("SIMGPU_NAME") : "Simulated GPU");
    return enter(__func__, device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    int gpu = visible[device % SIM_MAX_GPUS];
    int capability = (int)fault_number("capability", gpu, 80);

    *value = 0;
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = capability / 10;
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = capability % 10;
    if (attribute == CU_DEVICE_ATTRIBUTE_INTEGRATED)
        *value = (int)fault_number("integrated", gpu, 0);
    return enter(__func__, device);
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device);
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    static int calls;
    int gpu = visible[device % SIM_MAX_GPUS];
    int byte = SIM_GPU_UUID_BYTE + gpu;
    if (fault_number("mig_instances", gpu, 0))
        byte = SIM_MIG_UUID_BYTE + gpu;
    if (fault_is(__func__, gpu, "wrong"))
        byte = getpid() + calls++;

    memset(uuid, byte, sizeof *uuid);
    return enter(__func__, device);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    *bytes = SIM_MEMORY;
    return enter(__func__, device);
}

/* In exclusive-process mode, the lock is held until the process is gone. */
static bool is_taken(int gpu)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/simgpu-%d.lock", gpu);
    return setting("SIMGPU_EXCLUSIVE", 0) &&
           flock(open(path, O_RDWR | O_CREAT, 0666), LOCK_EX | LOCK_NB) != 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CUresult status = enter(__func__, device);
    if (status)
        return status;
    if (retained >= 0 || is_taken(visible[device]))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;

    retained = visible[device];
    *context = (CUcontext)&retained;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current = context == (CUcontext)&retained ? retained : -1;
    return enter_context(__func__);
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total)
{
    size_t used = (size_t)fault_number("held_mib", current, 0) << 20;
    for (struct allocation *slot = allocations; slot < allocations + MAX_ALLOCATIONS; slot++)
        used += slot->size;

    *total = SIM_MEMORY;
    *free_bytes = used < SIM_MEMORY ? SIM_MEMORY - used : 0;
    return enter_context(__func__);
}

CUresult cuMemAlloc(CUdeviceptr *pointer, unsigned size);
CUresult cuMemAlloc(CUdeviceptr *pointer, unsigned size)
{
    *pointer = 0;
    return size ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t size)
{
    CUresult status = size ? enter_context(__func__) : CUDA_ERROR_INVALID_VALUE;
    for (struct allocation *slot = allocations; !status && slot < allocations + MAX_ALLOCATIONS; slot++) {
        if (slot->size)
            continue;
        *slot = (struct allocation){mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                                    calloc(1, size), size};
        *pointer = (uintptr_t)slot->address;
        return CUDA_SUCCESS;
    }
    return status ? status : CUDA_ERROR_OUT_OF_MEMORY;
}

void *device_bytes(uint64_t address, size_t size)
{
    for (struct allocation *slot = allocations; slot < allocations + MAX_ALLOCATIONS; slot++) {
        uint64_t offset = address - (uintptr_t)slot->address;
        if (offset < slot->size && size <= slot->size - offset)
            return slot->bytes + offset;
    }
    return NULL;
}

static void *resolve(const void *pointer, size_t size)
{
    return device_bytes((uintptr_t)pointer, size);
}

CUresult cuMemFree_v2(CUdeviceptr pointer)
{
    for (struct allocation *slot = allocations; slot < allocations + MAX_ALLOCATIONS && !the_stream.count;
         slot++) {
        if (slot->size && (uintptr_t)slot->address == pointer) {
            free(slot->bytes);
            slot->size = 0;
            return enter_context(__func__);
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult copy(const char *call, void *to, const void *from, size_t size)
{
    CUresult status = to && from ? enter_context(call) : CUDA_ERROR_INVALID_VALUE;
    if (!status)
        memcpy(to, from, size);
    return status;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size)
{
    host_writes++;
    return copy(__func__, device_bytes(to, size), from, size);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size)
{
    return copy(__func__, to, device_bytes(from, size), size);
}

CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count)
{
    host_writes++;
    unsigned *words = device_bytes(to, count * sizeof value);
    for (size_t i = 0; words && i < count; i++)
        words[i] = value;
    return words ? enter_context(__func__) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    *stream = &the_stream;
    return flags ? CUDA_ERROR_INVALID_VALUE : enter_context(__func__);
}

static CUresult enqueue(CUstream stream, sim_work *work, const void *argument, size_t size)
{
    if (stream != &the_stream || stream->is_running || stream->count == MAX_QUEUED)
        return CUDA_ERROR_INVALID_HANDLE;
    stream->queue[stream->count].work = work;
    stream->queue[stream->count++].argument = memcpy(malloc(size), argument, size);
    return CUDA_SUCCESS;
}

static void *drain(void *argument)
{
    CUstream stream = argument;
    current = retained;
    for (size_t i = 0; i < stream->count; i++) {
        if (!stream->status)
            stream->status = stream->queue[i].work(stream->queue[i].argument);
        free(stream->queue[i].argument);
    }
    stream->count = 0;
    return NULL;
}

static CUresult advance(const char *call, CUstream stream, int (*join)(pthread_t, void **))
{
    CUresult status = stream == &the_stream ? enter_context(call) : CUDA_ERROR_INVALID_HANDLE;
    if (status)
        return status;
    if (!stream->is_running && stream->count)
        stream->is_running = pthread_create(&stream->thread, NULL, drain, stream) == 0;
    if (stream->is_running && join(stream->thread, NULL) != 0)
        return CUDA_ERROR_NOT_READY;
    stream->is_running = false;
    return stream->status;
}

CUresult cuStreamQuery(CUstream stream)
{
    return advance(__func__, stream, pthread_tryjoin_np);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    return advance(__func__, stream, pthread_join);
}

static void spend(double seconds)
{
    gpu_clock += seconds;
}

static unsigned writes(void)
{
    return host_writes;
}

CUresult cuMemAllocHost_v2(void **memory, size_t size)
{
    *memory = malloc(size);
    return enter_context(__func__);
}

CUresult cuMemFreeHost(void *memory)
{
    free(memory);
    return enter_context(__func__);
}

struct timed_copy {
    const char *call;
    void *to;
    const void *from;
    size_t size;
};

static CUresult run_copy(void *argument)
{
    const struct timed_copy *work = argument;
    spend((double)work->size / 1e9 / fault_number("copy_gb_per_s", current, 24));
    if (fault_is(work->call, current, "wrong"))
        return CUDA_SUCCESS;
    return copy(work->call, work->to, work->from, work->size);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    struct timed_copy work = {.call = __func__, .to = device_bytes(to, size), .from = from, .size = size};
    host_writes++;
    return enqueue(stream, run_copy, &work, sizeof work);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    struct timed_copy work = {.call = __func__, .to = to, .from = device_bytes(from, size), .size = size};
    return enqueue(stream, run_copy, &work, sizeof work);
}

struct CUevent_st {
    bool has_happened;
    double time;
};

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    *event = calloc(1, sizeof **event);
    return flags ? CUDA_ERROR_INVALID_VALUE : enter_context(__func__);
}

static CUresult stamp_event(void *argument)
{
    CUevent event = *(CUevent *)argument;
    *event = (struct CUevent_st){.has_happened = true, .time = gpu_clock};
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    event->has_happened = false;
    return enqueue(stream, stamp_event, (const void *)&event, sizeof(CUevent));
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent began, CUevent ended);
CUresult cuEventElapsedTime(float *milliseconds, CUevent began, CUevent ended)
{
    if (!began->has_happened || !ended->has_happened)
        return CUDA_ERROR_NOT_READY;

    *milliseconds = (float)((ended->time - began->time) * 1e3);
    return enter_context(__func__);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)ptx_parse(image);
    return *module ? enter_context(__func__) : CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = (CUfunction)module;
    return strcmp(ptx_name((struct kernel *)module), name) != 0 ? CUDA_ERROR_NOT_FOUND
                                                                : enter_context(__func__);
}

static CUresult run_kernel(void *argument)
{
    struct launch *launch = argument;
    if (fault_is("cuLaunchKernel", current, "wrong"))
        launch->threads--; /* The last thread of each block does nothing. */

    CUresult status = (CUresult)fault_status("kernel", current);
    return status ? status : ptx_run(launch);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    if (grid_y * grid_z * block_y * block_z != 1 || block_x > 1024 || shared_bytes || extra)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult status = enter_context(__func__);
    struct launch launch = ptx_prepare((struct kernel *)function, grid_x, block_x, arguments);
    return status ? status : enqueue(stream, run_kernel, &launch, sizeof launch);
}

const struct sim_driver simulated_driver = {current_gpu, resolve, enqueue, spend, writes};
