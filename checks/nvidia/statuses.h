/* The status codes that change a verdict. Sources: cuda.h, cudnn.h, cublas_api.h and nvml.h. */
#pragma once

#include <stdint.h>

enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_STUB_LIBRARY = 34,
    CUDA_DEVICE_UNAVAILABLE = 46,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_DEVICE = 101,
    CUDA_NO_BINARY_FOR_GPU = 209,
    CUDA_ECC_UNCORRECTABLE = 214,
    CUDA_JIT_COMPILER_NOT_FOUND = 221,
    CUDA_JIT_DISABLED = 223,
    CUDA_SYSTEM_NOT_READY = 802,
    CUDA_DRIVER_MISMATCH = 803,
    CUDA_COMPAT_UNSUPPORTED = 804,

    /* The numbers of cuDNN 9 are all 1000 or more, so they never meet those of 7 and 8. */
    CUDNN_8_ALLOC_FAILED = 2,
    CUDNN_8_ARCH_MISMATCH = 6,
    CUDNN_8_PREREQUISITE_MISSING = 11,
    CUDNN_8_VERSION_MISMATCH = 14,
    CUDNN_9_VERSION_MISMATCH = 1002,
    CUDNN_9_SUBLIBRARY_LOADING_FAILED = 1008,
    CUDNN_9_INCOMPATIBLE_DRIVER = 3005,
    CUDNN_9_INCOMPATIBLE_CUDART = 3006,
    CUDNN_9_ARCH_MISMATCH = 3007,
    CUDNN_9_PREREQUISITE_MISSING = 3008,
    CUDNN_9_SUBLIBRARY_UNAVAILABLE = 3009,
    CUDNN_9_DEVICE_ALLOCATION_FAILED = 4004,

    CUBLAS_ALLOC_FAILED = 3,
    CUBLAS_ARCH_MISMATCH = 8,

    NVML_GPU_LOST = 15,
    NVML_VERSION_MISMATCH = 18,
};

/* The usual cause of a driver status whose name does not give it away, or NULL. */
const char *cuda_status_meaning(int64_t status);
