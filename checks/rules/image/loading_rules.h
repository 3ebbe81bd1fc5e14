/* Turns the loader model's problems into findings, one for each cause. */
#pragma once

#include "stack/libraries/workload.h"
#include "verdict/report.h"

void judge_loading(struct scope scope, const struct workload *workload);
