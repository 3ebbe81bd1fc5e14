/* NVML's readings. A reading that is absent was not supported, which never means unhealthy. */
#pragma once

#include "live/gpu.h"
#include "verdict/report.h"

struct health {
    const struct step *before, *after; /* the tests; AFTER may be NULL */
    const gpu_vec *gpus;               /* empty if CUDA did not start */
    bool some_gpus_are_hidden;         /* NVML ignores CUDA_VISIBLE_DEVICES. */
};

void judge_health(struct report *report, struct health health);
/* NVML's index for a GPU, which need not be CUDA's, or -1. */
int health_index_of(const struct step *reading, const struct gpu *gpu);
