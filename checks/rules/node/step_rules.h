/* What a worker's step on one GPU means. The exit code follows the cause, not the stage. */
#pragma once

#include "live/gpu.h"
#include "verdict/report.h"
#include "verdict/spec.h"

struct step_context {
    enum live_test test;
    enum requirement requirement;
    bool may_be_compiling; /* The library has only PTX for this GPU. */
    bool gpu_is_dispensable;
};

/* Returns the finding, or NULL if the step passed or an earlier failure accounts for it. */
struct finding *judge_step(struct scope scope, const struct gpu *gpu, const struct step *step,
                           struct step_context context);
void judge_free_memory(struct scope scope, const struct gpu *gpu, const struct spec *spec,
                       bool gpu_is_dispensable);
/* Whether the GPU gave a context with the free memory that the manifest asks for. */
bool gpu_is_available(const struct gpu *gpu, const struct spec *spec);

/* "cuInit returned 100 (CUDA_ERROR_NO_DEVICE)" */
const char *step_failure_text(const struct step *step);
void note_step_output(struct finding *finding, const struct step *step);
