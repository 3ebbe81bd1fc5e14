#include "rules/node/nccl_rules.h"

#include "base/quantity.h"

#include <signal.h>
#include <sys/param.h>

static const double min_stall_limit = 15;
static const double stall_share_of_timeout = 1.0 / 8;
static const double nanoseconds_per_second = 1e9;
static const double bytes_per_gigabyte = 1e9;

/* Docker's default size. With more than this free, a SIGBUS has another cause. */
static const uint64_t little_shm = 64 * MIB;
static const char socket_transport[] = "NET/Socket";

/* The default grows with the timeout, so that no fixed timer stops a node that --timeout would admit. */
double nccl_stall_limit(const struct spec *spec)
{
    if (spec->stall_timeout > 0)
        return spec->stall_timeout;
    return MAX(min_stall_limit, spec->timeout * stall_share_of_timeout);
}

/* A failure. */

/* Words of NCCL's own warnings, from its source, 2.7 to 2.30. Both must be on one line. */
static const struct logged_cause {
    const char *first;
    const char *second;
    enum finding_id id;
    const char *summary;
} logged_causes[] = {
    {"shared memory", "No space left on device", F_NCCL_SHM_FULL, "NCCL ran out of space in /dev/shm"},
    {"/dev/shm", "No space left on device", F_NCCL_SHM_FULL, "NCCL ran out of space in /dev/shm"},
    {"posix_fallocate", "No space left on device", F_NCCL_SHM_FULL, "NCCL ran out of space in /dev/shm"},
    {"Too many open files", "", F_NCCL_SETUP, "NCCL reached the limit on open files (ulimit -n)"},
    {"Error while creating shared memory segment", "", F_NCCL_SHM_FULL,
     "NCCL could not create its files in /dev/shm"},

    {"no socket interface found", "", F_NCCL_NO_INTERFACE, "NCCL found no network interface to use"},
    {"NET/Socket", "no interface found", F_NCCL_NO_INTERFACE, "NCCL found no network interface to use"},
    {"No usable listening interface found", "", F_NCCL_NO_INTERFACE,
     "NCCL found no network interface to use"},
    {"Error: network ", " not found", F_NCCL_NO_NETWORK,
     "NCCL does not have the network that NCCL_NET names"},
    {"Failed to initialize any NET plugin", "", F_NCCL_NO_NETWORK, "NCCL could not start any network"},
    {"ibv_reg_mr", "Cannot allocate memory", F_NCCL_MEMLOCK, "NCCL could not lock memory for RDMA"},
    {"ibv_create_", "Cannot allocate memory", F_NCCL_MEMLOCK, "NCCL could not lock memory for RDMA"},

    {"Failed to open libnvidia-ml.so", "", F_NCCL_NO_NVML, "NCCL needs NVML, which the container lacks"},
    {"nvmlInit", " failed", F_NCCL_NO_NVML, "NCCL needs NVML, which does not start"},
    {"driver version is insufficient", "", F_DRIVER_TOO_OLD, "the driver is too old for this NCCL"},
    {"no kernel image is available", "", F_NO_DEVICE_CODE, "NCCL has no code for this GPU"},
    {"Cuda failure", "out of memory", F_GPU_MEMORY_SHORT, "too little GPU memory is free for NCCL"},

    {"Duplicate GPU detected", "", F_NCCL_DUPLICATE_GPU, "two ranks of the job have the same GPU"},
    {"Multiple Ranks are using the same GPU", "", F_NCCL_DUPLICATE_GPU,
     "two ranks of the job have the same GPU"},
    {"Mismatched NCCL version detected", "", F_NCCL_VERSIONS_DIFFER,
     "the nodes load different versions of NCCL"},

    {"algorithm/protocol available", "", F_NCCL_SETUP,
     "NCCL_ALGO and NCCL_PROTO leave no way to run a collective"},
    {"Unrecognized ", " token ", F_NCCL_SETUP, "NCCL cannot read NCCL_ALGO or NCCL_PROTO"},
    {"XML Parse", "", F_NCCL_SETUP, "NCCL cannot read NCCL_TOPO_FILE or NCCL_GRAPH_FILE"},
    {"XML ", "has wrong version", F_NCCL_SETUP, "NCCL cannot read NCCL_TOPO_FILE or NCCL_GRAPH_FILE"},
    {"Could not find real path of", "", F_NCCL_SETUP, "NCCL cannot find a device in the container's /sys"},
    {"MNNVL", "Check the IMEX", F_NCCL_SETUP,
     "NVLink between nodes needs an IMEX channel and daemon, and they do not work"},
    {"pthread_create", "Resource temporarily unavailable", F_NCCL_SETUP,
     "NCCL reached the limit on processes and threads"},
    {"Failed to malloc", "", F_NCCL_SETUP, "NCCL ran out of the host's memory"},
};

static const struct logged_cause *cause_in_line(const char *line)
{
    array_each (cause, logged_causes)
        if (strstr(line, cause->first) && strstr(line, cause->second))
            return cause;
    return NULL;
}

/* The rank that logs the cause need not be the first to fail. */
static string_vec logged_lines(const struct nccl_run *run)
{
    string_vec lines = {0};

    vec_each (step, &run->steps) {
        string_vec details = text_words((*step)->detail, "\n");
        vec_each (line, &details)
            vec_push(&lines, *line);
        vec_each (line, &(*step)->output)
            vec_push(&lines, *line);
    }
    return lines;
}

static struct finding *judge_log(struct scope scope, const struct nccl_run *run)
{
    string_vec lines = logged_lines(run);

    vec_each (line, &lines) {
        const struct logged_cause *cause = cause_in_line(*line);
        if (!cause)
            continue;

        struct finding *finding = report_add(scope, cause->id, "%s", cause->summary);
        (void)finding_on_gpu(finding, run->failed_gpu->index);
        finding_note(finding, "%s", step_failure_text(run->failure));
        finding_note(finding, "output: %s", *line);
        return finding;
    }
    return NULL;
}

/* NCCL says why a plugin did not load only at its INFO level, and carries on without. */
static void note_plugins(struct finding *finding, const struct nccl_run *run)
{
    string_vec lines = {0};
    vec_each (step, &run->steps)
        vec_each (line, &(*step)->nccl.plugin_lines)
            strings_add_once(&lines, *line);

    vec_each (line, &lines)
        finding_note(finding, "output: %s", *line);
}

static struct finding *find_cause(struct scope scope, const struct nccl_run *run, const struct host *host)
{
    const struct step *failure = run->failure;
    struct finding *finding = NULL;

    if (step_failed(failure) && failure->outcome != OUTCOME_WRONG_RESULT)
        finding = judge_log(scope, run);
    if (finding)
        return finding;

    /* Touching a page that a full tmpfs cannot back raises SIGBUS. */
    if (failure->outcome == OUTCOME_CRASHED && failure->status == SIGBUS && host->shm_free <= little_shm)
        return report_add(scope, F_NCCL_SHM_FULL, "%s, which a full /dev/shm causes",
                          step_failure_text(failure));

    struct step_context context = {
        .test = TEST_NCCL,
        .requirement = REQUIRED_IF_TEST_IS,
        .may_be_compiling = run->may_be_compiling,
    };
    finding = judge_step(scope, run->failed_gpu, failure, context);
    if (finding)
        return finding;
    return check_cannot(scope, REQUIRED_IF_TEST_IS, "a worker was gone before the test");
}

struct finding *judge_nccl_failure(struct scope scope, const struct nccl_run *run, const struct host *host)
{
    struct finding *finding = find_cause(scope, run, host);

    if (finding->id == F_NCCL_SHM_FULL)
        finding_note(finding, "/dev/shm is %s, and had %s free", size_text(host->shm_size),
                     size_text(host->shm_free));
    if (finding->id == F_NCCL_MEMLOCK)
        finding_note(finding, "locked memory is limited to %s", size_text(host->memlock));
    if (finding->id == F_NCCL_NO_NETWORK)
        note_plugins(finding, run);
    return finding;
}

/* A pass. */

/* As nccl-tests: bytes over the ranks' mean time, times 2(n-1)/n. It is 0 if it was not measured. */
static double bus_bandwidth(const struct nccl_run *run)
{
    double nanoseconds = 0;
    double bytes = 0;
    vec_each (step, &run->steps) {
        nanoseconds += (double)step_number(*step, "nanoseconds", 0, 0);
        bytes += (double)step_number(*step, "bytes", 0, 0);
    }
    if (nanoseconds <= 0)
        return 0;

    double factor = 2.0 * (run->rank_count - 1) / run->rank_count;
    return bytes / nanoseconds * nanoseconds_per_second * factor;
}

/* How this node's ranks are connected. */
struct routes {
    string_vec transports;
    bool has_sockets;
    bool has_local_sockets;
    const char *rdma_transport; /* any network but sockets */
    bool has_gpudirect;
};

static bool is_local(const struct nccl_run *run, int rank)
{
    return rank >= run->first_rank && rank < run->first_rank + run->local_count;
}

static void add_route(struct routes *routes, const struct nccl_run *run,
                      const struct nccl_connection *connection)
{
    strings_add_once(&routes->transports, connection->transport);

    if (text_equal(connection->transport, socket_transport)) {
        routes->has_sockets = true;
        if (is_local(run, connection->sender) && is_local(run, connection->receiver))
            routes->has_local_sockets = true;
    } else if (text_starts_with(connection->transport, "NET/")) {
        routes->rdma_transport = connection->transport;
    }

    if (connection->uses_gpudirect)
        routes->has_gpudirect = true;
}

static struct routes routes_of(const struct nccl_run *run)
{
    struct routes routes = {0};
    vec_each (step, &run->steps)
        vec_each (connection, &(*step)->nccl.connections)
            add_route(&routes, run, connection);
    return routes;
}

static const char *describe_run(const struct nccl_run *run)
{
    struct routes routes = routes_of(run);
    if (!routes.transports.count)
        return text_format("%d ranks over a transport that NCCL did not name", run->rank_count);
    return text_format("%d ranks over %s", run->rank_count, text_join(&routes.transports, ", "));
}

static bool turns_gpudirect_off(const struct environment *job)
{
    const char *level = environment_get(job, "NCCL_NET_GDR_LEVEL");
    return text_equal(level, "0") || text_equal(level, "LOC");
}

static void judge_routes(struct scope scope, const struct nccl_run *run, const struct host *host,
                         const struct environment *job)
{
    struct routes routes = routes_of(run);

    if (routes.has_local_sockets) {
        struct finding *finding =
            report_add(scope, F_NCCL_SOCKETS, "NCCL uses TCP sockets between the GPUs of this node");
        finding_fix(finding, "unset NCCL_P2P_DISABLE, NCCL_SHM_DISABLE and NCCL_HOSTID, or find what keeps "
                             "NCCL from using /dev/shm");
    } else if (routes.has_sockets && host->rdma_devices.count) {
        note_plugins(report_add(scope, F_NCCL_SOCKETS,
                                "NCCL uses TCP sockets, although the host has the RDMA devices %s",
                                text_join(&host->rdma_devices, ", ")),
                     run);
    }

    if (routes.rdma_transport && !routes.has_gpudirect && !turns_gpudirect_off(job))
        (void)report_add(scope, F_NCCL_NO_GPUDIRECT,
                         "NCCL uses %s without GPUDirect RDMA, so its data passes through the host's memory",
                         routes.rdma_transport);
}

void judge_nccl_pass(struct scope scope, const struct nccl_run *run, const struct host *host,
                     const struct environment *job)
{
    double bandwidth = bus_bandwidth(run);
    check_pass(scope);
    judge_routes(scope, run, host, job);

    if (bandwidth <= 0) {
        check_remark(scope, "%s", describe_run(run));
        return;
    }

    check_remark(scope, "%s, %.1f GB/s bus bandwidth", describe_run(run), bandwidth / bytes_per_gigabyte);
    report_measure(scope.report, (struct measurement){
                                     .name = "nccl_bus_bandwidth",
                                     .gpu = NO_GPU,
                                     .value = bandwidth,
                                     .unit = "bytes_per_second",
                                 });
}

struct finding *judge_nccl_bandwidth(struct scope scope, const struct nccl_run *run)
{
    const struct minimum *floor = &scope.report->spec->bus_bandwidth;
    double bandwidth = bus_bandwidth(run);
    if (!floor->is_set || bandwidth >= (double)floor->bytes)
        return NULL;

    struct finding *finding =
        report_add(scope, F_NCCL_SLOW, "the bus bandwidth is %.1f GB/s, and the manifest asks for %.1f GB/s",
                   bandwidth / bytes_per_gigabyte, (double)floor->bytes / bytes_per_gigabyte);
    finding_note(finding, "%s", describe_run(run));
    return finding_expected_at(finding, floor->place);
}

void judge_nccl_retry(struct scope scope, const char *first_failure)
{
    struct finding *finding =
        report_add(scope, F_NCCL_RETRIED, "the NCCL test passed only at its second try");
    finding_note(finding, "the first time, %s", first_failure);
}

/* The diagnosis. */

static void report_bad_pair(struct scope scope, const struct pair_result *pair)
{
    struct finding *finding =
        report_add(scope, F_NCCL_BAD_PAIR, "NCCL fails between GPU %d and GPU %d, and passes between others",
                   pair->first, pair->second);

    (void)finding_on_gpu(finding, pair->first);
    (void)finding_on_gpu(finding, pair->second);
    finding_note(finding, "%s", step_failure_text(pair->failure));
}

static bool explains_every_pair(const struct nccl_diagnosis *diagnosis, int gpu)
{
    vec_each (pair, &diagnosis->pairs) {
        bool takes_part = pair->first == gpu || pair->second == gpu;
        bool has_failed = pair->failure != NULL;
        if (takes_part != has_failed)
            return false;
    }
    return true;
}

/* The one GPU that fails with every partner, while all other pairs pass; or NO_GPU. */
static int find_bad_gpu(const struct nccl_diagnosis *diagnosis)
{
    vec_each (pair, &diagnosis->pairs) {
        if (!pair->failure)
            continue;

        bool first_explains = explains_every_pair(diagnosis, pair->first);
        bool second_explains = explains_every_pair(diagnosis, pair->second);
        if (first_explains != second_explains)
            return first_explains ? pair->first : pair->second;
    }
    return NO_GPU;
}

static void judge_pairs(const struct nccl_diagnosis *diagnosis, struct finding *first)
{
    size_t bad_pairs = 0;
    vec_each (pair, &diagnosis->pairs)
        if (pair->failure)
            bad_pairs++;

    if (diagnosis->pairs.count)
        finding_note(first, "%zu of the %zu pairs of GPUs that were tried alone fail", bad_pairs,
                     diagnosis->pairs.count);
    if (bad_pairs == diagnosis->pairs.count)
        return;

    int bad_gpu = find_bad_gpu(diagnosis);
    if (bad_gpu != NO_GPU) {
        first->gpus = (int_vec){0}; /* It named the first to notice. */
        finding_note(finding_on_gpu(first, bad_gpu),
                     "GPU %d fails with every partner, and all other pairs pass", bad_gpu);
        return;
    }

    vec_each (pair, &diagnosis->pairs)
        if (pair->failure)
            report_bad_pair(first->scope, pair);
}

void judge_nccl_diagnosis(const struct nccl_diagnosis *diagnosis, struct finding *first)
{
    if (diagnosis->passes_on_retry)
        finding_note(first, "a second try gave the right values, so the fault comes and goes");
    if (diagnosis->fails_without_p2p)
        finding_note(first, "it also fails with NCCL_P2P_DISABLE=1");
    judge_pairs(diagnosis, first);

    if (diagnosis->passes_without_p2p)
        (void)report_add(first->scope, F_NCCL_P2P_BROKEN,
                         "NCCL passes with NCCL_P2P_DISABLE=1: the IOMMU or PCIe ACS is likely to block "
                         "peer-to-peer transfers");
    if (diagnosis->was_cut_short)
        finding_note(first, "the deadline cut the diagnosis short");
}
