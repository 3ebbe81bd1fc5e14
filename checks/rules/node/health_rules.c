#include "rules/node/health_rules.h"

#include "nvidia/statuses.h"
#include "rules/node/step_rules.h"

enum { MAX_GPUS = 1024 };

int health_index_of(const struct step *reading, const struct gpu *gpu)
{
    for (int index = 0; index < step_number(reading, "count", 0, 0) && index < MAX_GPUS; index++)
        if (text_ends_with(step_text(reading, "uuid", index), gpu->uuid))
            return index;
    return -1;
}

struct readings {
    struct health health;
    int index;
};

static int64_t latest(const struct readings *readings, const char *name)
{
    return step_number(readings->health.after, name, readings->index,
                       step_number(readings->health.before, name, readings->index, 0));
}

static void judge_memory_health(struct scope scope, const struct readings *readings)
{
    int64_t errors = latest(readings, "uncorrected_errors"), recovery = latest(readings, "recovery_action");
    int64_t errors_before =
        step_number(readings->health.before, "uncorrected_errors", readings->index, errors);
    bool needs_recovery = recovery == NVML_RECOVERY_RESET || recovery == NVML_RECOVERY_REBOOT ||
                          recovery == NVML_RECOVERY_DRAIN_AND_RESET;
    if (errors > errors_before)
        report_add(scope, F_ECC_ERRORS, "uncorrected ECC errors rose from %jd to %jd during the test",
                   (intmax_t)errors_before, (intmax_t)errors);
    else if ((needs_recovery && errors) || recovery == NVML_RECOVERY_REBOOT ||
             latest(readings, "reset_required"))
        report_add(scope, F_ECC_ERRORS,
                   "the driver says that recovery needs a %s; there are %jd uncorrected ECC errors",
                   recovery == NVML_RECOVERY_REBOOT ? "reboot" : "GPU reset", (intmax_t)errors);
    else if (errors)
        report_add(scope, F_ECC_HISTORY, "there were %jd uncorrected ECC errors before the test",
                   (intmax_t)errors);
    if (latest(readings, "remap_failed"))
        report_add(scope, F_ROW_REMAP_FAILED, "the remapping of a faulty memory row has failed");
    else if (latest(readings, "remap_pending"))
        report_add(scope, F_REMAP_PENDING, "faulty memory waits for a reset to be retired");
}

static void judge_link_health(struct scope scope, const struct readings *readings)
{
    int64_t fabric = latest(readings, "fabric_state"), slowdown = latest(readings, "slowdown_reasons");
    if (fabric == NVML_FABRIC_NOT_STARTED || fabric == NVML_FABRIC_IN_PROGRESS ||
        (fabric == NVML_FABRIC_COMPLETED && latest(readings, "fabric_status")))
        report_add(scope, F_FABRIC_NOT_READY, "registration with the NVLink fabric has %s",
                   fabric == NVML_FABRIC_NOT_STARTED   ? "not started"
                   : fabric == NVML_FABRIC_IN_PROGRESS ? "not finished"
                                                       : "failed");
    if (slowdown & (NVML_SLOWDOWN_HARDWARE | NVML_SLOWDOWN_THERMAL | NVML_SLOWDOWN_POWER_BRAKE))
        report_add(scope, F_GPU_THROTTLED, "the clocks are throttled by %s",
                   slowdown & NVML_SLOWDOWN_THERMAL       ? "heat"
                   : slowdown & NVML_SLOWDOWN_POWER_BRAKE ? "the power brake"
                                                          : "a hardware slowdown");
    if (latest(readings, "pcie_width") && latest(readings, "pcie_width") < latest(readings, "pcie_max_width"))
        report_add(scope, F_PCIE_NARROW, "the PCIe link runs at x%jd of x%jd",
                   (intmax_t)latest(readings, "pcie_width"), (intmax_t)latest(readings, "pcie_max_width"));
}

/* A lost GPU has no UUID, and CUDA no longer lists it, so it cannot be matched with ours. */
static void judge_lost(struct scope scope, struct health health, int index)
{
    int ordinal = -1;
    vec_each (gpu, health.gpus)
        ordinal = health_index_of(health.before, gpu) == index ? gpu->index : ordinal;
    struct finding *finding = finding_on_gpu(
        report_add(scope, F_GPU_LOST, "the GPU that nvidia-smi numbers %d has fallen off the bus", index),
        ordinal);
    if (ordinal < 0 && health.gpus->count && health.some_gpus_are_hidden)
        finding_mark(finding, GPU_MAY_BE_HIDDEN);
}

void judge_health(struct report *report, struct health health)
{
    struct scope scope = check_begin(report, CHECK_HEALTH);
    if (health.before->outcome == OUTCOME_CALL_FAILED && health.before->status == NVML_GPU_LOST) {
        report_add(scope, F_GPU_LOST, "a GPU has fallen off the bus: %s", step_failure_text(health.before));
        return;
    }
    if (!step_succeeded(health.before)) {
        const char *why =
            step_failed(health.before) ? step_failure_text(health.before) : health.before->detail;
        if (health.gpus->count)
            check_cannot(scope, REQUIRED_NEVER, "NVML did not answer: %s",
                         why ? why : "its worker was stopped");
        else
            check_skip(report, CHECK_HEALTH, "NVML did not answer");
        return;
    }
    for (int index = 0; index < step_number(health.before, "count", 0, 0) && index < MAX_GPUS; index++)
        if (latest(&(struct readings){health, index}, "lost"))
            judge_lost(scope, health, index);
    size_t matched = 0;
    vec_each (gpu, health.gpus) {
        struct readings readings = {health, gpu->is_ours ? health_index_of(health.before, gpu) : -1};
        if (readings.index < 0)
            continue;
        matched++;
        /* A report of its own, to learn which findings are this GPU's. */
        struct scope own = check_begin(report_new_trial(report), CHECK_HEALTH);
        judge_memory_health(own, &readings);
        judge_link_health(own, &readings);
        vec_each (finding, &own.report->findings)
            finding_note(
                finding_on_gpu(report_add(scope, (*finding)->id, "%s", (*finding)->summary), gpu->index),
                "GPU %d: %s, GPU-%s", gpu->index, gpu->name, gpu->uuid);
    }
    if (!matched)
        check_skip(report, CHECK_HEALTH,
                   health.gpus->count ? "NVML lists none of these GPUs, as is usual for MIG instances"
                                      : "CUDA did not start");
}
