/* Why there is no GPU. These explain a driver that is absent or did not start, and never fail one that did.
 */
#pragma once

#include "host/host.h"
#include "live/step.h"
#include "rules/image/image_rules.h"

struct driver_evidence {
    const struct driver_files *files;
    const struct kernel_driver *kernel;
    const char *visible_devices; /* CUDA_VISIBLE_DEVICES, or NULL */
    const struct step *health;   /* NVML's view, or NULL */
};

/* No usable libcuda.so.1 resolves. */
void judge_absent_driver(struct scope scope, struct driver_evidence evidence);
/* START is the step that called cuInit. It failed, or found no GPU. */
void judge_failed_start(struct scope scope, struct driver_evidence evidence, const struct step *start);
