#include "rules/node/step_rules.h"

#include "base/quantity.h"
#include "nvidia/statuses.h"

#include <signal.h>

const char *step_failure_text(const struct step *step)
{
    const char *call = step->call && *step->call ? step->call : "the worker's start";
    switch (step->outcome) {
    case OUTCOME_WRONG_RESULT:
        return text_format("%s gave wrong values", call);
    case OUTCOME_CRASHED:
    case OUTCOME_OUT_OF_MEMORY:
        return text_format("the worker %s in %s", step->detail, call);
    case OUTCOME_STALLED:
        return text_format("%s hung: it made no progress for %g s", call, step->stall_limit);
    case OUTCOME_TIMED_OUT:
        return text_format("%s had not returned at the deadline", call);
    default:
        return text_format("%s returned %jd%s", call, (intmax_t)step->status,
                           step->detail && *step->detail ? text_format(" (%s)", step->detail) : "");
    }
}

void note_step_output(struct finding *finding, const struct step *step)
{
    if (step->outcome == OUTCOME_WRONG_RESULT)
        finding_note(finding, "%s", step->detail);
    if (step->outcome == OUTCOME_CRASHED && step->status == SIGKILL)
        finding_note(finding, "a SIGKILL from outside is usually the kernel's out-of-memory killer");
    vec_each (line, &step->output)
        finding_note(finding, "output: %s", *line);
}

static enum finding_id cause_of(const struct step *step, enum live_test test)
{
    enum { DRIVER = TEST_COUNT };
    static const struct {
        int library, status;
        enum finding_id id;
    } causes[] = {
        {DRIVER, CUDA_OUT_OF_MEMORY, F_GPU_MEMORY_SHORT},
        {DRIVER, CUDA_DEVICE_UNAVAILABLE, F_GPU_BUSY},
        {DRIVER, CUDA_NO_BINARY_FOR_GPU, F_NO_DEVICE_CODE},
        {DRIVER, CUDA_ECC_UNCORRECTABLE, F_ECC_ERRORS},
        {DRIVER, CUDA_JIT_COMPILER_NOT_FOUND, F_NOT_CHECKED},
        {DRIVER, CUDA_JIT_DISABLED, F_NOT_CHECKED},
        {DRIVER, CUDA_SYSTEM_NOT_READY, F_FABRIC_NOT_READY},
        {TEST_CUDNN, CUDNN_8_ALLOC_FAILED, F_GPU_MEMORY_SHORT},
        {TEST_CUDNN, CUDNN_9_DEVICE_ALLOCATION_FAILED, F_GPU_MEMORY_SHORT},
        {TEST_CUDNN, CUDNN_8_ARCH_MISMATCH, F_NO_DEVICE_CODE},
        {TEST_CUDNN, CUDNN_9_ARCH_MISMATCH, F_NO_DEVICE_CODE},
        {TEST_CUDNN, CUDNN_8_VERSION_MISMATCH, F_CUDNN_MIXED},
        {TEST_CUDNN, CUDNN_9_VERSION_MISMATCH, F_CUDNN_MIXED},
        {TEST_CUDNN, CUDNN_9_INCOMPATIBLE_DRIVER, F_DRIVER_TOO_OLD},
        {TEST_CUDNN, CUDNN_8_PREREQUISITE_MISSING, F_CUDNN_INCOMPLETE},
        {TEST_CUDNN, CUDNN_9_SUBLIBRARY_LOADING_FAILED, F_CUDNN_INCOMPLETE},
        {TEST_CUDNN, CUDNN_9_INCOMPATIBLE_CUDART, F_CUDNN_INCOMPLETE},
        {TEST_CUDNN, CUDNN_9_PREREQUISITE_MISSING, F_CUDNN_INCOMPLETE},
        {TEST_CUDNN, CUDNN_9_SUBLIBRARY_UNAVAILABLE, F_CUDNN_INCOMPLETE},
        {TEST_CUBLAS, CUBLAS_ALLOC_FAILED, F_GPU_MEMORY_SHORT},
        {TEST_CUBLAS, CUBLAS_ARCH_MISMATCH, F_NO_DEVICE_CODE},
    };
    static const enum finding_id by_test[TEST_COUNT] = {F_CUDA_TEST_FAILED, F_CUDNN_TEST_FAILED,
                                                        F_CUBLAS_TEST_FAILED, F_CUBLAS_TEST_FAILED,
                                                        F_NCCL_TEST_FAILED};
    int library = step->outcome == OUTCOME_CUDA_CALL_FAILED ? DRIVER
                  : step->outcome == OUTCOME_CALL_FAILED    ? (int)test
                                                            : -1;
    array_each (cause, causes)
        if (cause->library == library && cause->status == step->status)
            return cause->id;
    return step->outcome == OUTCOME_TIMED_OUT ? F_DEADLINE_PASSED : by_test[test];
}

static void note_holders(struct finding *finding, const struct gpu *gpu)
{
    int64_t free_memory = step_number(gpu->attach, "free_memory", gpu->index, -1);
    uint64_t held =
        gpu->held_by_others || free_memory < 0 ? gpu->held_by_others : gpu->memory - (uint64_t)free_memory;
    if (held)
        finding_note(finding, "GPU %d: other processes hold about %s of its %s", gpu->index, size_text(held),
                     size_text(gpu->memory));
}

struct finding *judge_step(struct scope scope, const struct gpu *gpu, const struct step *step,
                           struct step_context context)
{
    if (step->outcome == OUTCOME_UNCHECKED)
        return finding_on_gpu(check_cannot(scope, context.requirement, "%s", step->detail), gpu->index);
    if (!step_failed(step))
        return NULL;
    enum finding_id id = cause_of(step, context.test);
    if (id == F_NOT_CHECKED)
        return finding_on_gpu(check_cannot(scope, context.requirement, "the driver cannot compile PTX: %s",
                                           step_failure_text(step)),
                              gpu->index);

    if (context.gpu_is_dispensable &&
        (id == F_GPU_MEMORY_SHORT || id == F_GPU_BUSY || id == F_NO_DEVICE_CODE))
        scope = scope_with(scope, ANOTHER_GPU_SUFFICES);
    if (context.may_be_compiling && (step->outcome == OUTCOME_TIMED_OUT || step->outcome == OUTCOME_STALLED))
        scope = scope_with(scope, MAY_BE_COMPILING_PTX);
    if (step->outcome == OUTCOME_WRONG_RESULT)
        scope = scope_with(scope, RESULT_IS_WRONG);

    struct finding *finding =
        finding_on_gpu(report_add(scope, id, "%s", step_failure_text(step)), gpu->index);
    finding_note(finding, "GPU %d: %s, GPU-%s", gpu->index, gpu->name, gpu->uuid);
    note_step_output(finding, step);
    int64_t free_memory = step_number(gpu->attach, "free_memory", gpu->index, -1);
    if (id == F_GPU_MEMORY_SHORT)
        note_holders(finding, gpu);
    else if (id == F_CUDNN_TEST_FAILED && free_memory >= 0)
        finding_note(finding, "GPU %d had %s of memory free", gpu->index, size_text((uint64_t)free_memory));

    return finding;
}

bool gpu_is_available(const struct gpu *gpu, const struct spec *spec)
{
    return step_succeeded(gpu->attach) &&
           (uint64_t)step_number(gpu->attach, "free_memory", gpu->index, 0) >= spec->gpu_free_memory.bytes;
}

void judge_free_memory(struct scope scope, const struct gpu *gpu, const struct spec *spec,
                       bool gpu_is_dispensable)
{
    if (!step_succeeded(gpu->attach) || gpu_is_available(gpu, spec))
        return;
    struct finding *finding = report_add(scope, F_GPU_MEMORY_SHORT,
                                         "less GPU memory is free than the %s that the manifest asks for",
                                         size_text(spec->gpu_free_memory.bytes));
    finding_note(finding_on_gpu(finding, gpu->index), "GPU %d: %s is free", gpu->index,
                 size_text((uint64_t)step_number(gpu->attach, "free_memory", gpu->index, 0)));
    note_holders(finding, gpu);
    finding_expected_at(finding, spec->gpu_free_memory.place);
    if (gpu_is_dispensable)
        finding_mark(finding, ANOTHER_GPU_SUFFICES);
}
