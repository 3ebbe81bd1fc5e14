/* Reads every GPU's health from NVML. What NVML does not support is simply not reported. */
#include "calls.h"
#include "commands.h"

NVML_TYPES(AS_TYPEDEF)
enum { NVML_CONSTANTS(AS_CONSTANT) };

static struct api {
    NVML_CALLS(AS_FIELD)
} nvml;
static const struct binding bindings[] = {NVML_CALLS(AS_BINDING)};

enum { MAX_MIG_INSTANCES = 8 };

static bool answered(int gpu, nvmlReturn_t status)
{
    if (status == NVML_ERROR_GPU_IS_LOST || status == NVML_ERROR_RESET_REQUIRED)
        report_number(status == NVML_ERROR_GPU_IS_LOST ? "lost" : "reset_required", gpu, 1);
    return !status;
}

#define ASK(gpu, name, ...) (nvml.name && answered(gpu, CALL(nvml, name, __VA_ARGS__)))

static void read_memory_health(int gpu, nvmlDevice_t device)
{
    nvmlMemory_t memory;
    if (ASK(gpu, nvmlDeviceGetMemoryInfo, device, &memory))
        report_number("used_memory", gpu, (int64_t)memory.used);
    unsigned long long errors;
    if (ASK(gpu, nvmlDeviceGetTotalEccErrors, device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC,
            &errors))
        report_number("uncorrected_errors", gpu, (int64_t)errors);
    unsigned correctable, uncorrectable, pending, failed;
    nvmlEnableState_t retirement_pending;
    if (ASK(gpu, nvmlDeviceGetRemappedRows, device, &correctable, &uncorrectable, &pending, &failed)) {
        report_number("remap_pending", gpu, pending);
        report_number("remap_failed", gpu, failed);
    } else if (ASK(gpu, nvmlDeviceGetRetiredPagesPendingStatus, device, &retirement_pending)) {
        report_number("remap_pending", gpu, retirement_pending);
    }
    nvmlFieldValue_t field = {.fieldId = NVML_FI_DEV_GET_GPU_RECOVERY_ACTION};
    if (ASK(gpu, nvmlDeviceGetFieldValues, device, 1, &field) && !field.nvmlReturn)
        report_number("recovery_action", gpu, field.value.uiVal);
}

static void read_link_health(int gpu, nvmlDevice_t device)
{
    unsigned long long reasons;
    if (ASK(gpu, nvmlDeviceGetCurrentClocksEventReasons, device, &reasons) ||
        ASK(gpu, nvmlDeviceGetCurrentClocksThrottleReasons, device, &reasons))
        report_number("slowdown_reasons", gpu, (int64_t)reasons);
    unsigned width, widest;
    if (ASK(gpu, nvmlDeviceGetCurrPcieLinkWidth, device, &width) &&
        ASK(gpu, nvmlDeviceGetMaxPcieLinkWidth, device, &widest)) {
        report_number("pcie_width", gpu, width);
        report_number("pcie_widest", gpu, widest);
    }
    nvmlGpuFabricInfo_t fabric;
    if (ASK(gpu, nvmlDeviceGetGpuFabricInfo, device, &fabric)) {
        report_number("fabric_state", gpu, fabric.state);
        report_number("fabric_status", gpu, fabric.status);
    }
}

static void read_mig(int gpu, nvmlDevice_t device)
{
    unsigned current, pending, instances = 0;
    if (!ASK(gpu, nvmlDeviceGetMigMode, device, &current, &pending) || !current)
        return;
    nvmlDevice_t instance;
    for (unsigned i = 0; i < MAX_MIG_INSTANCES; i++)
        instances += ASK(gpu, nvmlDeviceGetMigDeviceHandleByIndex, device, i, &instance);
    report_number("mig_instances", gpu, instances);
}

static bool succeeded(nvmlReturn_t status)
{
    return !status || command_fails(WIRE_CALL_FAILED, status, "%s", nvml.nvmlErrorString(status));
}

void read_health(void)
{
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1] = "";
    unsigned count;
    static bool is_started;
    is_started = is_started || (files_open_and_bind(&nvml, bindings, COUNT_OF(bindings)) &&
                                succeeded(CALL(nvml, nvmlInit_v2, )));
    if (!is_started || !succeeded(CALL(nvml, nvmlDeviceGetCount_v2, &count)))
        return;
    report_number("count", 0, count);
    if (ASK(0, nvmlSystemGetDriverVersion, text, sizeof text - 1))
        report_text("driver_version", 0, text);
    for (int gpu = 0; gpu < (int)count; gpu++) {
        nvmlDevice_t device;
        if (!ASK(gpu, nvmlDeviceGetHandleByIndex_v2, (unsigned)gpu, &device) ||
            !ASK(gpu, nvmlDeviceGetUUID, device, text, sizeof text - 1))
            continue;
        report_text("uuid", gpu, text);
        read_memory_health(gpu, device);
        read_link_health(gpu, device);
        read_mig(gpu, device);
    }
}
