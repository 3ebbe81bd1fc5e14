#include "rules/node/nccl_rules.h"

#include "base/quantity.h"

#include <signal.h>

/* Words of NCCL's own warnings, from its source, 2.7 to 2.30. Both must be on one line. */
static const struct {
    const char *first, *second;
    enum finding_id id;
    const char *summary;
} logged_causes[] = {
    {"shared memory", "No space left on device", F_NCCL_SHM_FULL, "NCCL ran out of space in /dev/shm"},
    {"/dev/shm", "No space left on device", F_NCCL_SHM_FULL, "NCCL ran out of space in /dev/shm"},
    {"posix_fallocate", "No space left on device", F_NCCL_SHM_FULL, "NCCL ran out of space in /dev/shm"},
    {"Error while creating shared memory segment", "", F_NCCL_SHM_FULL,
     "NCCL could not create its files in /dev/shm"},
    {"no socket interface found", "", F_NCCL_NO_INTERFACE, "NCCL found no network interface to use"},
    {"NET/Socket", "no interface found", F_NCCL_NO_INTERFACE, "NCCL found no network interface to use"},
    {"ibv_reg_mr", "Cannot allocate memory", F_NCCL_MEMLOCK, "NCCL could not lock memory for RDMA"},
    {"ibv_create_", "Cannot allocate memory", F_NCCL_MEMLOCK, "NCCL could not lock memory for RDMA"},
    {"driver version is insufficient", "", F_DRIVER_TOO_OLD, "the driver is too old for this NCCL"},
    {"no kernel image is available", "", F_NO_DEVICE_CODE, "NCCL has no code for this GPU"},
    {"Cuda failure", "out of memory", F_GPU_MEMORY_SHORT, "too little GPU memory is free for NCCL"},
};

/* The rank that logs the cause need not be the first to fail. */
static struct finding *judge_log(struct scope scope, const struct nccl_run *run)
{
    vec_each (step, &run->steps) {
        string_vec lines = text_words((*step)->detail, "\n");
        vec_each (line, &(*step)->output)
            vec_push(&lines, *line);
        vec_each (line, &lines) {
            array_each (cause, logged_causes) {
                if (!strstr(*line, cause->first) || !strstr(*line, cause->second))
                    continue;
                struct finding *finding = finding_on_gpu(report_add(scope, cause->id, "%s", cause->summary),
                                                         run->failed_gpu->index);
                finding_note(finding, "%s", step_failure_text(run->failure));
                finding_note(finding, "output: %s", *line);
                return finding;
            }
        }
    }
    return NULL;
}

struct finding *judge_nccl_failure(struct scope scope, const struct nccl_run *run, const struct host *host)
{
    const struct step *failure = run->failure;
    struct finding *finding =
        step_failed(failure) && failure->outcome != OUTCOME_WRONG_RESULT ? judge_log(scope, run) : NULL;
    /* Touching a page that a full tmpfs cannot back raises SIGBUS. */
    if (!finding && failure->outcome == OUTCOME_CRASHED && failure->status == SIGBUS &&
        host->shm_free <= 64 * MIB)
        finding = report_add(scope, F_NCCL_SHM_FULL, "%s, which a full /dev/shm causes",
                             step_failure_text(failure));
    if (!finding)
        finding =
            judge_step(scope, run->failed_gpu, failure,
                       (struct step_context){TEST_NCCL, REQUIRED_IF_TEST_IS, run->may_be_compiling, false});
    if (!finding)
        return check_cannot(scope, REQUIRED_IF_TEST_IS, "a worker was gone before the test");
    if (finding->id == F_NCCL_SHM_FULL)
        finding_note(finding, "/dev/shm is %s, and had %s free", size_text(host->shm_size),
                     size_text(host->shm_free));
    if (finding->id == F_NCCL_MEMLOCK)
        finding_note(finding, "locked memory is limited to %s", size_text(host->memlock));
    return finding;
}

/* As nccl-tests: bytes over the ranks' mean time, times 2(n-1)/n. */
static double bus_bandwidth(const struct nccl_run *run)
{
    double nanoseconds = 0, bytes = 0;
    vec_each (step, &run->steps) {
        nanoseconds += (double)step_number(*step, "nanoseconds", 0, 0);
        bytes += (double)step_number(*step, "bytes", 0, 0);
    }
    return nanoseconds > 0 ? bytes / nanoseconds * 1e9 * 2 * (run->rank_count - 1) / run->rank_count : 0;
}

void judge_nccl_pass(struct scope scope, const struct nccl_run *run, const struct host *host,
                     const struct spec *spec)
{
    string_vec transports = {0};
    vec_each (step, &run->steps) {
        vec_each (transport, &(*step)->transports)
            strings_add_once(&transports, *transport);
    }
    const char *over = transports.count ? text_join(&transports, ", ") : "a transport that NCCL did not name";
    double bandwidth = bus_bandwidth(run);
    check_pass(scope);
    check_remark(scope, "%d ranks over %s%s", run->rank_count, over,
                 bandwidth > 0 ? text_format(", %.1f GB/s bus bandwidth", bandwidth / 1e9) : "");
    if (strings_contain(&transports, "NET/Socket") && host->rdma_devices.count)
        report_add(scope, F_NCCL_SOCKETS, "NCCL uses TCP sockets, although the host has the RDMA devices %s",
                   text_join(&host->rdma_devices, ", "));
    if (spec->bus_bandwidth.is_set && bandwidth < (double)spec->bus_bandwidth.bytes) {
        struct finding *finding = report_add(
            scope, F_NCCL_SLOW, "the bus bandwidth is %.1f GB/s, and the manifest asks for %.1f GB/s",
            bandwidth / 1e9, (double)spec->bus_bandwidth.bytes / 1e9);
        finding_note(finding, "%d ranks over %s", run->rank_count, over);
        finding_expected_at(finding, spec->bus_bandwidth.place);
    }
}

void judge_meeting(struct scope scope, const struct meeting *meeting)
{
    if (meeting->could_not_try) {
        check_cannot(scope, REQUIRED_ALWAYS, "%s", meeting->detail)->fix =
            "give every node the same free port with --join-port";
        return;
    }
    string_vec absent = {0};
    vec_each (member, &meeting->absent)
        vec_push(&absent, text_format("node %d", *member));
    struct finding *finding = report_add(scope, F_NODE_ABSENT, "%s of %d did not arrive within %g s",
                                         absent.count ? text_join(&absent, ", ") : "a node",
                                         meeting->layout->members, meeting->timeout);
    finding_note(finding, "this is node %d; node 0 is %s, port %d", meeting->layout->member,
                 meeting->layout->address, meeting->layout->port);
    if (meeting->detail)
        finding_note(finding, "%s", meeting->detail);
}

void judge_nccl_diagnosis(const struct nccl_diagnosis *diagnosis, struct finding *first)
{
    struct scope scope = first->scope;
    size_t bad_pairs = 0;
    vec_each (pair, &diagnosis->pairs)
        bad_pairs += pair->failure != NULL;
    vec_each (pair, &diagnosis->pairs) {
        if (!pair->failure || bad_pairs == diagnosis->pairs.count)
            continue;
        struct finding *finding = report_add(
            scope, F_NCCL_BAD_PAIR, "NCCL fails between GPU %d and GPU %d, and passes between others",
            pair->first, pair->second);
        finding_note(finding_on_gpu(finding_on_gpu(finding, pair->first), pair->second), "%s",
                     step_failure_text(pair->failure));
    }
    if (diagnosis->passes_without_p2p)
        report_add(scope, F_NCCL_P2P_BROKEN,
                   "NCCL passes with NCCL_P2P_DISABLE=1: the IOMMU or PCIe ACS is likely to block "
                   "peer-to-peer transfers");
    else if (diagnosis->tried_without_p2p)
        finding_note(first, "it also fails with NCCL_P2P_DISABLE=1");
    if (diagnosis->pairs.count)
        finding_note(first, "%zu of the %zu pairs of GPUs that were tried alone fail", bad_pairs,
                     diagnosis->pairs.count);
    if (diagnosis->was_cut_short)
        finding_note(first, "the deadline cut the diagnosis short");
}
