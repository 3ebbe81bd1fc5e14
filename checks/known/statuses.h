/* The status codes that change a verdict. Sources: cuda.h, cudnn.h, cublas_api.h and nvml.h. */
#pragma once

#include "base/version.h"

enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_NOT_INITIALIZED = 3,
    CUDA_STUB_LIBRARY = 34,
    CUDA_DEVICE_UNAVAILABLE = 46,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_DEVICE = 101,
    CUDA_DEVICE_NOT_LICENSED = 102,
    CUDA_NO_BINARY_FOR_GPU = 209,
    CUDA_ECC_UNCORRECTABLE = 214,
    CUDA_JIT_COMPILER_NOT_FOUND = 221,
    CUDA_PTX_TOO_NEW = 222,
    CUDA_JIT_DISABLED = 223,
    CUDA_LOADER_TOO_OLD = 227,
    CUDA_OPERATING_SYSTEM = 304,
    CUDA_SYSTEM_NOT_READY = 802,
    CUDA_DRIVER_MISMATCH = 803,
    CUDA_COMPAT_UNSUPPORTED = 804,
    CUDA_FIRST_MPS_ERROR = 805,
    CUDA_LAST_MPS_ERROR = 810,
    CUDA_FABRIC_NOT_READY = 919,
    CUDA_UNKNOWN = 999,

    /* The numbers of cuDNN 9 are all 1000 or more, so they never meet those of 7 and 8. */
    CUDNN_8_NOT_INITIALIZED = 1,
    CUDNN_8_ALLOC_FAILED = 2,
    CUDNN_8_ARCH_MISMATCH = 6,
    CUDNN_8_NOT_SUPPORTED = 9,
    CUDNN_8_PREREQUISITE_MISSING = 11,
    CUDNN_8_VERSION_MISMATCH = 14,
    CUDNN_9_NOT_INITIALIZED = 1001,
    CUDNN_9_VERSION_MISMATCH = 1002,
    CUDNN_9_SUBLIBRARY_LOADING_FAILED = 1008,
    CUDNN_9_NOT_SUPPORTED = 3000,
    CUDNN_9_INCOMPATIBLE_DRIVER = 3005,
    CUDNN_9_INCOMPATIBLE_CUDART = 3006,
    CUDNN_9_ARCH_MISMATCH = 3007,
    CUDNN_9_PREREQUISITE_MISSING = 3008,
    CUDNN_9_SUBLIBRARY_UNAVAILABLE = 3009,
    CUDNN_9_INTERNAL_ERROR = 4000,
    CUDNN_9_HOST_ALLOCATION_FAILED = 4003,
    CUDNN_9_DEVICE_ALLOCATION_FAILED = 4004,

    CUBLAS_ALLOC_FAILED = 3,
    CUBLAS_ARCH_MISMATCH = 8,

    NVML_GPU_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_VERSION_MISMATCH = 18,
    NVML_UNKNOWN = 999,
};

struct known_status {
    const char *library; /* "cuda" for the driver */
    int status;
    const char *finding; /* its id, or NULL if the status says only that the call failed */
    const char *meaning; /* its usual cause, where its name does not give that away; or NULL */
};

/* A zeroed row if there is none. */
struct known_status known_status(const char *library, int64_t status);
/* Whether cuInit would give STATUS at a second try too. */
bool cuda_status_is_lasting(int64_t status);
/* 12.4 for 12040. For 0 it is unknown. */
struct version cuda_version_of(int64_t number);
