#include "rules/node/host_rules.h"

#include "base/quantity.h"

/* Memory is sold by a rounder number than it reports. */
static bool is_nearly_enough(uint64_t bytes, const struct minimum *minimum)
{
    return bytes >= minimum->bytes - minimum->bytes / 10;
}

static uint64_t whole_mebibytes(uint64_t bytes)
{
    return bytes / MIB + (bytes % MIB != 0);
}

static void judge_memory(struct scope scope, const struct memory *memory, const struct minimum *needed)
{
    if (!needed->is_set)
        return;
    if (!memory->sees_cgroup && memory->limit == SIZE_UNLIMITED)
        check_remark(scope,
                     "no cgroup is mounted here, so host.memory was held against the machine's RAM alone");
    if (!memory->machine) {
        check_cannot(scope, REQUIRED_ALWAYS, "the machine's memory cannot be read");
    } else if (!is_nearly_enough(memory->machine, needed)) {
        struct finding *finding =
            report_add(scope, F_HOST_MEMORY_LOW, "the machine has %s of memory, and the manifest asks for %s",
                       size_text(memory->machine), size_text(needed->bytes));
        finding_fix(finding_expected_at(finding, needed->place),
                    "run on a larger machine. Docker: --memory cannot "
                    "help. Kubernetes: set resources.requests.memory");
    } else if (memory->limit < needed->bytes) {
        struct finding *finding = report_add(
            scope, F_HOST_MEMORY_LOW, "the container's memory limit is %s, and the manifest asks for %s",
            size_text(memory->limit), size_text(needed->bytes));
        finding_fix(finding_expected_at(finding, needed->place),
                    "Docker: --memory=%jum. Kubernetes: resources.limits.memory: %juMi",
                    (uintmax_t)whole_mebibytes(needed->bytes), (uintmax_t)whole_mebibytes(needed->bytes));
    }
}

static void judge_shared_memory(struct scope scope, const struct host *host, const struct minimum *needed,
                                bool uses_several_gpus)
{
    const char *size = host->has_shm ? size_text(host->shm_size) : "absent";
    if (needed->is_set && host->shm_size < needed->bytes) {
        struct finding *finding = report_add(scope, F_SHM_LOW, "/dev/shm is %s, and the manifest asks for %s",
                                             size, size_text(needed->bytes));
        if (needed->bytes != SIZE_UNLIMITED)
            finding_fix(
                finding,
                "Docker: --shm-size=%jum. Kubernetes: mount an emptyDir with medium: Memory at /dev/shm",
                (uintmax_t)whole_mebibytes(needed->bytes));
        finding_expected_at(finding, needed->place);
    } else if (!needed->is_set && uses_several_gpus && host->shm_size <= 64 * MIB) {
        report_add(scope, F_SHM_SMALL,
                   "/dev/shm is %s, which is too little for NCCL and data loaders on some hosts", size);
    }
}

void judge_host(struct report *report, const struct host *host, const struct spec *spec,
                bool uses_several_gpus)
{
    struct scope scope = check_begin(report, CHECK_HOST);
    judge_memory(scope, &host->memory, &spec->host_memory);
    judge_shared_memory(scope, host, &spec->shm, uses_several_gpus);
    if (spec->memlock.is_set && host->memlock < spec->memlock.bytes)
        finding_expected_at(report_add(scope, F_MEMLOCK_LOW,
                                       "locked memory is limited to %s, and the manifest asks for %s",
                                       size_text(host->memlock), size_text(spec->memlock.bytes)),
                            spec->memlock.place);
    else if (!spec->memlock.is_set && uses_several_gpus && host->rdma_devices.count &&
             host->memlock < 64 * MIB)
        report_add(scope_with(scope, NOT_ASKED_FOR), F_MEMLOCK_LOW,
                   "locked memory is limited to %s, which is too little for RDMA", size_text(host->memlock));
}

void judge_capability(struct scope scope, const struct spec *spec, int capability, int gpu)
{
    const struct expectation *expected = &spec->gpu_capability;
    if (expected->is_set && !constraint_admits(&expected->constraint, capability_version(capability)))
        finding_on_gpu(
            finding_expected_at(report_add(scope, F_GPU_CAPABILITY,
                                           "the compute capability is %s, and the manifest expects %s",
                                           capability_text(capability), expected->constraint.text),
                                expected->place),
            gpu);
}

void judge_gpus(struct report *report, const gpu_vec *gpus, const struct spec *spec)
{
    struct scope scope = check_begin(report, CHECK_GPUS);
    if (!spec_admits_gpu_count(spec, gpus->count))
        finding_expected_at(
            report_add(scope, F_GPU_COUNT, "the container has %zu GPU%s, and the manifest expects %s",
                       gpus->count, gpus->count == 1 ? "" : "s", spec->gpu_count.constraint.text),
            spec->gpu_count.place);
    vec_each (gpu, gpus) {
        if (!gpu->is_ours)
            continue;
        judge_capability(scope, spec, gpu->capability, gpu->index);
        if (spec->gpu_memory.is_set && !is_nearly_enough(gpu->memory, &spec->gpu_memory))
            finding_on_gpu(
                finding_expected_at(report_add(scope, F_GPU_MEMORY,
                                               "%s has %s of memory, and the manifest asks for %s", gpu->name,
                                               size_text(gpu->memory), size_text(spec->gpu_memory.bytes)),
                                    spec->gpu_memory.place),
                gpu->index);
    }
}
