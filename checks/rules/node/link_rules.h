/* A GPU's links, from NVML: PCIe, its NVLinks, and the fabric of switches that they lead to. */
#pragma once

#include "live/readings.h"
#include "verdict/report.h"

/* These three return their finding, or NULL. The caller says which GPU it is about. */
struct finding *judge_pcie_width(struct scope scope, struct readings readings);
struct finding *judge_pcie_replays(struct scope scope, struct readings readings, const char *period);
struct finding *judge_fabric(struct scope scope, struct readings readings);

/* Against the manifest's gpus.nvlinks, and against each other. READINGS may be empty. */
void judge_nvlinks(struct report *report, const step_vec *readings, const gpu_vec *gpus);
