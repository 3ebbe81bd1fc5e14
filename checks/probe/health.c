/* Reads every GPU's health from NVML. What NVML does not support is simply not reported. */
#include "calls.h"
#include "commands.h"

NVML_TYPES(AS_TYPEDEF)
enum { NVML_CONSTANTS(AS_CONSTANT) };

static struct api {
    NVML_CALLS(AS_FIELD)
} nvml;
static const struct binding bindings[] = {NVML_CALLS(AS_BINDING)};

/* NVML's own limit on links has risen with each generation, and it refuses a number that is past it. */
enum { MAX_MIG_INSTANCES = 8, MAX_NVLINKS = 72, TEXT_SIZE = NVML_DEVICE_UUID_V2_BUFFER_SIZE };

/* Any call may be the one to say that the GPU is lost, or needs a reset. */
static bool answered(int gpu, nvmlReturn_t status)
{
    if (status == NVML_ERROR_GPU_IS_LOST)
        report_number(FACT_GPU_IS_LOST, gpu, true);
    if (status == NVML_ERROR_RESET_REQUIRED)
        report_number(FACT_RESET_IS_REQUIRED, gpu, true);
    return status == 0;
}

/* Whether this NVML has the call, and it succeeded. */
#define ASK(gpu, name, ...) (nvml.name && answered(gpu, CALL(nvml, name, __VA_ARGS__)))

static void read_memory(int gpu, nvmlDevice_t device)
{
    nvmlMemory_t memory;
    if (ASK(gpu, nvmlDeviceGetMemoryInfo, device, &memory))
        report_number(FACT_USED_MEMORY, gpu, (int64_t)memory.used);

    unsigned long long errors;
    if (ASK(gpu, nvmlDeviceGetTotalEccErrors, device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC,
            &errors))
        report_number(FACT_UNCORRECTED_ERRORS, gpu, (int64_t)errors);

    nvmlEccSramErrorStatus_t sram = {.version = nvmlEccSramErrorStatus_v1};
    if (ASK(gpu, nvmlDeviceGetSramEccErrorStatus, device, &sram))
        report_number(FACT_SRAM_IS_PAST_THRESHOLD, gpu, sram.bThresholdExceeded);

    nvmlUnrepairableMemoryStatus_v1_t unrepairable = {0};
    if (ASK(gpu, nvmlDeviceGetUnrepairableMemoryFlag_v1, device, &unrepairable))
        report_number(FACT_MEMORY_IS_UNREPAIRABLE, gpu, unrepairable.bUnrepairableMemory);
}

/* From Ampere on, a GPU remaps faulty rows. Earlier ones retire pages. */
static void read_repairs(int gpu, nvmlDevice_t device)
{
    unsigned correctable;
    unsigned uncorrectable;
    unsigned is_pending;
    unsigned has_failed;
    if (ASK(gpu, nvmlDeviceGetRemappedRows, device, &correctable, &uncorrectable, &is_pending, &has_failed)) {
        report_number(FACT_REMAP_IS_PENDING, gpu, is_pending);
        report_number(FACT_REMAP_HAS_FAILED, gpu, has_failed);
        return;
    }

    nvmlEnableState_t retirement;
    if (ASK(gpu, nvmlDeviceGetRetiredPagesPendingStatus, device, &retirement))
        report_number(FACT_REMAP_IS_PENDING, gpu, retirement);
}

static void read_recovery_action(int gpu, nvmlDevice_t device)
{
    nvmlFieldValue_t field = {.fieldId = NVML_FI_DEV_GET_GPU_RECOVERY_ACTION};
    if (!ASK(gpu, nvmlDeviceGetFieldValues, device, 1, &field))
        return;

    report_number(FACT_RECOVERY_ACTION_STATUS, gpu, field.nvmlReturn);
    if (answered(gpu, field.nvmlReturn))
        report_number(FACT_RECOVERY_ACTION, gpu, field.value.uiVal);
}

static void read_clocks(int gpu, nvmlDevice_t device)
{
    unsigned long long reasons;
    if (ASK(gpu, nvmlDeviceGetCurrentClocksEventReasons, device, &reasons) ||
        ASK(gpu, nvmlDeviceGetCurrentClocksThrottleReasons, device, &reasons))
        report_number(FACT_SLOWDOWN_REASONS, gpu, (int64_t)reasons);

    nvmlPstates_t state;
    if (ASK(gpu, nvmlDeviceGetPerformanceState, device, &state))
        report_number(FACT_PERFORMANCE_STATE, gpu, state);
}

static void read_pcie(int gpu, nvmlDevice_t device)
{
    unsigned width;
    if (ASK(gpu, nvmlDeviceGetCurrPcieLinkWidth, device, &width))
        report_number(FACT_PCIE_WIDTH, gpu, width);
    if (ASK(gpu, nvmlDeviceGetMaxPcieLinkWidth, device, &width))
        report_number(FACT_PCIE_MAX_WIDTH, gpu, width);

    unsigned replays;
    if (ASK(gpu, nvmlDeviceGetPcieReplayCounter, device, &replays))
        report_number(FACT_PCIE_REPLAYS, gpu, replays);
}

/* A link that the GPU lacks is "not supported". Any other refusal leaves the counts unknown. */
static void read_nvlinks(int gpu, nvmlDevice_t device)
{
    if (!nvml.nvmlDeviceGetNvLinkState)
        return;

    int present = 0;
    int active = 0;
    for (unsigned link = 0; link < MAX_NVLINKS; link++) {
        nvmlEnableState_t is_active = false;
        nvmlReturn_t status = CALL(nvml, nvmlDeviceGetNvLinkState, device, link, &is_active);
        if (status == NVML_ERROR_INVALID_ARGUMENT)
            break;
        if (status == NVML_ERROR_NOT_SUPPORTED)
            continue;
        if (!answered(gpu, status))
            return;

        present++;
        if (is_active)
            active++;
    }

    report_number(FACT_NVLINKS_PRESENT, gpu, present);
    report_number(FACT_NVLINKS_ACTIVE, gpu, active);
}

static void read_fabric(int gpu, nvmlDevice_t device)
{
    nvmlGpuFabricInfoV_t fabric = {.version = nvmlGpuFabricInfo_v2};
    if (ASK(gpu, nvmlDeviceGetGpuFabricInfoV, device, &fabric)) {
        report_number(FACT_FABRIC_STATE, gpu, fabric.state);
        report_number(FACT_FABRIC_STATUS, gpu, fabric.status);
        report_number(FACT_FABRIC_HEALTH_MASK, gpu, fabric.healthMask);
        return;
    }

    nvmlGpuFabricInfo_t old_fabric;
    if (ASK(gpu, nvmlDeviceGetGpuFabricInfo, device, &old_fabric)) {
        report_number(FACT_FABRIC_STATE, gpu, old_fabric.state);
        report_number(FACT_FABRIC_STATUS, gpu, old_fabric.status);
    }
}

/* CUDA knows an instance by its own UUID, while its health is that of its parent. */
static void read_mig(int gpu, nvmlDevice_t device)
{
    unsigned is_enabled;
    unsigned will_be_enabled;
    if (!ASK(gpu, nvmlDeviceGetMigMode, device, &is_enabled, &will_be_enabled) || !is_enabled)
        return;

    int instances = 0;
    for (unsigned i = 0; i < MAX_MIG_INSTANCES; i++) {
        nvmlDevice_t instance;
        if (!ASK(gpu, nvmlDeviceGetMigDeviceHandleByIndex, device, i, &instance))
            continue;
        instances++;

        char uuid[TEXT_SIZE + 1] = "";
        if (ASK(gpu, nvmlDeviceGetUUID, instance, uuid, TEXT_SIZE))
            report_text(FACT_MIG_UUID, gpu, uuid);
    }
    report_number(FACT_MIG_INSTANCES, gpu, instances);
}

static void read_gpu(int gpu)
{
    nvmlDevice_t device;
    char uuid[TEXT_SIZE + 1] = "";
    if (!ASK(gpu, nvmlDeviceGetHandleByIndex_v2, (unsigned)gpu, &device) ||
        !ASK(gpu, nvmlDeviceGetUUID, device, uuid, TEXT_SIZE))
        return;
    report_text(FACT_UUID, gpu, uuid);

    read_clocks(gpu, device);
    read_pcie(gpu, device);
    read_memory(gpu, device);
    read_repairs(gpu, device);
    read_recovery_action(gpu, device);
    read_nvlinks(gpu, device);
    read_fabric(gpu, device);
    read_mig(gpu, device);
}

static bool succeeded(nvmlReturn_t status)
{
    if (!status)
        return true;
    return command_fails(WIRE_CALL_FAILED, status, "%s", nvml.nvmlErrorString(status));
}

static bool start_once(void)
{
    static bool is_started;
    if (!is_started)
        is_started =
            files_open_and_bind(&nvml, bindings, COUNT_OF(bindings)) && succeeded(CALL(nvml, nvmlInit_v2, ));
    return is_started;
}

void read_health(void)
{
    unsigned count;
    if (!start_once() || !succeeded(CALL(nvml, nvmlDeviceGetCount_v2, &count)))
        return;
    report_number(FACT_GPU_COUNT, 0, count);

    char version[TEXT_SIZE + 1] = "";
    if (CALL(nvml, nvmlSystemGetDriverVersion, version, TEXT_SIZE) == 0)
        report_text(FACT_DRIVER_VERSION, 0, version);

    for (int gpu = 0; gpu < (int)count; gpu++)
        read_gpu(gpu);
}
