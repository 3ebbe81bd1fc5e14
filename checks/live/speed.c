#include "live/speed.h"

#include <stdlib.h>

typedef VEC(double) rate_vec;

static int compare_rates(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

static double median_of(rate_vec *rates)
{
    if (rates->count == 0)
        return 0;

    qsort(rates->items, rates->count, sizeof *rates->items, compare_rates);
    return (rates->items[(rates->count - 1) / 2] + rates->items[rates->count / 2]) / 2;
}

struct gpu_speed speed_median(const speed_vec *speeds)
{
    rate_vec products = {0};
    rate_vec copies = {0};

    vec_each (speed, speeds) {
        if (!speed->is_comparable)
            continue;
        vec_push(&copies, speed->copy_bandwidth);
        if (speed->matmul_flops > 0)
            vec_push(&products, speed->matmul_flops);
    }

    return (struct gpu_speed){
        .matmul_flops = median_of(&products),
        .copy_bandwidth = median_of(&copies),
        .is_comparable = copies.count > 1,
    };
}
