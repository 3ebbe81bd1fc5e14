/* What the speed test measured of one GPU. A rate of 0 was not measured. */
#pragma once

#include "base/vec.h"

struct gpu_speed {
    double matmul_flops;
    double copy_bandwidth; /* bytes a second, in the slower direction */
    bool is_comparable;    /* The test passed, on a whole GPU that no other process was using. */
};

typedef VEC(struct gpu_speed) speed_vec;

/* Each rate's median among those SPEEDS that are comparable. With fewer than two it is not comparable. */
struct gpu_speed speed_median(const speed_vec *speeds);
