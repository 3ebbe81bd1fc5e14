/* The simulated NCCL. Its ranks are separate processes, and really exchange their data through /dev/shm. */
#include "sim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <nccl.h>
#include <net/if.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

const char mark[] = "NCCL version 2.21.5+cuda12.4";

enum { MAX_RANKS = 32, CHUNK = 1 << 18 };
enum kind { ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER };

struct exchange {
    atomic_int arrivals;
    int gpus[MAX_RANKS];
    uint32_t slots[][CHUNK];
};

struct ncclComm {
    struct exchange *exchange;
    int rank, ranks, barriers, polls_left;
    char path[64];
};

struct collective {
    const char *call;
    enum kind kind;
    ncclComm_t comm;
    const void *in;
    void *out;
    size_t count;
    bool is_float;
};

static ncclResult_t warn(ncclResult_t status, const char *text, const char *detail)
{
    printf("sim:%d:%d [0] NCCL WARN %s%s\n", getpid(), getpid(), text, detail);
    return status;
}

const char *ncclGetErrorString(ncclResult_t status)
{
    return status ? "simulated error" : "no error";
}

/* The whole id must arrive: its last byte repeats its first. */
ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    const char *interface = getenv("NCCL_SOCKET_IFNAME");
    if (interface && !if_nametoindex(interface))
        return warn(ncclInternalError, "Bootstrap : no socket interface found", "");
    if (getenv("NCCL_COMM_ID") || getrandom(id, sizeof *id, 0) != sizeof *id)
        return warn(ncclInvalidUsage, "this id would be the job's own", "");
    id->internal[sizeof *id - 1] = id->internal[0];
    return (ncclResult_t)fault_status(__func__, sim_gpu());
}

static void barrier(ncclComm_t comm)
{
    atomic_int *arrivals = &comm->exchange->arrivals;
    int goal = ++comm->barriers * comm->ranks;
    if (atomic_fetch_add(arrivals, 1) + 1 == goal)
        syscall(SYS_futex, arrivals, FUTEX_WAKE, INT_MAX);
    for (int seen; (seen = *arrivals) < goal;)
        syscall(SYS_futex, arrivals, FUTEX_WAIT, seen, NULL);
}

static bool has_gpu(ncclComm_t comm, int gpu)
{
    for (int rank = 0; rank < comm->ranks; rank++)
        if (comm->exchange->gpus[rank] == gpu)
            return true;
    return false;
}

ncclResult_t ncclCommInitRank(ncclComm_t *result, int ranks, ncclUniqueId id, int rank)
{
    ncclResult_t status =
        sim_driver() ? (ncclResult_t)fault_status(__func__, sim_gpu()) : ncclUnhandledCudaError;
    if (status || ranks > MAX_RANKS || rank >= ranks || id.internal[0] != id.internal[sizeof id - 1])
        return status ? status : ncclInvalidArgument;
    ncclComm_t comm = *result = calloc(1, sizeof *comm);
    uint64_t number;
    memcpy(&number, &id, sizeof number);
    snprintf(comm->path, sizeof comm->path, "/dev/shm/nccl-%jx", (uintmax_t)number);
    size_t size = sizeof(struct exchange) + (size_t)ranks * sizeof comm->exchange->slots[0];
    int fd = open(comm->path, O_RDWR | O_CREAT, 0600),
        failure = fd < 0 ? errno : posix_fallocate(fd, 0, (off_t)size);
    if (failure)
        return warn(ncclSystemError,
                    "Error: failed to extend /dev/shm/nccl-XXXXXX, error: ", strerror(failure));
    comm->exchange = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    fault_status("shared_file", sim_gpu());
    comm->rank = rank;
    comm->ranks = ranks;
    comm->exchange->gpus[rank] = sim_gpu();
    barrier(comm);
    for (int other = 0; other < ranks; other++)
        if (other != rank && comm->exchange->gpus[other] == sim_gpu() && !getenv("NCCL_HOSTID"))
            return warn(ncclInvalidUsage, "Duplicate GPU detected", "");
    const char *transport = getenv("SIMGPU_TRANSPORT");
    const char *level = getenv("NCCL_DEBUG");
    if (level && !strcmp(level, "INFO"))
        printf("sim:1:1 [0] NCCL INFO Channel 00/0 : %d[0] -> %d[1] via %s\n", rank, (rank + 1) % ranks,
               transport                        ? transport
               : setting("NCCL_P2P_DISABLE", 0) ? "SHM/direct/direct"
                                                : "P2P/CUMEM/read");
    comm->polls_left = setting("NCCL_COMM_BLOCKING", 1) ? 0 : 3;
    return comm->polls_left ? ncclInProgress : ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *status)
{
    *status = comm->polls_left && --comm->polls_left ? ncclInProgress
                                                     : (ncclResult_t)fault_status("async", sim_gpu());
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    fault_status(__func__, sim_gpu());
    unlink(comm->path);
    return ncclSuccess;
}

/* "link_2_5" is a fault between two GPUs, and "p2p" one of every peer-to-peer transfer. */
static bool link_corrupts(ncclComm_t comm)
{
    char link[32];
    bool corrupts = false;
    for (int other = 0; other < SIM_MAX_GPUS; other++) {
        snprintf(link, sizeof link, "link_%d_%d", sim_gpu(), other);
        if (has_gpu(comm, other))
            corrupts |= fault_is(link, -1, "wrong") || fault_status(link, -1);
    }
    return corrupts ||
           (!setting("NCCL_P2P_DISABLE", 0) && (fault_is("p2p", -1, "wrong") || fault_status("p2p", -1)));
}

static void add(void *sums, const void *terms, size_t count, bool is_float)
{
    for (size_t i = 0; is_float && i < count; i++)
        ((float *)sums)[i] += ((const float *)terms)[i];
    for (size_t i = 0; !is_float && i < count; i++)
        ((uint32_t *)sums)[i] += ((const uint32_t *)terms)[i];
}

static void combine_chunk(const struct collective *job, uint32_t *out, size_t start, size_t length)
{
    ncclComm_t comm = job->comm;
    size_t own = job->kind == REDUCE_SCATTER ? (size_t)comm->rank * job->count : 0;
    size_t from = MAX(start, own), to = MIN(start + length, own + job->count);
    for (int rank = 0; rank < comm->ranks && from < to; rank++) {
        const uint32_t *slot = comm->exchange->slots[rank] + (from - start);
        uint32_t *result = out + (from - own) + (job->kind == ALL_GATHER ? (size_t)rank * job->count : 0);
        if (job->kind == ALL_GATHER || !rank)
            memcpy(result, slot, (to - from) * sizeof *slot);
        else
            add(result, slot, to - from, job->is_float);
    }
}

static CUresult exchange(void *argument)
{
    const struct collective *job = argument;
    ncclComm_t comm = job->comm;
    size_t whole = job->count * (size_t)comm->ranks;
    size_t in_count = job->kind == REDUCE_SCATTER ? whole : job->count,
           out_count = job->kind == ALL_GATHER ? whole : job->count;
    uint32_t *in = sim_driver()->resolve(job->in, in_count * sizeof *in),
             *out = sim_driver()->resolve(job->out, out_count * sizeof *out);
    if (!in || !out)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    bool corrupts = link_corrupts(comm) || fault_is(job->call, sim_gpu(), "wrong");
    for (size_t start = 0; start < in_count; start += CHUNK) {
        size_t length = in_count - start < CHUNK ? in_count - start : CHUNK;
        memcpy(comm->exchange->slots[comm->rank], in + start, length * sizeof *in);
        barrier(comm);
        combine_chunk(job, out, start, length);
        barrier(comm);
    }
    out[out_count - 1] ^= corrupts;
    return (CUresult)fault_status("collective", sim_gpu());
}

static ncclResult_t start(struct collective job, ncclDataType_t type, ncclRedOp_t operation,
                          cudaStream_t stream)
{
    job.is_float = type == ncclFloat32;
    if ((type != ncclUint32 && !job.is_float) || operation != ncclSum || job.comm->polls_left)
        return ncclInvalidArgument;
    ncclResult_t status = (ncclResult_t)fault_status(job.call, sim_gpu());
    return status || !sim_driver()->enqueue(stream, exchange, &job, sizeof job) ? status
                                                                                : ncclUnhandledCudaError;
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream)
{
    return start((struct collective){__func__, ALL_REDUCE, comm, in, out, count, false}, type, operation,
                 stream);
}

ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream)
{
    return start((struct collective){__func__, ALL_GATHER, comm, in, out, count, false}, type, ncclSum,
                 stream);
}

ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                               ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream)
{
    return start((struct collective){__func__, REDUCE_SCATTER, comm, in, out, count, false}, type, operation,
                 stream);
}
