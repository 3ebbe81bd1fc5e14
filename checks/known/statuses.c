#include "known/statuses.h"

static const struct known_status statuses[] = {
    {"cuda", CUDA_OUT_OF_MEMORY, "gpu-memory-short",
     "the address space is limited (ulimit -v), or the GPU's memory is full"},
    {"cuda", CUDA_NOT_INITIALIZED, NULL,
     "the kernel's HMM support is faulty; load nvidia_uvm with uvm_disable_hmm=1"},
    {"cuda", CUDA_DEVICE_UNAVAILABLE, "gpu-busy", NULL},
    {"cuda", CUDA_DEVICE_NOT_LICENSED, "driver-blocked", "the vGPU has no licence"},
    {"cuda", CUDA_NO_BINARY_FOR_GPU, "no-device-code", NULL},
    {"cuda", CUDA_ECC_UNCORRECTABLE, "ecc-errors", NULL},
    {"cuda", CUDA_JIT_COMPILER_NOT_FOUND, "not-checked", NULL},
    {"cuda", CUDA_PTX_TOO_NEW, "driver-too-old", NULL},
    {"cuda", CUDA_JIT_DISABLED, "not-checked", NULL},
    {"cuda", CUDA_LOADER_TOO_OLD, "driver-too-old",
     "the device code is in a format that is too new for this driver"},
    {"cuda", CUDA_OPERATING_SYSTEM, "driver-blocked",
     "a sandbox, or a limit on threads or open files, has blocked one of the driver's system calls"},
    {"cuda", CUDA_SYSTEM_NOT_READY, "fabric-not-ready",
     "Fabric Manager is not running, or a confidential GPU has not been set ready"},
    {"cuda", CUDA_DRIVER_MISMATCH, "driver-out-of-step", NULL},
    {"cuda", CUDA_FIRST_MPS_ERROR, "mps-unavailable",
     "the MPS daemon is down, or has reached its limit of clients"},
    {"cuda", CUDA_FABRIC_NOT_READY, "fabric-not-ready",
     "the GPUs have not registered with Fabric Manager in time"},
    {"cuda", CUDA_UNKNOWN, NULL, "nvidia_uvm is not loaded, or a GPU is wedged"},

    {"cudnn", CUDNN_8_ALLOC_FAILED, "gpu-memory-short", NULL},
    {"cudnn", CUDNN_8_ARCH_MISMATCH, "no-device-code", NULL},
    {"cudnn", CUDNN_8_PREREQUISITE_MISSING, "cudnn-incomplete", NULL},
    {"cudnn", CUDNN_8_VERSION_MISMATCH, "cudnn-mixed", NULL},
    {"cudnn", CUDNN_9_VERSION_MISMATCH, "cudnn-mixed", NULL},
    {"cudnn", CUDNN_9_SUBLIBRARY_LOADING_FAILED, "cudnn-incomplete", NULL},
    {"cudnn", CUDNN_9_INCOMPATIBLE_DRIVER, "driver-too-old", NULL},
    {"cudnn", CUDNN_9_INCOMPATIBLE_CUDART, "cudnn-incomplete", NULL},
    {"cudnn", CUDNN_9_ARCH_MISMATCH, "no-device-code", NULL},
    {"cudnn", CUDNN_9_PREREQUISITE_MISSING, "cudnn-incomplete", NULL},
    {"cudnn", CUDNN_9_SUBLIBRARY_UNAVAILABLE, "cudnn-incomplete", NULL},
    {"cudnn", CUDNN_9_HOST_ALLOCATION_FAILED, "host-memory-short", NULL},
    {"cudnn", CUDNN_9_DEVICE_ALLOCATION_FAILED, "gpu-memory-short", NULL},

    {"cublas", CUBLAS_ALLOC_FAILED, "gpu-memory-short", NULL},
    {"cublas", CUBLAS_ARCH_MISMATCH, "no-device-code", NULL},
};

struct known_status known_status(const char *library, int64_t status)
{
    if (text_equal(library, "cuda") && status > CUDA_FIRST_MPS_ERROR && status <= CUDA_LAST_MPS_ERROR)
        status = CUDA_FIRST_MPS_ERROR;

    array_each (row, statuses)
        if (row->status == status && text_equal(row->library, library))
            return *row;
    return (struct known_status){0};
}

bool cuda_status_is_lasting(int64_t status)
{
    return status == CUDA_STUB_LIBRARY || status == CUDA_NO_DEVICE || status == CUDA_INVALID_DEVICE ||
           status == CUDA_DRIVER_MISMATCH || status == CUDA_COMPAT_UNSUPPORTED;
}

struct version cuda_version_of(int64_t number)
{
    if (number <= 0)
        return (struct version){0};
    return VERSION((uint32_t)(number / 1000), (uint32_t)(number % 1000 / 10));
}
