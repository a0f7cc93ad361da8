/* Timing and sampling, which are the same for all tests. The order of the back-end calls here was
 * tuned on real GPUs, and affects both the measured bandwidth and the duration of a check. */
#include "runner/worker/measurement.h"

#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "policy/plan/round_steps.h"
#include "runner/worker/runner_channel.h"
#include "runner/worker/verification.h"

/* A wait polls at this fraction of its duration so far, but no more often than the minimum. */
static constexpr double POLL_INTERVAL_FRACTION = 0.03;
static constexpr double MIN_POLL_INTERVAL_SECONDS = 100e-6;
/* The progress timeout is extended by this multiple of an operation's expected duration. */
static constexpr double EXPECTED_DURATION_FACTOR = 2;
static constexpr size_t TIMING_ELEMENT_COUNT = sizeof(struct sample_timing) / sizeof(float);

static struct {
    struct backend_event *sample_starts[MAX_SAMPLE_COUNT], *sample_ends[MAX_SAMPLE_COUNT];
    struct backend_event *stream_end;
    device_address input, output;
    uint64_t buffer_bytes;  /* of each of those two */
    device_address scratch; /* holds one struct sample_timing */
} device;

void init_measurement(void)
{
    backend.create_stream();
    for (int i = 0; i < MAX_SAMPLE_COUNT; i++) {
        device.sample_starts[i] = backend.create_event();
        device.sample_ends[i] = backend.create_event();
    }
    device.stream_end = backend.create_event();
    device.scratch = backend.allocate_memory(sizeof(struct sample_timing));
    init_verification();
}

void reserve_buffers(const struct communicator *communicator, uint64_t bytes)
{
    /* A chunked test may round its size up, and the output also receives all ranks' timings. */
    uint64_t chunked_bytes = get_transferred_bytes(TEST_ALLTOALL, bytes, communicator->rank_count);
    uint64_t timing_bytes = (uint64_t)communicator->rank_count * sizeof(struct sample_timing);
    bytes = MAX(bytes, MAX(chunked_bytes, timing_bytes));
    if (bytes <= device.buffer_bytes)
        return;
    if (device.buffer_bytes > 0) {
        backend.free_memory(device.input);
        backend.free_memory(device.output);
    }
    device.input = backend.allocate_memory(bytes);
    device.output = backend.allocate_memory(bytes);
    device.buffer_bytes = bytes;
}

/* Polls instead of blocking, because after a network error the kernel keeps spinning and only the
 * communicator shows the error. */
static void wait_for_event(struct backend_event *event, const struct communicator *communicator)
{
    double start_time = clock_now();
    while (!backend.poll_event(event, communicator->handle))
        sleep_seconds(
            MAX(MIN_POLL_INTERVAL_SECONDS, (clock_now() - start_time) * POLL_INTERVAL_FRACTION));
}

static void wait_for_stream(const struct communicator *communicator)
{
    backend.enqueue_event(device.stream_end);
    wait_for_event(device.stream_end, communicator);
}

/* Returns the duration of the sample in seconds. */
static double wait_for_sample(const struct communicator *communicator, int sample_index)
{
    wait_for_event(device.sample_ends[sample_index], communicator);
    return backend.get_elapsed_seconds(device.sample_starts[sample_index],
                                       device.sample_ends[sample_index]);
}

static void extend_progress_timeout(double expected_seconds, double connect_timeout)
{
    send_progress(EXPECTED_DURATION_FACTOR * expected_seconds + connect_timeout);
}

static void enqueue_sum_in_place(const struct communicator *communicator, device_address buffer,
                                 size_t count)
{
    backend.enqueue_all_reduce(
        &(struct collective_arguments){communicator->handle, buffer, buffer, count});
}

void run_barrier(const struct communicator *communicator)
{
    enqueue_sum_in_place(communicator, device.scratch, 1);
    wait_for_stream(communicator);
}

/* Returns the out-of-place operation of `test` at `bytes`, and enqueues the write of its input. */
static struct operation prepare_operation(const struct communicator *communicator, enum test test,
                                          uint64_t bytes, uint32_t seed)
{
    size_t element_count =
        get_transferred_bytes(test, bytes, communicator->rank_count) / sizeof(float);
    struct operation operation = {
        .communicator = communicator,
        .input = device.input,
        .output = device.output,
        .element_count = element_count,
        .chunk_element_count = element_count / (size_t)communicator->rank_count,
        .seed = seed,
    };
    enqueue_fill(device.input, element_count, get_input_pattern(&operation, communicator->rank, 0));
    return operation;
}

static void enqueue_sample(const struct workload *workload, const struct operation *operation,
                           int sample_index)
{
    enqueue_invalidation(operation->output, operation->element_count);
    backend.enqueue_event(device.sample_starts[sample_index]);
    workload->enqueue_operation(operation);
    backend.enqueue_event(device.sample_ends[sample_index]);
    workload->enqueue_verification(operation);
}

/* Adds to `samples` until it has `sample_count`. All are enqueued before the first wait, so that
 * their durations do not depend on the host's speed. Returns the seconds that enqueueing took,
 * which is when NCCL establishes its connections. */
static double take_samples(const struct measurement_request *request,
                           const struct operation *operation, int sample_count,
                           struct step_samples *samples)
{
    const struct communicator *communicator = request->communicator;
    double start_time = clock_now();
    for (int i = samples->count; i < sample_count; i++) {
        extend_progress_timeout(request->expected_seconds, communicator->connect_timeout);
        enqueue_sample(get_workload(request->step.test), operation, i);
    }
    double enqueue_seconds = clock_now() - start_time;
    for (; samples->count < sample_count; samples->count++) {
        extend_progress_timeout(request->expected_seconds, 0);
        samples->seconds[samples->count] = wait_for_sample(communicator, samples->count);
    }
    extend_progress_timeout(request->expected_seconds, communicator->connect_timeout);
    return enqueue_seconds;
}

static void enqueue_timing_write(device_address destination, struct sample_timing timing)
{
    uint32_t elements[TIMING_ELEMENT_COUNT];
    memcpy(elements, &timing, sizeof elements);
    for (size_t i = 0; i < TIMING_ELEMENT_COUNT; i++)
        backend.enqueue_memset(destination + i * sizeof *elements, elements[i], 1);
}

/* Gathers all ranks' timings in the output buffer, with a send to each rank. */
static void enqueue_timing_sends(const struct communicator *communicator,
                                 struct sample_timing own_timing)
{
    enqueue_timing_write(device.scratch, own_timing);
    backend.begin_group();
    for (int rank = 0; rank < communicator->rank_count; rank++) {
        struct collective_arguments arguments = {communicator->handle, device.scratch,
                                                 device.output + (size_t)rank * sizeof own_timing,
                                                 TIMING_ELEMENT_COUNT};
        backend.enqueue_send_receive(&arguments, rank, rank);
    }
    backend.end_group();
}

/* Gathers all ranks' timings in the output buffer, with a sum of at least `bytes` in which each
 * rank has zeros at the positions of the others. */
static void enqueue_timing_sum(const struct communicator *communicator,
                               struct sample_timing own_timing, uint64_t bytes)
{
    size_t count =
        MAX(bytes / sizeof(float), (size_t)communicator->rank_count * TIMING_ELEMENT_COUNT);
    backend.enqueue_memset(device.output, 0, count);
    enqueue_timing_write(device.output + (size_t)communicator->rank * sizeof own_timing,
                         own_timing);
    enqueue_sum_in_place(communicator, device.output, count);
}

/* Returns the timings of all ranks, which the caller frees. An operation of a new type or size can
 * make NCCL establish new connections, which takes longer than the samples that may be saved. The
 * exchange therefore uses a type and a size that the communicator has already run. */
static struct sample_timing *exchange_sample_timings(const struct measurement_request *request,
                                                     struct sample_timing own_timing)
{
    const struct communicator *communicator = request->communicator;
    if (!communicator->handle)
        return xmemdup(&own_timing, sizeof own_timing);
    if (get_workload(request->step.test)->connects_all_pairs)
        enqueue_timing_sends(communicator, own_timing);
    else
        enqueue_timing_sum(communicator, own_timing, request->first_step_bytes);
    wait_for_stream(communicator);
    size_t rank_count = (size_t)communicator->rank_count;
    struct sample_timing *timings = xcalloc(rank_count, sizeof *timings);
    backend.copy_to_host(timings, device.output, rank_count * sizeof *timings);
    return timings;
}

/* Returns the sample count of an evaluated step, whose first sample is in `result`. All ranks get
 * the same count. */
static int negotiate_sample_count(const struct measurement_request *request,
                                  const struct step_measurement *result)
{
    struct sample_timing own_timing = {
        .seconds = (float)result->samples.seconds[0],
        .expected_seconds = (float)request->expected_seconds,
        .enqueue_seconds = (float)result->connect_seconds,
    };
    AUTO_FREE struct sample_timing *timings = exchange_sample_timings(request, own_timing);
    return choose_sample_count(timings, request->communicator->rank_count,
                               request->step.sample_count, request->sampling);
}

struct step_measurement measure_step(const struct measurement_request *request)
{
    const struct step *step = &request->step;
    struct operation operation =
        prepare_operation(request->communicator, step->test, step->bytes, request->seed);
    bool is_warmup = step->sample_count <= WARMUP_SAMPLE_COUNT;
    struct step_measurement result = {};
    result.connect_seconds =
        take_samples(request, &operation, is_warmup ? step->sample_count : 1, &result.samples);
    if (!is_warmup)
        take_samples(request, &operation, negotiate_sample_count(request, &result),
                     &result.samples);
    result.wrong_value_count = collect_mismatch_count();
    return result;
}

/* Moves the input of `operation` into the output buffer, as NCCL expects for `layout`. */
static void convert_to_in_place(struct operation *operation, enum in_place_layout layout)
{
    int rank = operation->communicator->rank;
    device_address own_chunk = get_chunk_address(operation, device.output, rank);
    bool is_input_chunk = layout == IN_PLACE_INPUT_IS_OWN_CHUNK;
    operation->input = is_input_chunk ? own_chunk : device.output;
    operation->output = layout == IN_PLACE_OUTPUT_IS_OWN_CHUNK ? own_chunk : device.output;
    enqueue_fill(operation->input,
                 is_input_chunk ? operation->chunk_element_count : operation->element_count,
                 get_input_pattern(operation, rank, 0));
}

/* Runs `operation` `count` times back to back, and returns the mean duration in seconds.
 * `expected_seconds` is an estimate of that, or 0. */
static double time_operations(const struct workload *workload, const struct operation *operation,
                              int count, double expected_seconds)
{
    extend_progress_timeout(expected_seconds * count, 0);
    backend.enqueue_event(device.sample_starts[0]);
    for (int i = 0; i < count; i++)
        workload->enqueue_operation(operation);
    backend.enqueue_event(device.sample_ends[0]);
    return wait_for_sample(operation->communicator, 0) / MAX(count, 1);
}

static struct placement_timing measure_placement(const struct communicator *communicator,
                                                 const struct sweep_step *step, uint32_t seed,
                                                 bool is_in_place)
{
    const struct workload *workload = get_workload(step->test);
    struct operation operation = prepare_operation(communicator, step->test, step->bytes, seed);
    enqueue_invalidation(operation.output, operation.element_count);
    if (is_in_place)
        convert_to_in_place(&operation, workload->in_place_layout);
    double first_operation_seconds = time_operations(workload, &operation, 1, 0);
    struct placement_timing timing = {.wrong_value_count = NOT_VERIFIED};
    if (!is_in_place || workload->in_place_layout != IN_PLACE_UNVERIFIABLE) {
        workload->enqueue_verification(&operation);
        timing.wrong_value_count = (int64_t)collect_mismatch_count();
    }
    time_operations(workload, &operation, step->warmup_count, first_operation_seconds);
    /* Otherwise a rank's duration could include a wait for the host of another. */
    run_barrier(communicator);
    timing.seconds =
        time_operations(workload, &operation, step->iteration_count, first_operation_seconds);
    return timing;
}

struct sweep_measurement measure_sweep_step(const struct communicator *communicator,
                                            const struct sweep_step *step, uint32_t seed)
{
    struct sweep_measurement measurement;
    measurement.out_of_place = measure_placement(communicator, step, seed, false);
    measurement.in_place = measure_placement(communicator, step, seed, true);
    return measurement;
}
