/* What the workers have shown of one GPU. A step is NULL where it was not asked for. */
#pragma once

#include "live/step.h"

struct gpu {
    int index, capability;
    const char *name, *uuid;
    uint64_t memory;
    uint64_t held_by_others; /* 0 if unknown */
    bool is_ours;            /* Under srun or mpirun, the others belong to other copies. */
    bool has_code;
    const struct step *attach;
};

typedef VEC(struct gpu) gpu_vec;
