/* nccl-check-worker: one process for each GPU, and the only one that loads the GPU libraries. It
 * executes the requests of runner/protocol/worker_messages.h. It has no timeouts and releases no
 * resources, because the runner kills it. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/subprocess.h"
#include "policy/plan/round_steps.h"
#include "runner/worker/measurement.h"
#include "runner/worker/node_inventory.h"
#include "runner/worker/runner_channel.h"

static constexpr long MAX_EXPECTED_FD_COUNT = 4096;
/* Primes that give each round and each step its own data pattern, so that stale data is wrong. */
static constexpr uint32_t ROUND_SEED_STRIDE = 1000003;
static constexpr uint32_t STEP_SEED_STRIDE = 7919;

/* See struct gpu_inventory. */
static char *next_communicator_id;

/* All that the worker has joined. */
static struct cached_communicator {
    int key;
    struct communicator communicator;
} *cached_communicators;
static int cached_communicator_count;

static void renew_communicator_id(void)
{
    free(next_communicator_id);
    next_communicator_id = backend.create_communicator_id();
}

static void send_success(void)
{
    struct device_state_under_load state = backend.get_state_under_load();
    send_to_runner(&(struct worker_message){
        .type = WORKER_MESSAGE_RESULT,
        .outcome = OUTCOME_OK,
        .symptoms = state.symptoms,
        .communicator_id = next_communicator_id,
        .pcie_width = state.pcie_width,
        .active_nvlink_count = state.active_nvlink_count,
    });
}

static void load_libraries(void)
{
    struct error error;
    if (!backend.load_libraries(&error))
        report_fatal_error(OUTCOME_INCONCLUSIVE, SYMPTOM_SET(SYMPTOM_NO_LIBRARY), "%s",
                           error.message);
    send_progress(0);
}

static void send_inventory(bool includes_node_inventory)
{
    struct device_properties properties = backend.get_device_properties();
    CLEANUP(worker_message_free)
    struct worker_message message = {
        .type = WORKER_MESSAGE_INVENTORY,
        .symptoms = properties.symptoms,
        .node_inventory = {.gpu_model = properties.model,
                           .nccl_version = properties.library_version,
                           .driver_version = properties.driver_version,
                           .nvlink_clique = properties.nvlink_clique},
        .gpu_uuid = properties.uuid,
    };
    if (includes_node_inventory)
        collect_node_inventory("/sys", &message.node_inventory, &message.symptoms);
    send_to_runner(&message);
}

static void start_device(const struct worker_request *request)
{
    load_libraries();
    backend.select_device(request->device_index, request->driver_gpu_index);
    send_progress(0);
    send_inventory(request->collects_node_inventory);
    backend.open_context();
    send_progress(0);
    init_measurement();
    /* The GPU has just run our kernel. NCCL may need a minute to compile its own, so from here on a
     * long wait is no evidence against the node. */
    send_to_runner(&(struct worker_message){.type = WORKER_MESSAGE_DEVICE_READY});
    backend.warm_up_collectives();
    renew_communicator_id();
    send_success();
}

/* Returns null if the worker has no communicator with `key`. */
static const struct communicator *find_cached_communicator(int key)
{
    for (int i = 0; i < cached_communicator_count; i++)
        if (cached_communicators[i].key == key)
            return &cached_communicators[i].communicator;
    return nullptr;
}

static struct communicator join_communicator(const struct communicator_config *config)
{
    const struct communicator *cached_communicator = find_cached_communicator(config->key);
    if (cached_communicator)
        return *cached_communicator;
    struct communicator communicator = {
        .rank = config->rank,
        .rank_count = config->rank_count,
        .connect_timeout = config->connect_timeout,
    };
    if (!config->id)
        return communicator;
    send_progress(config->connect_timeout);
    communicator.handle = backend.create_communicator(config->id, config->rank, config->rank_count);
    if (config->rank == 0)
        renew_communicator_id();
    *PUSH(cached_communicators, cached_communicator_count) =
        (struct cached_communicator){config->key, communicator};
    return communicator;
}

/* The caller frees the request. */
static struct worker_request receive_request(void)
{
    struct worker_request request;
    struct error error;
    if (!receive_from_runner(&request, &error))
        report_fatal_error(OUTCOME_INCONCLUSIVE, NO_SYMPTOMS, "%s", error.message);
    return request;
}

/* GPUs may share a NIC, so a rail's result depends on how much it overlaps with the others. The
 * runner therefore grants the token to one worker at a time, or to all at once. The rails always
 * connect concurrently, so that several dead links cost only one timeout. */
static void wait_for_rail_token(const struct communicator *communicator)
{
    run_barrier(communicator);
    send_to_runner(&(struct worker_message){.type = WORKER_MESSAGE_TOKEN_REQUEST});
    CLEANUP(worker_request_free) struct worker_request token = receive_request();
    if (token.type != WORKER_REQUEST_RAIL_TOKEN)
        report_fatal_error(OUTCOME_INCONCLUSIVE, NO_SYMPTOMS,
                           "the worker expected the rail token, but received another request");
    send_progress(token.peer_delay_seconds);
    run_barrier(communicator);
}

static uint64_t get_largest_step_bytes(const struct worker_request *request)
{
    uint64_t largest_bytes = 0;
    for (int i = 0; i < request->step_count; i++)
        largest_bytes = MAX(largest_bytes, request->steps[i].bytes);
    return largest_bytes;
}

static void run_trial(const struct worker_request *request)
{
    bool is_reused = find_cached_communicator(request->communicator.key) != nullptr;
    double start_time = clock_now();
    struct communicator communicator = join_communicator(&request->communicator);
    double setup_seconds = clock_now() - start_time;
    reserve_buffers(&communicator, get_largest_step_bytes(request));

    double seconds_per_byte = 0;
    bool needs_token = request->needs_rail_token;
    for (int i = 0; i < request->step_count; i++) {
        const struct step *step = &request->steps[i];
        if (needs_token && step->sample_count > WARMUP_SAMPLE_COUNT) {
            wait_for_rail_token(&communicator);
            needs_token = request->is_concurrent;
        }
        /* A slow link must not count as a hang, so the previous size predicts the duration. */
        bool is_same_test_as_previous = i > 0 && request->steps[i - 1].test == step->test;
        struct step_measurement result = measure_step(&(struct measurement_request){
            .communicator = &communicator,
            .step = *step,
            .seed = request->seed * ROUND_SEED_STRIDE + (uint32_t)i * STEP_SEED_STRIDE,
            .expected_seconds =
                is_same_test_as_previous ? seconds_per_byte * (double)step->bytes : 0,
            .first_step_bytes = request->steps[0].bytes,
            .sampling = {request->is_retest, request->is_concurrent},
        });
        seconds_per_byte = result.samples.seconds[result.samples.count - 1] / (double)step->bytes;
        setup_seconds += result.connect_seconds;
        /* After wrong data it still runs the other steps, or its peers would hang. */
        send_to_runner(&(struct worker_message){
            .type = WORKER_MESSAGE_STEP,
            .samples = result.samples,
            .wrong_value_count = (int64_t)result.wrong_value_count,
            .setup_seconds = is_reused ? 0 : setup_seconds,
        });
    }
    send_success();
}

static void run_sweep_step(const struct worker_request *request)
{
    static uint32_t seed;
    struct communicator communicator = join_communicator(&request->communicator);
    seed += STEP_SEED_STRIDE;
    reserve_buffers(&communicator, request->sweep_step.bytes);
    send_to_runner(&(struct worker_message){
        .type = WORKER_MESSAGE_SWEEP_MEASUREMENT,
        .sweep_measurement = measure_sweep_step(&communicator, &request->sweep_step, seed),
    });
    send_success();
}

static void handle_request(const struct worker_request *request)
{
    switch (request->type) {
    case WORKER_REQUEST_LOAD:
        load_libraries();
        break;
    case WORKER_REQUEST_START:
        start_device(request);
        break;
    case WORKER_REQUEST_TRIAL:
        run_trial(request);
        break;
    case WORKER_REQUEST_SWEEP_STEP:
        run_sweep_step(request);
        break;
    case WORKER_REQUEST_RAIL_TOKEN:
        report_fatal_error(OUTCOME_INCONCLUSIVE, NO_SYMPTOMS,
                           "the worker received a rail token that it had not requested");
    }
}

/* Once the process has threads, each doubling of the kernel's descriptor table stalls for an RCU
 * grace period of about 25 ms. */
static void preallocate_fd_table(void)
{
    int highest_fd =
        fcntl(PARENT_FD, F_DUPFD, (int)MIN(sysconf(_SC_OPEN_MAX), MAX_EXPECTED_FD_COUNT) - 1);
    if (highest_fd >= 0)
        close(highest_fd);
}

int main(void)
{
    preallocate_fd_table();
    /* NCCL logs to standard output, and a kill must not lose buffered lines. */
    setvbuf(stdout, nullptr, _IOLBF, 0);
    for (;;) {
        CLEANUP(worker_request_free) struct worker_request request = receive_request();
        handle_request(&request);
    }
}
