/* What the workers have shown of one GPU. */
#pragma once

#include "live/step.h"
#include "probe/live_test_table.h"

/* Operations a second, and bytes a second in the slower direction. */
enum rate { RATE_MATMUL, RATE_COPY, RATE_COUNT };

/* What the speed test measured of one GPU. */
struct gpu_speed {
    double rates[RATE_COUNT]; /* 0 if it was not measured */
    bool is_comparable;       /* The test passed, on a whole GPU that no other process was using. */
};

typedef VEC(struct gpu_speed) speed_vec;

/* Each rate's median among those SPEEDS that are comparable. With fewer than two it is not comparable. */
struct gpu_speed speed_median(const speed_vec *speeds);

/* What the start command says about a GPU. */
enum gpu_use { GPU_MAY_BE_USED, GPU_IS_USED, GPU_IS_NOT_USED };

struct gpu {
    int index;
    int capability;
    const char *name;
    const char *uuid;
    uint64_t memory;
    bool is_integrated; /* It shares the host's memory, and has no real PCIe link. */
    bool is_mig;

    bool is_ours; /* Under srun or mpirun, the others belong to other copies. */
    bool has_code;
    enum gpu_use use;
    double share_needed; /* of its memory, without which the job's server refuses to start; or 0 */
    const char *share_source;
    bool is_under_mps;

    /* Its worker's steps. One that was not asked for is NULL. */
    struct step *start;
    struct step *attach;
    struct step *tests[TEST_COUNT];

    uint64_t free_memory;    /* once the worker has its context */
    uint64_t held_by_others; /* roughly; 0 if unknown */
    struct gpu_speed speed;
    unsigned passed_in_cluster; /* the tests that a GPU of its model passed on some node, a bit for each */
};

typedef VEC(struct gpu) gpu_vec;

/* The GPUs that a worker listed as it started the driver. */
gpu_vec gpus_listed_by(const struct step *start);
/* Fills in the memory and the speed from the steps. HOST_AVAILABLE is the host's available memory. */
void gpu_take_results(struct gpu *gpu, uint64_t host_available);
/* Whether the test began on this GPU, in a context that could be trusted. */
bool gpu_ran_test(const struct gpu *gpu, enum live_test test);
bool gpu_passed_test(const struct gpu *gpu, enum live_test test);
/* Whether other processes hold more than half of its memory. */
bool gpu_is_mostly_held(const struct gpu *gpu);
/* "GPU-" or "MIG-" and the UUID, as nvidia-smi prints it. */
const char *gpu_full_uuid(const struct gpu *gpu);

/* NVML's readings (readings.c), taken several times, oldest first. NVML numbers the GPUs in its own way, and
 * ignores CUDA_VISIBLE_DEVICES. */

enum { NOT_IN_NVML = -1 };

/* The readings of one GPU. */
struct readings {
    const step_vec *steps;
    int index; /* NVML's, or NOT_IN_NVML */
};

int readings_gpu_count(const step_vec *steps);
/* For a MIG instance, they are its parent's. */
struct readings readings_of(const step_vec *steps, const struct gpu *gpu);

/* The newest reading of that name, or NULL if NVML never gave it. */
const struct fact *readings_find(struct readings readings, const char *name);
/* In these two, a reading that NVML never gave is 0. */
int64_t readings_latest(struct readings readings, const char *name);
int64_t readings_rise(struct readings readings, const char *name);
