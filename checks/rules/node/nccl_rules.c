#include "rules/node/nccl_rules.h"

#include "rules/node/blame.h"

#include <sys/param.h>

static const double min_stall_limit = 15;
static const double stall_share_of_timeout = 1.0 / 8;
static const double nanoseconds_per_second = 1e9;
static const double bytes_per_gigabyte = 1e9;

static const char socket_transport[] = "NET/Socket";

/* The default grows with the timeout, so that no fixed timer stops a node that --timeout would admit. */
double nccl_stall_limit(const struct spec *spec)
{
    if (spec->stall_timeout > 0)
        return spec->stall_timeout;
    return MAX(min_stall_limit, spec->timeout * stall_share_of_timeout);
}

/* NCCL says why a plugin did not load only at its INFO level, and carries on without. */
void note_nccl_plugins(struct finding *finding, const struct nccl_run *run)
{
    vec_each (step, &run->steps)
        vec_each (line, &(*step)->plugin_lines)
            finding_note(finding, "output: %s", *line);
}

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

    bool is_socket = text_equal(connection->transport, socket_transport);
    if (is_socket && is_local(run, connection->sender) && is_local(run, connection->receiver))
        routes->has_local_sockets = true;
    if (!is_socket && text_starts_with(connection->transport, "NET/"))
        routes->rdma_transport = connection->transport;
    if (connection->uses_gpudirect)
        routes->has_gpudirect = true;
}

static struct routes routes_of(const struct nccl_run *run)
{
    struct routes routes = {0};
    vec_each (step, &run->steps)
        vec_each (connection, &(*step)->connections)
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

static void judge_routes(struct scope scope, const struct nccl_run *run)
{
    const struct host *host = run->host;
    struct routes routes = routes_of(run);

    if (routes.has_local_sockets) {
        struct finding *finding =
            report_add(scope, F_NCCL_SOCKETS, "NCCL uses TCP sockets between the GPUs of this node");
        finding_fix(finding, "unset NCCL_P2P_DISABLE, NCCL_SHM_DISABLE and NCCL_HOSTID, or find what keeps "
                             "NCCL from using /dev/shm");
    } else if (strings_contain(&routes.transports, socket_transport) && host->rdma_devices.count) {
        note_nccl_plugins(report_add(scope, F_NCCL_SOCKETS,
                                     "NCCL uses TCP sockets, although the host has the RDMA devices %s",
                                     text_join(&host->rdma_devices, ", ")),
                          run);
    }

    if (routes.rdma_transport && !routes.has_gpudirect && !turns_gpudirect_off(&run->command->environment))
        (void)report_add(scope, F_NCCL_NO_GPUDIRECT,
                         "NCCL uses %s without GPUDirect RDMA, so its data passes through the host's memory",
                         routes.rdma_transport);
}

void judge_nccl_pass(struct report *report, const struct nccl_run *run)
{
    struct scope scope = check_begin(report, CHECK_SMOKE_NCCL);
    double bandwidth = bus_bandwidth(run);
    check_pass(scope);
    judge_routes(scope, run);

    if (bandwidth <= 0) {
        check_remark(scope, "%s", describe_run(run));
        return;
    }

    check_remark(scope, "%s, %.1f GB/s bus bandwidth", describe_run(run), bandwidth / bytes_per_gigabyte);
    report_measure(report, NO_GPU, "nccl_bus_bandwidth", bandwidth, "bytes_per_second");
}

struct finding *judge_nccl_bandwidth(struct report *report, const struct nccl_run *run)
{
    const struct minimum *floor = &report->spec->bus_bandwidth;
    double bandwidth = bus_bandwidth(run);
    if (!floor->is_set || bandwidth >= (double)floor->bytes)
        return NULL;

    struct finding *finding =
        report_add(check_begin(report, CHECK_SMOKE_NCCL), F_NCCL_SLOW,
                   "the bus bandwidth is %.1f GB/s, and the manifest asks for %.1f GB/s",
                   bandwidth / bytes_per_gigabyte, (double)floor->bytes / bytes_per_gigabyte);
    finding_note(finding, "%s", describe_run(run));
    return finding_expected_at(finding_unsettle(finding), floor->place);
}

void judge_nccl_retry(struct report *report, const char *first_failure)
{
    struct finding *finding = report_add(check_begin(report, CHECK_SMOKE_NCCL), F_NCCL_RETRIED,
                                         "the NCCL test passed only at its second try");
    finding_note(finding, "the first time, %s", first_failure);
}
