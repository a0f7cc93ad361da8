/* A mock of libnccl: ring collectives on float32 over TCP. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "t/mocks/injected_fault.h"
#include "t/mocks/network.h"
#include "t/mocks/stream.h"

/* ncclUnhandledCudaError, ncclSystemError and ncclRemoteError. */
enum { CUDA_FAILURE = 1, SYSTEM_ERROR = 2, REMOTE_ERROR = 6 };

/* The smallest operations, in elements, that the faults "hiccup" and "tuning-hang" affect. */
enum { MIN_STALL_ELEMENT_COUNT = 1 << 18, MIN_TUNING_HANG_ELEMENT_COUNT = 1 << 16 };
static constexpr double STALL_SECONDS = 0.3;

/* No shaped link limits the bandwidth of NVLink, so it is simulated. */
static constexpr double NVLINK_BYTES_PER_SECOND = 50e6;

struct ncclComm {
    struct mesh mesh;
    _Atomic ncclResult_t error;
};

static char last_error[256];

/* A task for the stream. For a group of sends and receives, `output` has the transfers. */
struct operation {
    bool (*run)(const struct mesh *mesh, const void *input, void *output, size_t count);
    ncclComm_t communicator;
    const void *input;
    void *output;
    size_t count;
};

static struct {
    ncclComm_t communicator;
    struct transfer *transfers;
    int count;
} group;

static ncclResult_t log_warning(int result, const char *message, const char *detail)
{
    snprintf(last_error, sizeof last_error, "%s%s", message, detail);
    printf("NCCL WARN %s\n", last_error);
    return (ncclResult_t)result;
}

static ncclResult_t convert_socket_result(bool has_succeeded)
{
    return has_succeeded ? ncclSuccess : log_warning(SYSTEM_ERROR, "socket: ", strerror(errno));
}

ncclResult_t ncclGetVersion(int *version)
{
    *version = get_injected_number("version", 23207);
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return "unhandled system error";
}

const char *ncclGetLastError(ncclComm_t communicator)
{
    return last_error;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    struct rendezvous_point point = {};
    if (!mesh_listen(get_bootstrap_interface(), &point))
        return log_warning(SYSTEM_ERROR, "Bootstrap : no socket interface found", "");
    *id = (ncclUniqueId){};
    memmove(id, &point, sizeof point);
    return ncclSuccess;
}

static bool create_segment(char *path)
{
    int fd = mkstemp(path);
    if (fd < 0)
        return false;
    bool is_written = write(fd, "", 1) == 1;
    close(fd);
    return is_written;
}

/* NCCL prints hundredths of a second, and never takes less than one. */
static void log_init_timings(const struct mesh *mesh, double seconds)
{
    seconds = fmax(seconds, 0.01);
    printf("NCCL INFO Init timings - ncclCommInitRank: rank %d nranks %d total %.2f (kernels 0.00, "
           "alloc 0.00, bootstrap %.2f, allgathers 0.00, topo 0.00, graphs 0.00, connections 0.00, "
           "rest 0.00)\n",
           mesh->rank, mesh->rank_count, seconds, seconds);
}

ncclResult_t ncclCommInitRank(ncclComm_t *communicator, int rank_count, ncclUniqueId id, int rank)
{
    double start_time = clock_now();
    struct rendezvous_point root;
    memmove(&root, &id, sizeof root);
    *communicator = xcalloc(1, sizeof **communicator);
    struct mesh *mesh = &(*communicator)->mesh;
    struct endpoint endpoint = get_network_endpoint();
    if (!mesh_connect(mesh, &root, &endpoint, rank, rank_count))
        return convert_socket_result(false);
    /* As in NCCL, the segment is a file from the rendezvous until the communicator is ready. */
    char segment[] = "/dev/shm/nccl-XXXXXX";
    if (rank_count > 1 && !create_segment(segment))
        return log_warning(SYSTEM_ERROR, "Error while creating shared memory segment ", segment);
    if (rank_count > 1 && get_injected_fault("crash"))
        raise(SIGKILL);
    unlink(segment);
    log_network(mesh);
    if (rank_count > (mesh->path == PATH_INTRA_NODE ? 1 : 2))
        sleep_seconds(get_injected_number("set-up", 0));
    if (mesh->path == PATH_NETWORK && get_injected_fault("docker0"))
        return log_warning(SYSTEM_ERROR, "connect returned Connection refused", "");
    if (mesh->path == PATH_INTRA_NODE && rank_count >= 3 && get_injected_fault("nvls") &&
        !is_variable_equal("NCCL_NVLS_ENABLE", "0"))
        return log_warning(CUDA_FAILURE, "Cuda failure 1 'invalid argument'", "");
    log_init_timings(mesh, clock_now() - start_time);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *communicator, int rank_count, ncclUniqueId id,
                                    int rank, ncclConfig_t *config)
{
    /* Fewer channels would change the bandwidth. */
    if (rank_count > 1)
        return log_warning(SYSTEM_ERROR, "a communicator that is measured has a configuration", "");
    return ncclCommInitRank(communicator, rank_count, id, rank);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t *error)
{
    *error = communicator->error;
    return ncclSuccess;
}

/* As in NCCL, a failure shows in the communicator, and the stream blocks forever. */
static void run_operation(void *argument)
{
    const struct operation *operation = argument;
    ncclComm_t communicator = operation->communicator;
    communicator->error =
        communicator->mesh.drops_packets
            ? log_warning(REMOTE_ERROR, wait_for_completion_error(), "")
            : convert_socket_result(operation->run(&communicator->mesh, operation->input,
                                                   operation->output, operation->count));
    if (communicator->error != ncclSuccess)
        block_forever();
}

static ncclResult_t enqueue_operation(struct operation operation)
{
    stream_enqueue(run_operation, &operation, sizeof operation);
    return ncclSuccess;
}

ncclResult_t ncclGroupStart(void)
{
    return ncclSuccess;
}

static ncclResult_t add_to_group(ncclComm_t communicator, struct transfer transfer)
{
    group.communicator = communicator;
    *PUSH(group.transfers, group.count) = transfer;
    return ncclSuccess;
}

ncclResult_t ncclSend(const void *data, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t communicator, CUstream stream)
{
    return add_to_group(communicator,
                        (struct transfer){(char *)data, count * sizeof(float), peer, true});
}

ncclResult_t ncclRecv(void *data, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t communicator, CUstream stream)
{
    return add_to_group(communicator, (struct transfer){data, count * sizeof(float), peer, false});
}

static bool run_group(const struct mesh *mesh, const void *input, void *output, size_t count)
{
    AUTO_FREE struct transfer *transfers = output;
    const char *data_to_self = nullptr;
    for (struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        if (transfer->peer_rank != mesh->rank)
            continue;
        if (transfer->is_send)
            data_to_self = transfer->data;
        else if (data_to_self)
            memmove(transfer->data, data_to_self, transfer->size);
        transfer->size = 0;
    }
    return mesh_run_transfers(mesh, transfers, (int)count);
}

ncclResult_t ncclGroupEnd(void)
{
    enqueue_operation((struct operation){run_group, group.communicator, nullptr, group.transfers,
                                         (size_t)group.count});
    group.transfers = nullptr;
    group.count = 0;
    return ncclSuccess;
}

struct slice {
    float *values;
    size_t count;
};

static struct slice get_slice(struct slice buffer, const struct mesh *mesh, int index)
{
    size_t slice_count = (size_t)mesh->rank_count;
    size_t slice_index = (size_t)(index + 2 * mesh->rank_count) % slice_count;
    size_t start = buffer.count * slice_index / slice_count;
    return (struct slice){buffer.values + start,
                          buffer.count * (slice_index + 1) / slice_count - start};
}

/* Passes slices of `buffer` around the ring of ranks. If `reduces`, this is a reduce-scatter,
 * after which each rank has the sum of its own slice. Otherwise it is an all-gather. */
static bool run_ring(const struct mesh *mesh, struct slice buffer, bool reduces)
{
    AUTO_FREE float *received =
        xcalloc(buffer.count / (size_t)mesh->rank_count + 1, sizeof *received);
    bool has_succeeded = true;
    for (int step = 0; has_succeeded && step < mesh->rank_count - 1; step++) {
        struct slice outgoing = get_slice(buffer, mesh, mesh->rank - step - reduces);
        struct slice incoming = get_slice(buffer, mesh, mesh->rank - step - reduces - 1);
        struct transfer pair[] = {
            {(char *)outgoing.values, outgoing.count * sizeof(float),
             (mesh->rank + 1) % mesh->rank_count, true},
            {(char *)received, incoming.count * sizeof(float),
             (mesh->rank + mesh->rank_count - 1) % mesh->rank_count},
        };
        has_succeeded = mesh_run_transfers(mesh, pair, COUNT_OF(pair));
        for (size_t i = 0; i < incoming.count; i++)
            incoming.values[i] = received[i] + (reduces ? incoming.values[i] : 0);
    }
    return has_succeeded;
}

static bool run_all_reduce(const struct mesh *mesh, const void *input, void *output, size_t count)
{
    bool uses_nvlink = mesh->path != PATH_NETWORK && mesh->rank_count > 1;
    if (uses_nvlink && get_injected_fault("p2p-hang") &&
        !is_variable_equal("NCCL_P2P_DISABLE", "1"))
        block_forever();
    static bool has_stalled;
    if (count >= MIN_STALL_ELEMENT_COUNT && !has_stalled &&
        (has_stalled = get_injected_fault("hiccup")))
        sleep_seconds(STALL_SECONDS);
    const char *speed_fault = mesh->path == PATH_CLIQUE ? "clique-link" : "inside";
    double rate = NVLINK_BYTES_PER_SECOND * get_injected_number(speed_fault, 100) / 100;
    double end_time = stream_get_time() + (double)(count * sizeof(float)) / rate;
    struct slice buffer = {memmove(output, input, count * sizeof(float)), count};
    bool has_succeeded = run_ring(mesh, buffer, true) && run_ring(mesh, buffer, false);
    if (uses_nvlink)
        stream_run_until(end_time);
    return has_succeeded;
}

static bool run_reduce_scatter(const struct mesh *mesh, const void *input, void *output,
                               size_t count)
{
    size_t total_count = count * (size_t)mesh->rank_count;
    if (get_injected_fault("tuning-hang") && total_count >= MIN_TUNING_HANG_ELEMENT_COUNT &&
        !is_variable_equal("NCCL_PROTO", "Simple"))
        block_forever();
    AUTO_FREE float *values = xmemdup(input, total_count * sizeof(float));
    struct slice buffer = {values, total_count};
    bool has_succeeded = run_ring(mesh, buffer, true);
    memmove(output, get_slice(buffer, mesh, mesh->rank).values, count * sizeof(float));
    return has_succeeded;
}

static bool run_all_gather(const struct mesh *mesh, const void *input, void *output, size_t count)
{
    struct slice buffer = {output, count * (size_t)mesh->rank_count};
    memmove(get_slice(buffer, mesh, mesh->rank).values, input, count * sizeof(float));
    return run_ring(mesh, buffer, false);
}

/* A chain from rank 0, which is the only root that the worker uses. */
static bool run_broadcast(const struct mesh *mesh, const void *input, void *output, size_t count)
{
    size_t size = count * sizeof(float);
    if (mesh->rank == 0)
        memmove(output, input, size);
    bool has_succeeded =
        mesh->rank == 0 ||
        mesh_run_transfers(mesh, &(struct transfer){output, size, mesh->rank - 1}, 1);
    if (has_succeeded && mesh->rank + 1 < mesh->rank_count)
        has_succeeded =
            mesh_run_transfers(mesh, &(struct transfer){output, size, mesh->rank + 1, true}, 1);
    return has_succeeded;
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count, ncclDataType_t type,
                           ncclRedOp_t reduction, ncclComm_t communicator, CUstream stream)
{
    return enqueue_operation(
        (struct operation){run_all_reduce, communicator, input, output, count});
}

ncclResult_t ncclReduceScatter(const void *input, void *output, size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t communicator, CUstream stream)
{
    return enqueue_operation(
        (struct operation){run_reduce_scatter, communicator, input, output, count});
}

ncclResult_t ncclAllGather(const void *input, void *output, size_t count, ncclDataType_t type,
                           ncclComm_t communicator, CUstream stream)
{
    return enqueue_operation(
        (struct operation){run_all_gather, communicator, input, output, count});
}

ncclResult_t ncclBroadcast(const void *input, void *output, size_t count, ncclDataType_t type,
                           int root, ncclComm_t communicator, CUstream stream)
{
    return enqueue_operation((struct operation){run_broadcast, communicator, input, output, count});
}
