#include "rules/node/node_rules.h"

#include "base/path.h"
#include "base/quantity.h"
#include "known/statuses.h"
#include "rules/doubts.h"
#include "rules/fit/driver_rules.h"

#include <ctype.h>

static bool has_device_nodes(const struct kernel_driver *kernel)
{
    return !kernel->is_wsl && !kernel->is_jetson;
}

static void note_driver(struct finding *finding, struct driver_evidence evidence)
{
    const struct kernel_driver *kernel = evidence.kernel;
    const struct driver_file *loaded = &evidence.files->loaded;

    if (has_device_nodes(kernel)) {
        finding_note(finding, "kernel module: %s", text_or(kernel->version, "none in /proc/driver/nvidia"));
        finding_note(finding, "GPU device nodes: %zu in /dev", kernel->gpu_nodes);
    }

    if (loaded->kind == DRIVER_ABSENT)
        finding_note(finding, "libcuda.so.1: not found");
    else if (loaded->kind == DRIVER_INVALID)
        finding_note(finding, "libcuda.so.1: %s, which is no library", driver_file_line(loaded));
    else
        finding_note(finding, "libcuda.so.1: %s", driver_file_line(loaded));
}

/* The causes that lie beneath the library. */
static struct finding *judge_kernel(struct scope scope, const struct kernel_driver *kernel)
{
    if (!has_device_nodes(kernel) || kernel->gpu_nodes)
        return NULL;

    if (kernel->version)
        return report_add(scope, F_GPU_NOT_GRANTED,
                          "the host has driver %s, and no GPU was given to this container", kernel->version);
    return report_add(scope, F_KERNEL_MODULE_MISSING,
                      "there is no NVIDIA driver: no kernel module is loaded on this host");
}

static struct finding *explain_absence(struct scope scope, struct driver_evidence evidence)
{
    const struct driver_files *files = evidence.files;
    if (files->off_path)
        return report_add(scope, F_DRIVER_OFF_PATH,
                          "the driver is mounted in %s, where the loader does not look", files->off_path);
    if (files->nvml)
        return report_add(
            scope, F_DRIVER_NO_COMPUTE,
            "the driver's NVML is mounted and its libcuda is not: the `compute` capability is missing");

    struct finding *finding = judge_kernel(scope, evidence.kernel);
    if (finding)
        return finding;
    return report_add(scope, F_DRIVER_MISSING, "the driver's libcuda.so.1 is not in the container");
}

void judge_absent_driver(struct scope scope, struct driver_evidence evidence)
{
    note_driver(explain_absence(scope, evidence), evidence);
}

/* NULL unless a compat library is at fault. */
static const char *compat_fault(struct driver_evidence evidence, int64_t status)
{
    const struct driver_file *loaded = &evidence.files->loaded;
    if (status == CUDA_COMPAT_UNSUPPORTED)
        return "this GPU does not support forward compatibility (error 804)";
    if (!loaded->is_compat)
        return NULL;

    const char *objection = compat_objection(loaded, evidence.kernel->version, NULL);
    if (!objection && status == CUDA_DRIVER_MISMATCH)
        return "does not suit the kernel module (error 803)";
    return objection;
}

static bool is_out_of_step(struct driver_evidence evidence, int64_t status)
{
    const struct driver_file *loaded = &evidence.files->loaded;
    const char *module = evidence.kernel->version;
    bool versions_differ = loaded->version && module && !text_equal(loaded->version, module);
    bool nvml_objects = step_failed(evidence.health) && evidence.health->status == NVML_VERSION_MISMATCH;

    return status == CUDA_DRIVER_MISMATCH || (versions_differ && !loaded->is_compat) || nvml_objects;
}

static struct finding *judge_mismatch(struct scope scope, struct driver_evidence evidence, int64_t status)
{
    const struct candidate *file = &evidence.files->loaded.file;
    const char *fault = compat_fault(evidence, status);

    if (fault) {
        struct finding *finding =
            report_add(scope_of_command(scope, evidence.command), F_COMPAT_MISAPPLIED,
                       "a cuda-compat driver loads in place of the host's, and %s", fault);
        if (file->route == ROUTE_LIBRARY_PATH)
            finding_fix(finding, "remove %s from LD_LIBRARY_PATH", path_directory(file->path));
        return finding;
    }

    if (is_out_of_step(evidence, status))
        return report_add(scope, F_DRIVER_OUT_OF_STEP,
                          "libcuda and the kernel module are out of step (error %jd)", (intmax_t)status);
    return NULL;
}

/* The driver's parser stops at the first entry that it cannot match, and a duplicate voids the whole list. */
static bool hides_everything(const char *visible, size_t gpu_nodes)
{
    if (!visible)
        return false;

    string_vec entries = text_split(visible, ",");
    string_vec distinct = {0};
    vec_each (entry, &entries)
        strings_add_once(&distinct, text_trim(*entry));
    if (distinct.count < entries.count)
        return true;

    const char *first = visible + strspn(visible, " +");
    if (!isdigit((unsigned char)*first))
        return true;
    return gpu_nodes && version_of(first).part[0] >= gpu_nodes;
}

static bool every_gpu_is_empty_mig(const struct step *health)
{
    int64_t count = step_number(health, FACT_GPU_COUNT, 0, 0);
    for (int gpu = 0; gpu < count; gpu++)
        if (step_number(health, FACT_MIG_INSTANCES, gpu, -1) != 0)
            return false;
    return count > 0;
}

static struct finding *judge_access(struct scope scope, struct driver_evidence evidence, int64_t status)
{
    const struct kernel_driver *kernel = evidence.kernel;
    const char *visible = environment_get(&evidence.command->environment, "CUDA_VISIBLE_DEVICES");
    bool sees_nothing = !status || status == CUDA_NO_DEVICE || status == CUDA_INVALID_DEVICE;

    if (kernel->denied_node)
        return report_add(scope, F_GPU_PERMISSION_DENIED, "permission to open %s is denied",
                          kernel->denied_node);
    if (sees_nothing && hides_everything(visible, kernel->gpu_nodes))
        return report_add(scope_of_unknown_settings(scope, evidence.command, "CUDA_VISIBLE_DEVICES", ""),
                          F_GPUS_HIDDEN, "CUDA_VISIBLE_DEVICES=\"%s\" hides every GPU", visible);
    if (every_gpu_is_empty_mig(evidence.health))
        return report_add(scope, F_MIG_NO_INSTANCE, "MIG is enabled, and the container has no MIG instance");
    if (has_device_nodes(kernel) && !kernel->has_uvm_node)
        return report_add(scope, F_UVM_MISSING, "/dev/nvidia-uvm is absent: %s",
                          kernel->has_uvm_module
                              ? "nvidia_uvm is loaded, and its device was not given to the container"
                              : "the nvidia_uvm module is not loaded");
    if (sees_nothing)
        return report_add(scope, F_GPU_NOT_FOUND, "the driver sees no GPU");
    return NULL;
}

/* The statuses that need no other evidence. */
static struct finding *judge_plain_status(struct scope scope, struct driver_evidence evidence, int64_t status)
{
    const char *cause = known_status("cuda", status).finding;

    if (status == CUDA_STUB_LIBRARY)
        return report_add(scope_of_command(scope, evidence.command), F_DRIVER_STUB,
                          "libcuda.so.1 resolves to NVIDIA's link-time stub, which runs nothing");
    if (text_equal(cause, "fabric-not-ready"))
        return report_add(scope, F_FABRIC_NOT_READY, "the NVSwitch fabric is not ready (error %jd)",
                          (intmax_t)status);
    if (status == CUDA_DEVICE_UNAVAILABLE)
        return report_add(scope, F_GPU_BUSY, "the GPUs are held exclusively, or their use is prohibited");
    if (text_equal(cause, "mps-unavailable"))
        return report_add(scope_of_unknown_settings(scope, evidence.command, "CUDA_MPS_*", ""),
                          F_MPS_UNAVAILABLE, "the driver cannot get a GPU from the MPS daemon");
    if (status == CUDA_OUT_OF_MEMORY && evidence.address_space != SIZE_UNLIMITED)
        return report_add(scope, F_HOST_MEMORY_SHORT, "the driver cannot start within an address space of %s",
                          size_text(evidence.address_space));
    return NULL;
}

static struct finding *judge_status(struct scope scope, struct driver_evidence evidence, int64_t status)
{
    bool is_mismatch = status == CUDA_DRIVER_MISMATCH || status == CUDA_COMPAT_UNSUPPORTED;
    struct finding *finding = judge_plain_status(scope, evidence, status);

    if (!finding && !is_mismatch)
        finding = judge_kernel(scope, evidence.kernel);
    if (!finding && status)
        finding = judge_mismatch(scope, evidence, status);
    if (!finding)
        finding = judge_access(scope, evidence, status);
    return finding;
}

static bool cuinit_returned_error(const struct step *start)
{
    return start->outcome == OUTCOME_CUDA_CALL_FAILED && text_equal(start->call, "cuInit");
}

void judge_failed_start(struct report *report, struct driver_evidence evidence, const struct step *start)
{
    struct scope scope = check_begin(report, CHECK_DRIVER);
    struct finding *finding = NULL;
    if (step_succeeded(start) || cuinit_returned_error(start))
        finding = judge_status(scope, evidence, start->status);

    if (!finding)
        finding = report_failed_start(scope, start);
    else if (start->status)
        finding_note(finding, "%s", step_failure_text(start));

    note_driver(finding, evidence);
    note_step_output(finding, start);

    if (spec_admits_gpu_count(report->spec, 0) && finding_exit_code(finding) == EXIT_NO_DRIVER) {
        report_remove(report, finding);
        check_skip(report, CHECK_DRIVER, "this host has no GPU, which the manifest allows");
    }
}

bool start_deserves_retry(const struct step *start)
{
    if (cuinit_returned_error(start))
        return !cuda_status_is_lasting(start->status);
    return start->outcome == OUTCOME_CRASHED;
}

void report_retried_start(struct report *report, const struct step *failed_start)
{
    struct finding *finding = report_add(check_begin(report, CHECK_DRIVER), F_CUDA_INIT_RETRIED,
                                         "%s, and a retry worked", step_failure_text(failed_start));
    note_step_output(finding, failed_start);
}
