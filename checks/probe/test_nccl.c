/* One rank of the NCCL test. From 2.22 peers connect at the first collective, so joining proves little. */
#include "base/clock.h"
#include "probe.h"

#include <signal.h>
#include <time.h>

NCCL_TYPES(AS_TYPEDEF)
enum { NCCL_CONSTANTS(AS_CONSTANT) };

static struct api {
    NCCL_CALLS(AS_FIELD)
} nccl;
static const struct binding bindings[] = {NCCL_CALLS(AS_BINDING)};

enum {
    ELEMENTS = 1 << 20,
    PATTERN_LENGTH = 1021, /* a prime, so that the pattern lines up with none of NCCL's chunks */
    BANDWIDTH_BYTES = 256 << 20,
    WARM_UP_ROUNDS = 2,
    TIMED_ROUNDS = 8,
    POLL_NANOSECONDS = 50000,
};

enum collective { ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER };

static const char *const collective_names[] = {
    [ALL_REDUCE] = "ncclAllReduce",
    [ALL_GATHER] = "ncclAllGather",
    [REDUCE_SCATTER] = "ncclReduceScatter",
};

static ncclComm_t communicator;
static uint32_t own_rank;
static uint32_t rank_count;
static enum collective current = ALL_REDUCE;

static uint32_t host_values[ELEMENTS];
static void *device_input;
static void *device_output;

static void pause_briefly(void)
{
    (void)nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
}

static bool succeeded(ncclResult_t status)
{
    /* The job's NCCL_COMM_BLOCKING=0 makes any call return early. */
    while (status == ncclInProgress && !nccl.ncclCommGetAsyncError(communicator, &status))
        pause_briefly();
    if (!status)
        return true;

    const char *reason = nccl.ncclGetLastError ? nccl.ncclGetLastError(NULL) : "";
    return call_fails(status, nccl.ncclGetErrorString(status), reason);
}

#define NCCL(name, ...) succeeded(CALL(nccl, name, __VA_ARGS__))

/* Polls, because a network error shows only on the communicator while the stream stays busy. */
static bool wait_for(enum collective collective)
{
    call_begins(collective_names[collective]);

    for (;;) {
        CUresult status = cuda.cuStreamQuery(stream);
        if (status != CUDA_ERROR_NOT_READY)
            return cuda_succeeded(call_returns(status));

        ncclResult_t pending = 0;
        if (!succeeded(nccl.ncclCommGetAsyncError(communicator, &pending)) || !succeeded(pending))
            return false;
        pause_briefly();
    }
}

/* The id travels as text, with a letter from a to p for each half of a byte. */
void nccl_make_id(void)
{
    ncclUniqueId id;
    if (!files_open_and_bind(&nccl, bindings, COUNT_OF(bindings)) || !NCCL(ncclGetUniqueId, &id))
        return;

    char text[2 * sizeof id + 1] = "";
    for (size_t i = 0; i < sizeof id; i++) {
        text[2 * i] = (char)('a' + id.bytes[i] / 16);
        text[2 * i + 1] = (char)('a' + id.bytes[i] % 16);
    }
    report_text("id", 0, text);
}

static ncclUniqueId parse_id(const char *text)
{
    ncclUniqueId id = {{0}};
    for (size_t i = 0; i < strlen(text) / 2 && i < sizeof id; i++)
        id.bytes[i] = (unsigned char)((text[2 * i] - 'a') * 16 + (text[2 * i + 1] - 'a'));
    return id;
}

static void stop_then_die(int number)
{
    (void)raise(SIGSTOP);
    (void)raise(number);
}

/* While we are stopped, the checker notes the files that we would leave in /dev/shm. */
static void stop_on_fatal_signals(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE};
    const struct sigaction action = {.sa_handler = stop_then_die, .sa_flags = (int)SA_RESETHAND};

    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        (void)sigaction(fatal[i], &action, NULL);
}

void nccl_join(int rank, int ranks, const char *id_text)
{
    stop_on_fatal_signals();
    own_rank = (uint32_t)rank;
    rank_count = (uint32_t)ranks;

    if (files_open_and_bind(&nccl, bindings, COUNT_OF(bindings)))
        (void)NCCL(ncclCommInitRank, &communicator, ranks, parse_id(id_text), rank);
}

static uint32_t pattern_at(uint32_t index)
{
    return index % PATTERN_LENGTH + 1;
}

/* What RANK puts in. It differs for every rank and place. The values wrap, as NCCL's sums do. */
static uint32_t input_at(uint32_t rank, uint32_t index)
{
    return index + (rank + 1) * pattern_at(index);
}

static uint32_t sum_of_inputs_at(uint32_t index)
{
    uint32_t one_to_n = (uint32_t)((uint64_t)rank_count * (rank_count + 1) / 2);
    return rank_count * index + one_to_n * pattern_at(index);
}

/* How many elements each rank gathers from another, or is left with after the scatter. */
static uint32_t share(void)
{
    return ELEMENTS / rank_count;
}

static uint32_t output_count(enum collective collective)
{
    if (collective == REDUCE_SCATTER)
        return share();
    return share() * rank_count;
}

static uint32_t expected_at(enum collective collective, uint32_t index)
{
    if (collective == ALL_GATHER)
        return input_at(index / share(), index % share());
    if (collective == REDUCE_SCATTER)
        return sum_of_inputs_at(own_rank * share() + index);
    return sum_of_inputs_at(index);
}

static bool prepare_buffers(void)
{
    for (uint32_t i = 0; i < ELEMENTS; i++)
        host_values[i] = input_at(own_rank, i);

    return device_allocate(sizeof host_values, &device_input) &&
           device_allocate(sizeof host_values, &device_output) &&
           device_upload(device_input, host_values, sizeof host_values);
}

void nccl_launch(void)
{
    uint32_t count = output_count(current);
    if (current == ALL_REDUCE && !prepare_buffers())
        return;
    if (!device_poison(device_output, count * sizeof *host_values))
        return;

    if (current == ALL_GATHER)
        (void)NCCL(ncclAllGather, device_input, device_output, share(), ncclUint32, communicator, stream);
    else if (current == REDUCE_SCATTER)
        (void)NCCL(ncclReduceScatter, device_input, device_output, count, ncclUint32, ncclSum, communicator,
                   stream);
    else
        (void)NCCL(ncclAllReduce, device_input, device_output, count, ncclUint32, ncclSum, communicator,
                   stream);
}

void nccl_verify(void)
{
    uint32_t count = output_count(current);
    if (!wait_for(current))
        return;
    if (!device_download(collective_names[current], host_values, device_output, count * sizeof *host_values))
        return;

    struct mismatches mismatches = {0};
    for (uint32_t i = 0; i < count; i++)
        mismatches_check(&mismatches, i, host_values[i], expected_at(current, i));
    if (mismatches_are_none(&mismatches, "integers", count) && current != REDUCE_SCATTER)
        current++;
}

static bool reduce_repeatedly(void *memory, int rounds)
{
    size_t count = BANDWIDTH_BYTES / sizeof(float);

    for (int round = 0; round < rounds; round++)
        if (!NCCL(ncclAllReduce, memory, memory, count, ncclFloat32, ncclSum, communicator, stream))
            return false;
    return wait_for(ALL_REDUCE);
}

void nccl_measure_bandwidth(void)
{
    void *memory;
    if (!device_allocate(BANDWIDTH_BYTES, &memory))
        return;
    if (!CUDA(cuMemsetD32_v2, (uintptr_t)memory, 0, BANDWIDTH_BYTES / sizeof(float)))
        return;
    if (!reduce_repeatedly(memory, WARM_UP_ROUNDS))
        return;

    double started = clock_monotonic();
    if (!reduce_repeatedly(memory, TIMED_ROUNDS))
        return;

    report_number("nanoseconds", 0, (int64_t)((clock_monotonic() - started) * 1e9 / TIMED_ROUNDS));
    report_number("bytes", 0, BANDWIDTH_BYTES);
}

/* It also removes NCCL's files in /dev/shm. */
void nccl_leave(void)
{
    (void)CALL(nccl, ncclCommDestroy, communicator);
}
