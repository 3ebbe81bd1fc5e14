/* The numbers that the live stage adds to the report. docs/live-tests.md lists them. */
#pragma once

#include "live/readings.h"
#include "verdict/report.h"

/* READINGS are NVML's, and may be empty. */
void measure_gpu(struct report *report, const struct gpu *gpu, const step_vec *readings);
