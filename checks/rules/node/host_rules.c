#include "rules/node/node_rules.h"

#include "base/quantity.h"

#include <sys/param.h>

static const uint64_t dockers_default_shm = 64 * MIB;
static const uint64_t least_memlock_for_rdma = 64 * MIB;

bool is_nearly_enough(uint64_t bytes, const struct minimum *minimum)
{
    return bytes >= minimum->bytes - minimum->bytes / 10;
}

static uintmax_t whole_mebibytes(uint64_t bytes)
{
    return bytes / MIB + (bytes % MIB != 0);
}

/* FACT is a clause, such as "/dev/shm is 64 MiB". */
static struct finding *report_shortfall(struct scope scope, enum finding_id id, const char *fact,
                                        const struct minimum *needed)
{
    struct finding *finding =
        report_add(scope, id, "%s, and the manifest asks for %s", fact, size_text(needed->bytes));
    return finding_expected_at(finding, needed->place);
}

static void judge_memory(struct scope scope, const struct memory *memory, const struct minimum *needed)
{
    if (!needed->is_set)
        return;
    if (!memory->sees_cgroup && memory->limit == SIZE_UNLIMITED)
        check_remark(scope,
                     "no cgroup is mounted here, so host.memory was compared only with the machine's RAM");

    if (!memory->machine) {
        check_cannot(scope, REQUIRED_ALWAYS, "the machine's memory cannot be read");
    } else if (!is_nearly_enough(memory->machine, needed)) {
        const char *fact = text_format("the machine has %s of memory", size_text(memory->machine));
        finding_fix(report_shortfall(scope, F_HOST_MEMORY_LOW, fact, needed),
                    "run on a larger machine. Docker: --memory cannot help. "
                    "Kubernetes: set resources.requests.memory");
    } else if (memory->limit < needed->bytes) {
        const char *fact = text_format("the container's memory limit is %s", size_text(memory->limit));
        uintmax_t mebibytes = whole_mebibytes(needed->bytes);
        finding_fix(report_shortfall(scope, F_HOST_MEMORY_LOW, fact, needed),
                    "Docker: --memory=%jum. Kubernetes: resources.limits.memory: %juMi", mebibytes,
                    mebibytes);
    }
}

static const char *shared_memory_fact(const struct host *host)
{
    if (!host->has_shm)
        return "/dev/shm is absent";
    return text_format("/dev/shm is %s", size_text(host->shm_size));
}

static void judge_shared_memory(struct scope scope, const struct host *host, const struct minimum *needed)
{
    if (!needed->is_set || host->shm_size >= needed->bytes)
        return;

    struct finding *finding = report_shortfall(scope, F_SHM_LOW, shared_memory_fact(host), needed);
    finding_fix(finding,
                "Docker: --shm-size=%jum. Kubernetes: mount an emptyDir with medium: Memory at /dev/shm",
                whole_mebibytes(needed->bytes));
}

static const char *locked_memory_fact(const struct host *host)
{
    return text_format("locked memory is limited to %s", size_text(host->memlock));
}

/* Where the manifest gives a size, that decides instead. */
void judge_limits_for_nccl(struct scope scope, const struct host *host)
{
    const struct spec *spec = scope.report->spec;

    if (!spec->shm.is_set && host->shm_size <= dockers_default_shm)
        report_add(scope, F_SHM_SMALL, "%s, which is too little for NCCL and data loaders on some hosts",
                   shared_memory_fact(host));

    if (!spec->memlock.is_set && host->rdma_ports.count && host->memlock < least_memlock_for_rdma)
        report_add(scope_with_standing(scope, STANDING_ADVISORY), F_MEMLOCK_LOW,
                   "%s, which is too little for RDMA", locked_memory_fact(host));
}

void judge_host(struct report *report, const struct host *host)
{
    const struct spec *spec = report->spec;
    struct scope scope = check_begin(report, CHECK_HOST);

    judge_memory(scope, &host->memory, &spec->host_memory);
    judge_shared_memory(scope, host, &spec->shm);
    if (spec->memlock.is_set && host->memlock < spec->memlock.bytes)
        report_shortfall(scope, F_MEMLOCK_LOW, locked_memory_fact(host), &spec->memlock);
    judge_rdma_ports(scope, host);
}

void judge_capability(struct scope scope, const struct spec *spec, int capability, int gpu)
{
    const struct expectation *expected = &spec->gpu_capability;
    if (!expected->is_set || constraint_admits(&expected->constraint, capability_version(capability)))
        return;

    struct finding *finding =
        report_add(scope, F_GPU_CAPABILITY, "the compute capability is %s, and the manifest expects %s",
                   capability_text(capability), expected->constraint.text);
    finding_expected_at(finding_on_gpu(finding, gpu), expected->place);
}

/* The RDMA ports. NCCL skips a dead port without a word, so a collective that passes does not vouch for them.
 * Unused ports are common, so only the manifest and NCCL_IB_HCA can say which ones matter. */

static const char *rate_text(uint64_t bytes_per_second)
{
    return text_format("%g Gb/s", (double)bytes_per_second * 8 / 1e9);
}

static const char *port_name(const struct rdma_port *port)
{
    return text_format("%s:%d", port->device, port->number);
}

static void note_port(struct finding *finding, const struct rdma_port *port)
{
    if (port->is_active)
        finding_note(finding, "%s is active at %s", port_name(port), rate_text(port->rate));
    else
        finding_note(finding, "%s is in the state %s", port_name(port), port->state);
}

static size_t ports_needed(const struct spec *spec)
{
    if (spec->rdma_ports.is_set)
        return (size_t)spec->rdma_ports.value;
    return spec->rdma_rate.is_set ? 1 : 0;
}

void judge_rdma_ports(struct scope scope, const struct host *host)
{
    const struct spec *spec = scope.report->spec;
    size_t needed = ports_needed(spec);
    size_t good = 0;
    string_vec down = {0};

    vec_each (port, &host->rdma_ports) {
        if (!port->is_active)
            vec_push(&down, port_name(port));
        else if (port->rate >= spec->rdma_rate.bytes)
            good++;
    }
    if (good >= needed)
        return;

    const char *at_rate =
        spec->rdma_rate.is_set ? text_format(" of %s", rate_text(spec->rdma_rate.bytes)) : "";
    const char *shortfall = text_format("the container has %s%s, and the manifest asks for %zu",
                                        text_count(good, "active RDMA port"), at_rate, needed);

    /* Where every active port is too slow, this is another kind of node, and its idle ports would not help.
     */
    bool is_slower_kind = good == 0 && down.count < host->rdma_ports.count;
    struct finding *finding;
    if (!is_slower_kind && good + down.count >= needed)
        finding = report_add(scope, F_RDMA_PORT_DOWN, "%s; down: %s", shortfall, text_join(&down, ", "));
    else
        finding = report_add(scope, F_RDMA_PORTS_FEW, "%s", shortfall);

    vec_each (port, &host->rdma_ports)
        if (!port->is_active || port->rate < spec->rdma_rate.bytes)
            note_port(finding, port);
    if (!host->rdma_ports.count && host->rdma_devices.count)
        finding_note(finding, "the host has %s, and the container has none of them in /dev/infiniband",
                     text_join(&host->rdma_devices, ", "));
    finding_expected_at(finding, text_or(spec->rdma_ports.place, spec->rdma_rate.place));
}

/* NCCL_IB_HCA is a list of DEVICE or DEVICE:PORT. A device is a prefix, unless the list starts with "=". */
static bool list_names_port(const char *list, const struct rdma_port *port)
{
    bool is_exact = list[0] == '=';
    string_vec entries = text_words(list + strspn(list, "="), ",");

    vec_each (entry, &entries) {
        string_vec fields = text_split(*entry, ":");
        const char *device = fields.items[0];
        if (!text_starts_with(port->device, device) || (is_exact && !text_equal(port->device, device)))
            continue;
        if (fields.count == 1 || text_to_int(fields.items[1], port->number) == port->number)
            return true;
    }
    return false;
}

static rdma_port_vec named_ports(const struct host *host, const struct environment *environment)
{
    const char *list = environment_value(environment, "NCCL_IB_HCA");
    rdma_port_vec named = {0};

    /* A list that starts with "^" names only the ports to avoid. */
    if (!list || list[0] == '^' || text_equal(environment_get(environment, "NCCL_IB_DISABLE"), "1"))
        return named;

    vec_each (port, &host->rdma_ports)
        if (list_names_port(list, port))
            vec_push(&named, *port);
    return named;
}

void judge_named_rdma_ports(struct scope scope, const struct host *host,
                            const struct environment *environment)
{
    if (report_find(scope.report, F_RDMA_PORT_DOWN) || report_find(scope.report, F_RDMA_PORTS_FEW))
        return;

    rdma_port_vec named = named_ports(host, environment);
    uint64_t best_rate = 0;
    vec_each (port, &named)
        if (port->is_active)
            best_rate = MAX(best_rate, port->rate);

    scope = scope_with_standing(scope, STANDING_ADVISORY);
    vec_each (port, &named) {
        if (!port->is_active)
            note_port(report_add(scope, F_RDMA_PORT_DOWN, "NCCL_IB_HCA names an RDMA port that is down"),
                      port);
        else if (port->rate > 0 && port->rate < best_rate)
            note_port(report_add(scope, F_RDMA_PORT_SLOW,
                                 "NCCL_IB_HCA names an RDMA port that is slower than the %s of the others",
                                 rate_text(best_rate)),
                      port);
    }
}
