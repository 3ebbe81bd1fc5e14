#include "rules/node/no_gpu_rules.h"

#include "base/path.h"
#include "nvidia/statuses.h"
#include "rules/fit/driver_rules.h"
#include "rules/node/step_rules.h"

#include <ctype.h>

static bool has_device_nodes(const struct kernel_driver *kernel)
{
    return !kernel->is_wsl && !kernel->is_jetson;
}

static struct finding *with_evidence(struct finding *finding, struct driver_evidence evidence)
{
    const struct kernel_driver *kernel = evidence.kernel;
    const struct driver_file *loaded = &evidence.files->loaded;
    if (has_device_nodes(kernel)) {
        finding_note(finding, "kernel module: %s",
                     kernel->version ? kernel->version : "none in /proc/driver/nvidia");
        finding_note(finding, "GPU device nodes: %zu in /dev", kernel->gpu_nodes);
    }
    finding_note(finding, "libcuda.so.1: %s%s",
                 loaded->kind == DRIVER_ABSENT ? "not found" : driver_file_line(loaded),
                 loaded->kind == DRIVER_INVALID ? ", which is no library" : "");
    return finding;
}

/* The causes that lie beneath the library. */
static struct finding *judge_kernel(struct scope scope, const struct kernel_driver *kernel)
{
    if (!has_device_nodes(kernel) || kernel->gpu_nodes)
        return NULL;
    if (!kernel->version)
        return report_add(scope, F_KERNEL_MODULE_MISSING,
                          "there is no NVIDIA driver: no kernel module is loaded on this host");
    return report_add(scope, F_GPU_NOT_GRANTED,
                      "the host has driver %s, and no GPU was given to this container", kernel->version);
}

void judge_absent_driver(struct scope scope, struct driver_evidence evidence)
{
    const struct driver_files *files = evidence.files;
    struct finding *finding = NULL;
    if (files->off_path)
        finding = report_add(scope, F_DRIVER_OFF_PATH,
                             "the driver is mounted in %s, where the loader does not look", files->off_path);
    else if (files->nvml)
        finding = report_add(
            scope, F_DRIVER_NO_COMPUTE,
            "the driver's NVML is mounted and its libcuda is not: the `compute` capability is missing");
    else
        finding = judge_kernel(scope, evidence.kernel);
    with_evidence(
        finding ? finding
                : report_add(scope, F_DRIVER_MISSING, "the driver's libcuda.so.1 is not in the container"),
        evidence);
}

/* The driver's parser stops at the first entry that it cannot match, and a duplicate voids the whole list. */
static bool hides_everything(const char *visible, size_t gpu_nodes)
{
    string_vec entries = text_split(visible, ","), seen = {0};
    vec_each (entry, &entries)
        strings_add_once(&seen, text_trim(*entry));
    if (!visible || seen.count < entries.count)
        return visible;
    const char *first = visible + strspn(visible, " +");
    return !isdigit((unsigned char)*first) || (gpu_nodes && version_of(first).part[0] >= gpu_nodes);
}

static bool every_gpu_is_empty_mig(const struct step *health)
{
    int64_t count = step_number(health, "count", 0, 0);
    for (int gpu = 0; gpu < count; gpu++)
        if (step_number(health, "mig_instances", gpu, -1) != 0)
            return false;
    return count > 0;
}

static struct finding *judge_mismatch(struct scope scope, struct driver_evidence evidence, int64_t status)
{
    const struct driver_file *loaded = &evidence.files->loaded;
    bool differs =
        loaded->version && evidence.kernel->version && !text_equal(loaded->version, evidence.kernel->version);
    bool is_reported = status == CUDA_DRIVER_MISMATCH || status == CUDA_COMPAT_UNSUPPORTED;
    const char *objection =
        loaded->is_compat ? compat_objection(loaded, evidence.kernel->version, NULL) : NULL;
    if (status == CUDA_COMPAT_UNSUPPORTED || (loaded->is_compat && (is_reported || objection))) {
        struct finding *finding = report_add(
            scope, F_COMPAT_MISAPPLIED, "a cuda-compat driver loads in place of the host's, and %s",
            status == CUDA_COMPAT_UNSUPPORTED ? "this GPU does not support forward compatibility (error 804)"
            : objection                       ? objection
                                              : "does not suit the kernel module (error 803)");
        if (loaded->file.route == ROUTE_LIBRARY_PATH)
            finding_fix(finding, "remove %s from LD_LIBRARY_PATH", path_directory(loaded->file.path));
        return finding;
    }
    if (is_reported || (differs && !loaded->is_compat) ||
        (step_failed(evidence.health) && evidence.health->status == NVML_VERSION_MISMATCH))
        return report_add(scope, F_DRIVER_OUT_OF_STEP,
                          "libcuda and the kernel module are out of step (error %jd)", (intmax_t)status);
    return NULL;
}

static struct finding *judge_access(struct scope scope, struct driver_evidence evidence, int64_t status)
{
    const struct kernel_driver *kernel = evidence.kernel;
    bool sees_nothing = !status || status == CUDA_NO_DEVICE || status == CUDA_INVALID_DEVICE;
    if (kernel->denied_node)
        return report_add(scope, F_GPU_PERMISSION_DENIED, "permission to open %s is denied",
                          kernel->denied_node);
    if (sees_nothing && hides_everything(evidence.visible_devices, kernel->gpu_nodes))
        return report_add(scope, F_GPUS_HIDDEN, "CUDA_VISIBLE_DEVICES=\"%s\" hides every GPU",
                          evidence.visible_devices);
    if (every_gpu_is_empty_mig(evidence.health))
        return report_add(scope, F_MIG_NO_INSTANCE, "MIG is enabled, and the container has no MIG instance");
    if (has_device_nodes(kernel) && !kernel->has_uvm_node)
        return report_add(scope, F_UVM_MISSING, "/dev/nvidia-uvm is absent: %s",
                          kernel->has_uvm_module
                              ? "nvidia_uvm is loaded, and its device was not given to the container"
                              : "the nvidia_uvm module is not loaded");
    return sees_nothing ? report_add(scope, F_GPU_NOT_FOUND, "the driver sees no GPU") : NULL;
}

static struct finding *judge_status(struct scope scope, struct driver_evidence evidence, int64_t status)
{
    if (status == CUDA_STUB_LIBRARY)
        return report_add(scope, F_DRIVER_STUB,
                          "libcuda.so.1 resolves to NVIDIA's link-time stub, which runs nothing");
    if (status == CUDA_SYSTEM_NOT_READY)
        return report_add(scope, F_FABRIC_NOT_READY,
                          "the NVSwitch fabric is not ready: Fabric Manager is not running (error 802)");
    if (status == CUDA_DEVICE_UNAVAILABLE)
        return report_add(scope, F_GPU_BUSY, "the GPUs are held exclusively, or their use is prohibited");
    bool is_mismatch = status == CUDA_DRIVER_MISMATCH || status == CUDA_COMPAT_UNSUPPORTED;
    struct finding *finding = is_mismatch ? NULL : judge_kernel(scope, evidence.kernel);
    if (!finding && status)
        finding = judge_mismatch(scope, evidence, status);
    return finding ? finding : judge_access(scope, evidence, status);
}

void judge_failed_start(struct scope scope, struct driver_evidence evidence, const struct step *start)
{
    bool has_status = step_succeeded(start) ||
                      (start->outcome == OUTCOME_CUDA_CALL_FAILED && text_equal(start->call, "cuInit"));
    struct finding *finding = has_status ? judge_status(scope, evidence, start->status) : NULL;
    if (!finding)
        finding =
            report_add(scope, start->outcome == OUTCOME_TIMED_OUT ? F_DEADLINE_PASSED : F_CUDA_INIT_FAILED,
                       "%s", step_failure_text(start));
    else if (start->status)
        finding_note(finding, "%s", step_failure_text(start));
    if (cuda_status_meaning(start->status) && start->outcome == OUTCOME_CUDA_CALL_FAILED)
        finding_note(finding, "that code usually means that %s", cuda_status_meaning(start->status));
    note_step_output(with_evidence(finding, evidence), start);
}
