/* The machine and its GPUs against the manifest. */
#pragma once

#include "host/host.h"
#include "live/gpu.h"
#include "verdict/report.h"
#include "verdict/spec.h"

void judge_host(struct report *report, const struct host *host, const struct spec *spec,
                bool uses_several_gpus);
void judge_gpus(struct report *report, const gpu_vec *gpus, const struct spec *spec);
/* GPU is -1 for a target. */
void judge_capability(struct scope scope, const struct spec *spec, int capability, int gpu);
