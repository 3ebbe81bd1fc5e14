/* The machine against the manifest. */
#pragma once

#include "host/host.h"
#include "verdict/report.h"

/* NCCL needs shared and locked memory, which a job on one GPU does not. */
enum nccl_prospect { NCCL_IS_UNLIKELY, NCCL_IS_POSSIBLE };

void judge_host(struct report *report, const struct host *host, const struct spec *spec,
                enum nccl_prospect nccl);
/* GPU is NO_GPU for a target. */
void judge_capability(struct scope scope, const struct spec *spec, int capability, int gpu);

/* Memory is sold by a rounder number than it reports, so nine tenths will do. */
bool is_nearly_enough(uint64_t bytes, const struct minimum *minimum);
