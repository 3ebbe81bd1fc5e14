/* Which finding a failed step is. The exit code follows the cause, and not the test that met it. */
#pragma once

#include "live/gpu.h"
#include "verdict/catalogue.h"

/* START has failed, and nothing about the host explains it. */
enum finding_id cause_of_failed_start(const struct step *start);
/* STEP has failed, on GPU, as a part of TEST. F_NOT_CHECKED means that the driver cannot compile PTX. */
enum finding_id cause_of_failure(const struct step *step, const struct gpu *gpu, enum live_test test);
