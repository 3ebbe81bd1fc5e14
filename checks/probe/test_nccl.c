/* One rank of the NCCL test. From 2.22 peers connect at the first collective, so joining proves little. */
#include "commands.h"
#include "driver.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>

NCCL_TYPES(AS_TYPEDEF)
enum { NCCL_CONSTANTS(AS_CONSTANT) };

static struct api {
    NCCL_CALLS(AS_FIELD)
} nccl;
static const struct binding bindings[] = {NCCL_CALLS(AS_BINDING)};

enum { ELEMENTS = 1 << 20, BANDWIDTH_BYTES = 256 << 20, WARM_UP_ROUNDS = 2, TIMED_ROUNDS = 8 };
enum collective { ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER };

static ncclComm_t communicator;
static uint32_t own_rank, rank_count;

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

/* The job's NCCL_COMM_BLOCKING=0 makes any call return early. */
static bool succeeded(ncclResult_t status)
{
    while (status == ncclInProgress && !nccl.ncclCommGetAsyncError(communicator, &status))
        pause_briefly();
    const char *reason = status && nccl.ncclGetLastError ? nccl.ncclGetLastError(NULL) : "";
    return !status || command_fails(WIRE_CALL_FAILED, status, "%s%s%s", nccl.ncclGetErrorString(status),
                                    *reason ? ": " : "", reason);
}

#define NCCL(name, ...) succeeded(CALL(nccl, name, __VA_ARGS__))

/* Polls, because a network error shows only on the communicator while the stream stays busy. */
static bool wait_for(const char *work)
{
    call_begins(work);
    CUresult status;
    while ((status = cuda.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY) {
        ncclResult_t pending = 0;
        if (!succeeded(nccl.ncclCommGetAsyncError(communicator, &pending)) || !succeeded(pending))
            return false;
        pause_briefly();
    }
    return cuda_succeeded(call_returns(status));
}

void nccl_make_id(void)
{
    ncclUniqueId id;
    char text[2 * sizeof id + 1];
    if (!files_open_and_bind(&nccl, bindings, COUNT_OF(bindings)) || !NCCL(ncclGetUniqueId, &id))
        return;
    for (size_t i = 0; i < sizeof id; i++)
        snprintf(text + 2 * i, 3, "%02x", id.bytes[i]);
    report_text("id", 0, text);
}

static int hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static void stop_then_die(int number)
{
    raise(SIGSTOP);
    raise(number);
}

/* While we are stopped, the checker notes the files that we would leave in /dev/shm. */
static void stop_on_fatal_signals(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE};
    const struct sigaction action = {.sa_handler = stop_then_die, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}

void nccl_join(int rank, int ranks, const char *id_text)
{
    stop_on_fatal_signals();
    ncclUniqueId id = {{0}};
    for (size_t i = 0; i < sizeof id && id_text[0] && id_text[1]; i++, id_text += 2)
        id.bytes[i] = (unsigned char)(hex_value(id_text[0]) * 16 + hex_value(id_text[1]));
    own_rank = (uint32_t)rank;
    rank_count = (uint32_t)ranks;
    if (files_open_and_bind(&nccl, bindings, COUNT_OF(bindings)))
        NCCL(ncclCommInitRank, &communicator, ranks, id, rank);
}

/* Different for every rank and place, and summed over the ranks in closed form. Sums wrap, as NCCL's do. */
static uint32_t contribution(uint32_t weight, uint32_t copies, uint32_t index)
{
    return copies * index + weight * (index % 1021 + 1);
}

static uint32_t expected_value(enum collective collective, uint32_t share, uint32_t index)
{
    if (collective == ALL_GATHER)
        return contribution(index / share + 1, 1, index % share);
    uint32_t all_weights = (uint32_t)((uint64_t)rank_count * (rank_count + 1) / 2);
    return contribution(all_weights, rank_count,
                        collective == REDUCE_SCATTER ? own_rank * share + index : index);
}

static bool start(enum collective collective, void *in, void *out, uint32_t share)
{
    if (collective == ALL_REDUCE)
        return NCCL(ncclAllReduce, in, out, (size_t)share * rank_count, ncclUint32, ncclSum, communicator,
                    stream);
    if (collective == ALL_GATHER)
        return NCCL(ncclAllGather, in, out, share, ncclUint32, communicator, stream);
    return NCCL(ncclReduceScatter, in, out, share, ncclUint32, ncclSum, communicator, stream);
}

static bool check(enum collective collective, void *in, void *out, uint32_t *values)
{
    static const char *const names[] = {"ncclAllReduce", "ncclAllGather", "ncclReduceScatter"};
    uint32_t share = ELEMENTS / rank_count, count = collective == REDUCE_SCATTER ? share : share * rank_count;
    if (!device_spoil(out, count * sizeof *values) || !start(collective, in, out, share) ||
        !wait_for(names[collective]) ||
        !device_download(names[collective], values, out, count * sizeof *values))
        return false;
    uint32_t wrong = 0, first = 0;
    for (uint32_t i = 0; i < count; i++)
        if (values[i] != expected_value(collective, share, i) && !wrong++)
            first = i;
    return !wrong ||
           command_fails(WIRE_WRONG_RESULT, 0, "%u of %u values are wrong; value %u is %u, not %u", wrong,
                         count, first, values[first], expected_value(collective, share, first));
}

void nccl_test_collectives(void)
{
    static uint32_t values[ELEMENTS];
    for (uint32_t i = 0; i < ELEMENTS; i++)
        values[i] = contribution(own_rank + 1, 1, i);
    void *in, *out;
    if (device_allocate(sizeof values, &in) && device_allocate(sizeof values, &out) &&
        device_upload(in, values, sizeof values) && check(ALL_REDUCE, in, out, values) &&
        check(ALL_GATHER, in, out, values))
        check(REDUCE_SCATTER, in, out, values);
}

static bool reduce_repeatedly(void *memory, int rounds)
{
    for (int round = 0; round < rounds; round++)
        if (!NCCL(ncclAllReduce, memory, memory, BANDWIDTH_BYTES / sizeof(float), ncclFloat32, ncclSum,
                  communicator, stream))
            return false;
    return wait_for("ncclAllReduce");
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void nccl_measure_bandwidth(void)
{
    void *memory;
    if (!device_allocate(BANDWIDTH_BYTES, &memory) ||
        !CUDA(cuMemsetD32_v2, (uintptr_t)memory, 0, BANDWIDTH_BYTES / sizeof(float)) ||
        !reduce_repeatedly(memory, WARM_UP_ROUNDS))
        return;
    int64_t start_time = nanoseconds();
    if (!reduce_repeatedly(memory, TIMED_ROUNDS))
        return;
    report_number("nanoseconds", 0, (nanoseconds() - start_time) / TIMED_ROUNDS);
    report_number("bytes", 0, BANDWIDTH_BYTES);
}

/* It also removes NCCL's files in /dev/shm. */
void nccl_leave(void)
{
    CALL(nccl, ncclCommDestroy, communicator);
}
