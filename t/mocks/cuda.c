/* A mock of libcuda. Device memory is host memory. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "runner/worker/data_pattern.h"
#include "t/mocks/injected_fault.h"
#include "t/mocks/stream.h"

/* Values of CUDA's that the worker does not declare. */
enum { ERROR_INVALID_DEVICE = 101, COMPUTE_MODE_EXCLUSIVE = 3 };

/* The fault "late" stalls the host before it fills a buffer of at least this many elements. */
enum { MIN_LATE_ELEMENT_COUNT = 1 << 18 };
static constexpr double LATE_SECONDS = 0.3;

struct CUevent_st {
    _Atomic double time; /* 0 until the stream reaches the event */
};

static void *get_host_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

/* A killed worker exists until the driver has freed its context. This simulates that with a
 * forked copy, which exits `seconds` after the worker. */
static void delay_worker_exit(double seconds)
{
    pid_t worker_pid = getpid();
    if (fork() != 0)
        return;
    /* A signal to the prolog's process group would not speed up the driver either. */
    setsid();
    while (getppid() == worker_pid)
        sleep_seconds(0.01);
    sleep_seconds(seconds);
    _exit(EXIT_SUCCESS);
}

CUresult cuInit(unsigned flags)
{
    if (get_injected_fault("slow-exit"))
        delay_worker_exit(1);
    const char *delay_text = getenv("MOCK_START_DELAY_MS");
    sleep_seconds(delay_text ? strtod(delay_text, nullptr) / 1000 : 0);
    sleep_seconds(get_injected_number("slow-start", 0));
    if (get_injected_fault("start-hang"))
        block_forever();
    if (get_injected_fault("dead-driver"))
        return CUDA_ERROR_UNKNOWN;
    return get_injected_fault("no-fabric-manager") ? CUDA_ERROR_SYSTEM_NOT_READY : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = result == CUDA_ERROR_SYSTEM_NOT_READY ? "system not yet initialized"
            : result == CUDA_ERROR_OUT_OF_MEMORY  ? "out of memory"
            : result == CUDA_ERROR_UNKNOWN        ? "unknown error"
                                                  : "invalid device ordinal";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    const char *visible_devices = getenv("CUDA_VISIBLE_DEVICES");
    for (*count = 1;
         visible_devices && (visible_devices = strchr(visible_devices + 1, ',')) != nullptr;)
        ++*count;
    *count = get_injected_number("gpus", *count);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    int count;
    cuDeviceGetCount(&count);
    *device = ordinal;
    return ordinal < count ? CUDA_SUCCESS : (CUresult)ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = get_injected_fault("prohibited")  ? CU_COMPUTEMODE_PROHIBITED
             : get_injected_fault("exclusive") ? COMPUTE_MODE_EXCLUSIVE
                                               : CU_COMPUTEMODE_DEFAULT;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    const char *model = get_injected_fault("model");
    snprintf(name, (size_t)size, "Mock %s", model ? model : "GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
    snprintf(id, (size_t)size, "%d", device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    *context = nullptr;
    if (get_injected_fault("dead-gpu") || get_injected_fault("prohibited"))
        return CUDA_ERROR_UNKNOWN;
    if (get_injected_fault("taken"))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    return get_injected_fault("no-memory") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    *stream = nullptr;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    stream_synchronize();
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    *event = calloc(1, sizeof **event);
    return *event ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void record_event_time(void *event)
{
    (*(CUevent *)event)->time = stream_get_time();
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    event->time = 0;
    stream_enqueue(record_event_time, &event, sizeof(CUevent));
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    return event->time > 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    *milliseconds = (float)((end->time - start->time) * 1e3);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    *address = (uintptr_t)malloc(size);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    stream_synchronize();
    free(get_host_pointer(address));
    return CUDA_SUCCESS;
}

struct memset_task {
    unsigned *elements, value;
    size_t count;
};

static void run_memset(void *argument)
{
    const struct memset_task task = *(struct memset_task *)argument;
    for (size_t i = 0; i < task.count; i++)
        task.elements[i] = task.value;
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream)
{
    struct memset_task task = {get_host_pointer(address), value, count};
    stream_enqueue(run_memset, &task, sizeof task);
    return CUDA_SUCCESS;
}

/* Simulated, so that the duration of a copy does not depend on the host's load. */
static constexpr double COPY_BYTES_PER_SECOND = 500e6;

struct copy_task {
    void *destination;
    const void *source;
    size_t size;
};

static void run_copy(void *argument)
{
    const struct copy_task *task = argument;
    double end_time = stream_get_time() + (double)task->size / COPY_BYTES_PER_SECOND;
    memcpy(task->destination, task->source, task->size);
    stream_run_until(end_time);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr destination, CUdeviceptr source, size_t size,
                              CUstream stream)
{
    struct copy_task task = {get_host_pointer(destination), get_host_pointer(source), size};
    stream_enqueue(run_copy, &task, sizeof task);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync_v2(void *host, CUdeviceptr address, size_t size, CUstream stream)
{
    stream_synchronize();
    memcpy(host, get_host_pointer(address), size);
    return CUDA_SUCCESS;
}

static void write_jit_cache(void)
{
    const char *directory = getenv("CUDA_CACHE_PATH");
    char path[PATH_MAX];
    if (!directory || snprintf(path, sizeof path, "%s/index", directory) >= (int)sizeof path)
        return;
    FILE *file = fopen(path, "ae");
    if (file)
        fclose(file);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    write_jit_cache();
    *module = nullptr;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = nullptr;
    return CUDA_SUCCESS;
}

/* The parameters of the worker's only kernel: see runner/worker/nvidia/pattern_kernel.h. */
struct kernel_launch {
    float *values;
    uint64_t count;
    struct data_pattern pattern;
    uint64_t *mismatch_counter;
};

static void run_kernel(void *argument)
{
    const struct kernel_launch launch = *(struct kernel_launch *)argument;
    for (uint32_t i = 0; i < launch.count; i++)
        if (launch.mismatch_counter)
            *launch.mismatch_counter +=
                launch.values[i] != compute_pattern_value(launch.pattern, i);
        else
            launch.values[i] = compute_pattern_value(launch.pattern, i);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    struct kernel_launch launch = {
        get_host_pointer(*(CUdeviceptr *)parameters[0]),
        *(uint64_t *)parameters[1],
        {*(uint32_t *)parameters[2], *(uint32_t *)parameters[3], *(uint32_t *)parameters[4]},
        get_host_pointer(*(CUdeviceptr *)parameters[5]),
    };
    /* This stall precedes the first sample of a size, so it shows only in the peers' timings. */
    if (!launch.mismatch_counter && launch.count >= MIN_LATE_ELEMENT_COUNT &&
        get_injected_fault("late"))
        sleep_seconds(LATE_SECONDS);
    stream_enqueue(run_kernel, &launch, sizeof launch);
    return CUDA_SUCCESS;
}
