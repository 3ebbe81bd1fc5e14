/* The names of the facts that a worker reports. A fact that is about one GPU carries that GPU's index. */
#pragma once

/* After every command: the path of an NVIDIA library that the worker has mapped. */
#define FACT_MAPPED_FILE "mapped"

/* From the driver and from NVML. Each numbers the GPUs in its own way. */
#define FACT_GPU_COUNT "count"
#define FACT_UUID "uuid"

/* From the driver. */
#define FACT_DRIVER_API "api_version" /* 12040 for CUDA 12.4 */
#define FACT_GPU_NAME "name"
#define FACT_CAPABILITY "capability" /* 86 for 8.6 */
#define FACT_TOTAL_MEMORY "memory"
#define FACT_IS_INTEGRATED "integrated"
#define FACT_FREE_MEMORY "free_memory" /* once the context is made, and again after each test */

/* From the tests. */
#define FACT_CUDNN_VERSION "cudnn_version"
#define FACT_CUDNN_RUNTIME "cudnn_runtime" /* the CUDA runtime inside cuDNN: 12040 for 12.4 */
#define FACT_MATMUL_FLOPS "matmul_flops"
#define FACT_COPY_BANDWIDTH "copy_bandwidth" /* bytes a second */

/* From NVML. A reading that it does not support is not reported. */
#define FACT_DRIVER_VERSION "driver_version"
#define FACT_GPU_IS_LOST "lost"
#define FACT_RESET_IS_REQUIRED "reset_required"
#define FACT_RECOVERY_ACTION "recovery_action"
#define FACT_RECOVERY_ACTION_STATUS "recovery_action_status"
#define FACT_USED_MEMORY "used_memory"
#define FACT_UNCORRECTED_ERRORS "uncorrected_errors"
#define FACT_REMAP_IS_PENDING "remap_pending"
#define FACT_REMAP_HAS_FAILED "remap_failed"
#define FACT_SRAM_IS_PAST_THRESHOLD "sram_threshold_exceeded"
#define FACT_MEMORY_IS_UNREPAIRABLE "unrepairable_memory"
#define FACT_SLOWDOWN_REASONS "slowdown_reasons"
#define FACT_PERFORMANCE_STATE "performance_state"
#define FACT_PCIE_WIDTH "pcie_width"
#define FACT_PCIE_MAX_WIDTH "pcie_max_width"
#define FACT_PCIE_REPLAYS "pcie_replays"
#define FACT_NVLINKS_PRESENT "nvlinks_present"
#define FACT_NVLINKS_ACTIVE "nvlinks_active"
#define FACT_FABRIC_STATE "fabric_state"
#define FACT_FABRIC_STATUS "fabric_status"
#define FACT_FABRIC_HEALTH_MASK "fabric_health_mask"
#define FACT_MIG_INSTANCES "mig_instances"
#define FACT_MIG_UUID "mig_uuid" /* once for each instance, with the index of its parent */
