/* The back end for NVIDIA GPUs: the CUDA driver API, NCCL and NVML. runner/worker/backend.h has the
 * contract of each operation. */
#include "runner/worker/backend.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runner/worker/nvidia/gpu_inventory.h"
#include "runner/worker/nvidia/pattern_kernel.h"
#include "runner/worker/nvidia/result_check.h"

enum { THREADS_PER_BLOCK = 512, MAX_BLOCK_COUNT = 1024, PCI_BUS_ID_BUFFER_SIZE = 32 };

static struct {
    CUdevice device;
    CUstream stream;
    CUfunction pattern_kernel;
} gpu;

/* CUDA has the same error for a broken driver and for one that this user cannot access. */
static void check_device_file_access(const char *path)
{
    if (access(path, R_OK | W_OK) != 0)
        report_fatal_error(OUTCOME_ERROR, NO_SYMPTOMS, "CUDA cannot open %s: %s", path,
                           strerror(errno));
}

static void select_device(int device_index, int driver_gpu_index)
{
    CUresult init_result = nvidia_api.cuInit(0);
    int installed_count = init_nvml(), visible_count = 0;
    if (init_result == CUDA_ERROR_SYSTEM_NOT_READY && is_fabric_starting(driver_gpu_index))
        report_fatal_error(OUTCOME_INCONCLUSIVE, SYMPTOM_SET(SYMPTOM_FABRIC_STARTING),
                           "cuInit: the NVLink fabric is still starting after a boot");
    if (init_result == CUDA_ERROR_UNKNOWN)
        check_device_file_access("/dev/nvidia-uvm");
    if (init_result != CUDA_ERROR_NO_DEVICE) {
        check_cuda_result(init_result, "cuInit");
        CALL_CUDA(cuDeviceGetCount, &visible_count);
    }
    if (device_index >= visible_count && installed_count > 0 && driver_gpu_index >= installed_count)
        report_fatal_error(OUTCOME_ERROR, SYMPTOM_SET(SYMPTOM_GPU_MISSING),
                           "the GPU is missing: the driver's GPU count is %d", installed_count);
    check_cuda_result(init_result, "cuInit");
    CALL_CUDA(cuDeviceGet, &gpu.device, device_index);
}

static struct device_properties get_device_properties(void)
{
    char model[GPU_MODEL_BUFFER_SIZE] = "", pci_bus_id[PCI_BUS_ID_BUFFER_SIZE] = "";
    int version = 0; /* major * 10000 + minor * 100 + patch */
    CALL_CUDA(cuDeviceGetName, model, sizeof model - 1, gpu.device);
    CALL_CUDA(cuDeviceGetPCIBusId, pci_bus_id, sizeof pci_bus_id, gpu.device);
    CALL_NCCL(ncclGetVersion, &version);
    struct device_properties properties = {
        .model = xstrdup(model),
        .library_version = xformat("%d.%d.%d", version / 10000, version / 100 % 100, version % 100),
    };
    collect_gpu_inventory(pci_bus_id, &properties);
    return properties;
}

/* A site may prohibit contexts on a healthy GPU until its own Prolog has run, or allow only one
 * process. Such a failure therefore has no symptom of a GPU fault. */
static void open_context(void)
{
    int compute_mode;
    CUcontext context;
    CALL_CUDA(cuDeviceGetAttribute, &compute_mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, gpu.device);
    CUresult result = nvidia_api.cuDevicePrimaryCtxRetain(&context, gpu.device);
    if ((result != CUDA_SUCCESS && compute_mode == CU_COMPUTEMODE_PROHIBITED) ||
        (result == CUDA_ERROR_DEVICE_UNAVAILABLE && compute_mode != CU_COMPUTEMODE_DEFAULT))
        report_fatal_error(
            OUTCOME_ERROR,
            compute_mode == CU_COMPUTEMODE_PROHIBITED ? SYMPTOM_SET(SYMPTOM_COMPUTE_PROHIBITED)
                                                      : NO_SYMPTOMS,
            "cannot create a CUDA context: the GPU's compute mode does not allow it");
    check_cuda_result(result, "cuDevicePrimaryCtxRetain");
    CALL_CUDA(cuCtxSetCurrent, context);
}

static void create_stream(void)
{
    CALL_CUDA(cuStreamCreate, &gpu.stream, CU_STREAM_NON_BLOCKING);
}

static void load_pattern_kernel(void)
{
    CUmodule module;
    CALL_CUDA(cuModuleLoadData, &module, pattern_kernel_ptx);
    CALL_CUDA(cuModuleGetFunction, &gpu.pattern_kernel, module, PATTERN_KERNEL_NAME);
}

/* A communicator of one rank loads NCCL's kernels and network while the other nodes still start,
 * and a failure in it is this node's alone. It also keeps a network plugin loaded. Nothing is
 * measured on it, so it gets one channel instead of the 64 that NCCL would allocate and the driver
 * would have to free. */
static void warm_up_collectives(void)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = config.minCTAs = config.maxCTAs = 1;
    ncclComm_t communicator;
    ncclUniqueId id;
    CALL_NCCL(ncclGetUniqueId, &id);
    CALL_NCCL(ncclCommInitRankConfig, &communicator, 1, id, 0, &config);
}

static device_address allocate_memory(size_t bytes)
{
    CUdeviceptr address;
    CALL_CUDA(cuMemAlloc_v2, &address, bytes);
    return address;
}

static void free_memory(device_address address)
{
    CALL_CUDA(cuMemFree_v2, address);
}

static void enqueue_memset(device_address address, uint32_t value, size_t count)
{
    CALL_CUDA(cuMemsetD32Async, address, value, count, gpu.stream);
}

static void enqueue_copy(device_address destination, device_address source, size_t count)
{
    CALL_CUDA(cuMemcpyDtoDAsync_v2, destination, source, count * sizeof(uint32_t), gpu.stream);
}

static void copy_to_host(void *destination, device_address source, size_t bytes)
{
    CALL_CUDA(cuMemcpyDtoHAsync_v2, destination, source, bytes, gpu.stream);
    CALL_CUDA(cuStreamSynchronize, gpu.stream);
}

static void enqueue_pattern_kernel(device_address buffer, uint64_t count,
                                   struct data_pattern pattern, device_address mismatch_counter)
{
    void *parameters[] = {
        &buffer,         &count,           &pattern.first_index, &pattern.rank_count,
        &pattern.weight, &mismatch_counter};
    unsigned block_count = (unsigned)MIN(count / THREADS_PER_BLOCK + 1, MAX_BLOCK_COUNT);
    CALL_CUDA(cuLaunchKernel, gpu.pattern_kernel, block_count, 1, 1, THREADS_PER_BLOCK, 1, 1, 0,
              gpu.stream, parameters, nullptr);
}

static struct backend_event *create_event(void)
{
    CUevent event;
    CALL_CUDA(cuEventCreate, &event, 0);
    return (struct backend_event *)event;
}

static void enqueue_event(struct backend_event *event)
{
    CALL_CUDA(cuEventRecord, (CUevent)event, gpu.stream);
}

static bool poll_event(struct backend_event *event, struct backend_communicator *communicator)
{
    CUresult result = nvidia_api.cuEventQuery((CUevent)event);
    if (result != CUDA_ERROR_NOT_READY) {
        check_cuda_result(result, communicator ? "NCCL's kernel" : "the test's kernel");
        return true;
    }
    ncclResult_t async_result = ncclSuccess;
    if (communicator)
        CALL_NCCL(ncclCommGetAsyncError, (ncclComm_t)communicator, &async_result);
    if (async_result != ncclInProgress)
        check_nccl_result(async_result, "NCCL");
    return false;
}

static double get_elapsed_seconds(struct backend_event *start, struct backend_event *end)
{
    float milliseconds = 0;
    CALL_CUDA(cuEventElapsedTime, &milliseconds, (CUevent)start, (CUevent)end);
    return milliseconds / 1e3;
}

/* The text is hexadecimal. It omits the trailing zero bytes, which are most of an id. */
static char *create_communicator_id(void)
{
    ncclUniqueId id;
    CALL_NCCL(ncclGetUniqueId, &id);
    size_t size = sizeof id.internal;
    while (size > 0 && id.internal[size - 1] == 0)
        size--;
    char text[2 * sizeof id.internal + 1] = "";
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, sizeof "00", "%02x", (unsigned char)id.internal[i]);
    return xstrdup(text);
}

static ncclUniqueId parse_communicator_id(const char *text)
{
    ncclUniqueId id = {};
    for (size_t i = 0; i < sizeof id.internal && text[2 * i] && text[2 * i + 1]; i++)
        id.internal[i] = (char)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, nullptr, 16);
    return id;
}

static struct backend_communicator *create_communicator(const char *id, int rank, int rank_count)
{
    ncclComm_t communicator;
    CALL_NCCL(ncclCommInitRank, &communicator, rank_count, parse_communicator_id(id), rank);
    return (struct backend_communicator *)communicator;
}

static void *convert_to_pointer(device_address address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): NCCL takes pointers
}

static void enqueue_all_reduce(const struct collective_arguments *arguments)
{
    CALL_NCCL(ncclAllReduce, convert_to_pointer(arguments->input),
              convert_to_pointer(arguments->output), arguments->count, ncclFloat32, ncclSum,
              (ncclComm_t)arguments->communicator, gpu.stream);
}

static void enqueue_reduce_scatter(const struct collective_arguments *arguments)
{
    CALL_NCCL(ncclReduceScatter, convert_to_pointer(arguments->input),
              convert_to_pointer(arguments->output), arguments->count, ncclFloat32, ncclSum,
              (ncclComm_t)arguments->communicator, gpu.stream);
}

static void enqueue_all_gather(const struct collective_arguments *arguments)
{
    CALL_NCCL(ncclAllGather, convert_to_pointer(arguments->input),
              convert_to_pointer(arguments->output), arguments->count, ncclFloat32,
              (ncclComm_t)arguments->communicator, gpu.stream);
}

static void enqueue_broadcast(const struct collective_arguments *arguments)
{
    const int root_rank = 0;
    CALL_NCCL(ncclBroadcast, convert_to_pointer(arguments->input),
              convert_to_pointer(arguments->output), arguments->count, ncclFloat32, root_rank,
              (ncclComm_t)arguments->communicator, gpu.stream);
}

static void enqueue_send_receive(const struct collective_arguments *arguments, int destination_rank,
                                 int source_rank)
{
    ncclComm_t communicator = (ncclComm_t)arguments->communicator;
    CALL_NCCL(ncclSend, convert_to_pointer(arguments->input), arguments->count, ncclFloat32,
              destination_rank, communicator, gpu.stream);
    CALL_NCCL(ncclRecv, convert_to_pointer(arguments->output), arguments->count, ncclFloat32,
              source_rank, communicator, gpu.stream);
}

static void begin_group(void)
{
    CALL_NCCL(ncclGroupStart);
}

static void end_group(void)
{
    CALL_NCCL(ncclGroupEnd);
}

const struct backend backend = {
    .load_libraries = load_nvidia_api,
    .select_device = select_device,
    .get_device_properties = get_device_properties,
    .open_context = open_context,
    .create_stream = create_stream,
    .load_pattern_kernel = load_pattern_kernel,
    .warm_up_collectives = warm_up_collectives,
    .get_state_under_load = get_gpu_load_state,
    .allocate_memory = allocate_memory,
    .free_memory = free_memory,
    .enqueue_memset = enqueue_memset,
    .enqueue_copy = enqueue_copy,
    .copy_to_host = copy_to_host,
    .enqueue_pattern_kernel = enqueue_pattern_kernel,
    .create_event = create_event,
    .enqueue_event = enqueue_event,
    .poll_event = poll_event,
    .get_elapsed_seconds = get_elapsed_seconds,
    .create_communicator_id = create_communicator_id,
    .create_communicator = create_communicator,
    .enqueue_all_reduce = enqueue_all_reduce,
    .enqueue_reduce_scatter = enqueue_reduce_scatter,
    .enqueue_all_gather = enqueue_all_gather,
    .enqueue_broadcast = enqueue_broadcast,
    .enqueue_send_receive = enqueue_send_receive,
    .begin_group = begin_group,
    .end_group = end_group,
};
