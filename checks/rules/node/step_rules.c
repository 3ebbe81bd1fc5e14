#include "rules/node/node_rules.h"

#include "base/quantity.h"
#include "known/statuses.h"
#include "rules/doubts.h"
#include "rules/fit/driver_rules.h"
#include "rules/node/blame.h"

const char *step_failure_text(const struct step *step)
{
    const char *call = "the worker's start";
    if (step->call && *step->call)
        call = step->call;

    switch (step->outcome) {
    case OUTCOME_WRONG_RESULT:
        return text_format("%s gave wrong values", call);
    case OUTCOME_CRASHED:
        return text_format("the worker %s in %s", step->detail, call);
    case OUTCOME_OUT_OF_MEMORY:
        return text_format("the kernel's out-of-memory killer ended the worker in %s", call);
    case OUTCOME_STALLED:
        return text_format("%s hung: it made no progress for %g s", call, step->stall_limit);
    case OUTCOME_TIMED_OUT:
        return text_format("%s had not returned at the deadline", call);
    default:
        break;
    }

    if (step->detail && *step->detail)
        return text_format("%s returned %jd (%s)", call, (intmax_t)step->status, step->detail);
    return text_format("%s returned %jd", call, (intmax_t)step->status);
}

void note_step_output(struct finding *finding, const struct step *step)
{
    const char *meaning = known_status("cuda", step->status).meaning;
    if (step->outcome == OUTCOME_WRONG_RESULT)
        finding_note(finding, "%s", step->detail);
    if (step->outcome == OUTCOME_CUDA_CALL_FAILED && meaning)
        finding_note(finding, "that code usually means that %s", meaning);

    vec_each (line, &step->output)
        finding_note(finding, "output: %s", *line);
}

struct finding *finding_about_gpu(struct finding *finding, const struct gpu *gpu)
{
    finding_note(finding, "GPU %d: %s, %s", gpu->index, gpu->name, gpu_full_uuid(gpu));
    return finding_on_gpu(finding, gpu->index);
}

void note_memory_held(struct finding *finding, const struct gpu *gpu)
{
    if (gpu->held_by_others)
        finding_note(finding, "GPU %d: other processes hold about %s of its %s", gpu->index,
                     size_text(gpu->held_by_others), size_text(gpu->memory));
}

bool gpu_has_finding(const struct report *report, const struct gpu *gpu, enum finding_id id)
{
    vec_each (finding, &report->findings)
        vec_each (index, &(*finding)->gpus)
            if ((*finding)->id == id && *index == gpu->index)
                return true;
    return false;
}

/* Which finding a failed step is. The exit code follows the cause, and not the test that met it. */

/* The id of what means the same in any step, or NULL. */
static const char *common_cause(const struct step *step)
{
    if (step->outcome == OUTCOME_TIMED_OUT)
        return "deadline-passed";
    if (step->outcome == OUTCOME_OUT_OF_MEMORY)
        return "host-memory-short";
    if (step->outcome == OUTCOME_CUDA_CALL_FAILED)
        return known_status("cuda", step->status).finding;
    return NULL;
}

/* cuDNN has a CUDA runtime of its own inside, which may be newer than the job's libcudart. Only its step has
 * that fact. */
static bool cudnn_needs_newer_driver(const struct step *step, const struct gpu *gpu)
{
    struct version runtime = cuda_version_of(step_number(step, FACT_CUDNN_RUNTIME, 0, 0));
    struct driver_offer offer = {.cuda = cuda_version_of(step_number(gpu->start, FACT_DRIVER_API, 0, 0))};
    bool has_not_started = step->status == CUDNN_8_NOT_INITIALIZED || step->status == CUDNN_9_NOT_INITIALIZED;

    return has_not_started && driver_support(runtime, offer) == SUPPORT_NONE;
}

static bool is_nearly_full(const struct gpu *gpu)
{
    enum { SMALL_FRACTION = 20 };
    uint64_t left = gpu->memory - gpu->held_by_others;
    return gpu_is_mostly_held(gpu) && (left < GIB || left < gpu->memory / SMALL_FRACTION);
}

/* The id of what a status of LIBRARY shows, or NULL. */
static const char *cause_of_status(const char *library, const struct step *step, const struct gpu *gpu)
{
    if (step->outcome != OUTCOME_CALL_FAILED)
        return NULL;
    if (cudnn_needs_newer_driver(step, gpu))
        return "driver-too-old";

    /* The libraries report an allocation that failed as "not initialized", or as an internal error. */
    return text_or(known_status(library, step->status).finding,
                   is_nearly_full(gpu) ? "gpu-memory-short" : NULL);
}

static enum finding_id cause_of_failed_start(const struct step *start)
{
    return finding_named(text_or(common_cause(start), "cuda-init-failed"));
}

/* F_NOT_CHECKED means that the driver cannot compile PTX. */
static enum finding_id cause_of_failure(const struct step *step, const struct gpu *gpu, enum live_test test)
{
    if (step->command == WIRE_START_DRIVER)
        return cause_of_failed_start(step);

    /* The speed test's copies use only the driver. */
    const char *library = tested_library(test);
    if (test == TEST_SPEED && !text_starts_with(step->call, library))
        library = NULL;

    const char *cause = text_or(common_cause(step), cause_of_status(library, step, gpu));
    return finding_named(text_or(cause, text_format("%s-test-failed", text_or(library, "cuda"))));
}

static bool lies_in_the_libraries(enum finding_id cause)
{
    return catalogue[cause].exit_code == EXIT_LIBRARIES || cause == F_DRIVER_TOO_OLD ||
           cause == F_NO_DEVICE_CODE;
}

static bool spares_other_gpus(enum finding_id cause)
{
    return catalogue[cause].exit_code == EXIT_GPU_IN_USE || cause == F_NO_DEVICE_CODE;
}

static struct scope scope_of_failure(struct scope scope, enum finding_id cause, const struct step *step,
                                     struct step_context context)
{
    if (!lies_in_the_libraries(cause))
        scope = scope_without_signs(scope);

    /* Faulty memory is the GPU's fault, whichever test met it and however the job is set up. */
    if (cause == F_ECC_ERRORS)
        scope.doubts = (doubt_vec){0};

    bool has_hung = step->outcome == OUTCOME_TIMED_OUT || step->outcome == OUTCOME_STALLED;
    if (has_hung && context.may_be_compiling)
        scope = scope_with_doubt(scope, DOUBT_OF_CONDITIONS,
                                 "the library has only PTX for this GPU, and may still be compiling it");
    if (context.gpu_is_dispensable && spares_other_gpus(cause))
        scope = scope_of_spare_gpu(scope);
    if (step->outcome == OUTCOME_WRONG_RESULT)
        scope = scope_with_standing(scope, STANDING_PROVEN);
    return scope;
}

static void note_cause(struct finding *finding, const struct gpu *gpu, const struct step *step)
{
    int64_t runtime = step_number(step, FACT_CUDNN_RUNTIME, 0, 0);

    if (finding->id == F_GPU_MEMORY_SHORT)
        note_memory_held(finding, gpu);
    if (finding->id == F_CUDNN_TEST_FAILED)
        finding_note(finding, "GPU %d had %s of memory free", gpu->index, size_text(gpu->free_memory));
    if (finding->id == F_DRIVER_TOO_OLD && runtime)
        finding_note(finding, "this cuDNN holds the runtime of CUDA %s, and the driver supports CUDA %s",
                     version_text(cuda_version_of(runtime)),
                     version_text(cuda_version_of(step_number(gpu->start, FACT_DRIVER_API, 0, 0))));
}

static struct finding *report_unchecked(struct scope scope, const struct gpu *gpu,
                                        enum requirement requirement, const char *reason)
{
    scope = scope_without_signs(scope); /* Whatever the job loads, the test did not run. */
    return finding_on_gpu(check_cannot(scope, requirement, "%s", reason), gpu->index);
}

/* The driver is the host's, unless the image brings its own. */
static struct finding *report_driver_failure(struct scope scope, enum finding_id cause,
                                             const struct step *step, const struct step *start)
{
    if (start->other_component && cause == F_DEADLINE_PASSED)
        cause = step == start ? F_CUDA_INIT_FAILED : F_CUDA_TEST_FAILED;

    struct finding *finding = report_add(scope, cause, "%s", step_failure_text(step));
    if (start->other_component)
        finding_note(finding, "%s takes part in this", start->other_component);
    if (step->was_short_of_time)
        finding_note(finding, "part of the timeout had gone on the image");

    /* Before its first call, a worker is in the image's own loader. */
    bool has_reached_driver = step->call && *step->call;
    if (start->other_component || step->was_short_of_time || !has_reached_driver)
        (void)finding_unsettle(finding);
    return finding;
}

struct finding *report_failed_start(struct scope scope, const struct step *start)
{
    return report_driver_failure(scope, cause_of_failed_start(start), start, start);
}

struct finding *judge_step(struct scope scope, const struct gpu *gpu, const struct step *step,
                           struct step_context context)
{
    if (step->outcome == OUTCOME_UNCHECKED)
        return report_unchecked(scope, gpu, context.requirement, step->detail);
    if (!step_failed(step))
        return NULL;

    enum finding_id cause = cause_of_failure(step, gpu, context.test);
    if (cause == F_NOT_CHECKED)
        return report_unchecked(scope, gpu, context.requirement,
                                text_format("the driver cannot compile PTX: %s", step_failure_text(step)));

    scope = scope_of_failure(scope, cause, step, context);
    struct finding *finding;
    if (context.test == TEST_CUDA || cause == F_CUDA_TEST_FAILED)
        finding = report_driver_failure(scope, cause, step, gpu->start);
    else
        finding = finding_unsettle(report_add(scope, cause, "%s", step_failure_text(step)));

    note_step_output(finding_about_gpu(finding, gpu), step);
    note_cause(finding, gpu, step);
    return finding;
}

/* Freeing a GPU can take the driver a long time. Only a worker that had hung before shows a fault, which is
 * the node's if the hang was. */
void judge_leftover_workers(struct report *report, const worker_vec *workers)
{
    size_t hung = 0;
    size_t slow = 0;
    vec_each (worker, workers) {
        if ((*worker)->pid && (*worker)->has_hung)
            hung++;
        else if ((*worker)->pid)
            slow++;
    }

    if (hung) {
        bool node_is_blamed =
            report_has_error_of(report, EXIT_DEADLINE) || report_has_error_of(report, EXIT_NCCL_FAILED);
        struct finding *finding = report_add(check_begin(report, CHECK_GPUS), F_WORKER_STUCK,
                                             "%s did not die of SIGKILL", text_count(hung, "worker"));
        finding->is_unsettled = !node_is_blamed;
    } else if (slow) {
        (void)report_add(check_begin(report, CHECK_GPUS), F_WORKER_SLOW_TO_EXIT,
                         "%s had not exited at the deadline", text_count(slow, "worker"));
    }
}
