/* Supervises the worker processes of one node. */
#include "runner/worker_pool.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/framing.h"
#include "common/string_util.h"

/* For a killed worker to exit. */
static constexpr double EXIT_TIMEOUT_SECONDS = 3;
/* A peer may get its node's rail token later than our worker gets ours, by the time that its runner
 * needs to detect a hang on another rail. This is that delay, in progress timeouts. */
static constexpr double PEER_DELAY_FACTOR = 2;
/* A start that times out is a hang only if one driver call has taken this fraction of the wait. The
 * time may instead have gone into loading the libraries from a slow file system. */
static constexpr double MIN_BLOCKED_FRACTION = 0.5;

static bool is_worker_busy(const struct worker *worker)
{
    return worker->state == WORKER_RUNNING || worker->state == WORKER_WAITING_FOR_TOKEN;
}

/* Takes ownership of `detail`, which may be null. */
static void set_worker_result(struct worker_pool *pool, struct worker *worker, enum outcome outcome,
                              char *detail)
{
    /* The peer's runner may detect this failure only when its progress timeout expires. If more
     * rails failed one after another, the delay between the two nodes would accumulate. */
    if (pool->has_granted_token && outcome != OUTCOME_OK && outcome != OUTCOME_WRONG_DATA)
        pool->token_policy = TOKEN_ON_REQUEST;
    worker->state = WORKER_FINISHED;
    worker->result.outcome = outcome;
    worker->result.detail = detail;
    worker->result.duration_seconds = clock_now() - pool->round_start_time;
}

static void set_wrong_data_result(struct worker_pool *pool, struct worker *worker)
{
    set_worker_result(pool, worker, OUTCOME_WRONG_DATA,
                      xformat("%" PRId64 " wrong values", worker->wrong_value_count));
}

/* Kills and reaps a worker whose socket has failed with `error`. Whatever the reason, it is no
 * evidence against the node. */
static void reap_worker(struct worker_pool *pool, struct worker *worker, const struct error *error)
{
    int wait_status = kill_child(&worker->process, clock_now() + EXIT_TIMEOUT_SECONDS);
    worker->start_phase = START_PHASE_ENDED;
    symptom_set_add(&worker->gpu_inventory.symptoms, SYMPTOM_WORKER_CRASHED);
    set_worker_result(pool, worker, OUTCOME_INCONCLUSIVE,
                      error->code == EBADMSG
                          ? xformat("the worker sent an invalid message: %s", error->message)
                          : xformat("the worker %s", format_wait_status(wait_status).text));
}

static void send_request(struct worker_pool *pool, struct worker *worker,
                         const struct worker_request *request)
{
    worker->state = WORKER_RUNNING;
    worker->last_message_time = clock_now();
    worker->timeout_extension = 0;
    struct error error;
    if (!send_message(worker->process.socket_fd, &worker_request_schema, request, nullptr,
                      clock_now() + WORKER_MESSAGE_TIMEOUT_SECONDS, &error))
        reap_worker(pool, worker, &error);
}

static void start_round(struct worker_pool *pool)
{
    pool->round_start_time = clock_now();
    pool->has_granted_token = pool->is_start_resumable = false;
}

void worker_pool_submit(struct worker_pool *pool, int local_gpu_index,
                        const struct worker_request *request)
{
    struct worker *worker = &pool->workers[local_gpu_index];
    start_round(pool);
    pool->token_policy = request->is_concurrent ? TOKEN_ALL_AT_ONCE : TOKEN_ONE_AT_A_TIME;
    worker->start_phase =
        request->type == WORKER_REQUEST_START ? START_PHASE_LOADING : START_PHASE_ENDED;
    worker->wrong_value_count = 0;
    worker->log.parsed.init_timings = (struct init_timings){};
    strings_free(&worker->log.parsed.used_nics);
    send_request(pool, worker, request);
}

void worker_pool_init(struct worker_pool *pool, const struct worker_config *config)
{
    *pool = (struct worker_pool){.config = *config, .worker_count = config->gpu_indexes.count};
    for (int i = 0; i < pool->worker_count; i++)
        pool->workers[i] = (struct worker){
            .process = NO_CHILD_PROCESS,
            .log = NO_WORKER_LOG,
            .gpu_inventory.slurm_index = (int)strtol(config->gpu_indexes.items[i], nullptr, 10),
        };
}

static void start_worker(struct worker_pool *pool, int local_gpu_index)
{
    struct worker *worker = &pool->workers[local_gpu_index];
    worker->gpu_inventory.symptoms = (symptom_set){};
    worker->start_phase = START_PHASE_ENDED;
    worker_log_reset(&worker->log);

    CLEANUP(strings_free)
    struct strings environment =
        build_worker_environment(&pool->config, local_gpu_index, pool->start_options);
    char path[PATH_MAX];
    struct child_options options = {
        .path = get_sibling_path(nullptr, "nccl-check-worker", path),
        .environment = environment.items,
        .output_fd = worker->log.fd,
    };
    struct error error;
    if (!start_child(&worker->process, &options, &error)) {
        start_round(pool);
        set_worker_result(pool, worker, OUTCOME_INCONCLUSIVE, xstrdup(error.message));
        return;
    }
    struct worker_request request = {
        .type = WORKER_REQUEST_START,
        .device_index = get_worker_device_index(&environment, local_gpu_index),
        .driver_gpu_index = get_driver_gpu_index(&pool->config, local_gpu_index),
        .collects_node_inventory = local_gpu_index == 0,
    };
    worker_pool_submit(pool, local_gpu_index, &request);
}

void worker_pool_stop(struct worker_pool *pool)
{
    /* Signal all before waiting for any, so that they exit in parallel. */
    for (int i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].process.pid)
            kill(pool->workers[i].process.pid, SIGKILL);
    double deadline = clock_now() + EXIT_TIMEOUT_SECONDS;
    for (int i = 0; i < pool->worker_count; i++)
        kill_child(&pool->workers[i].process, deadline);
}

static void resume_start(struct worker_pool *pool)
{
    start_round(pool);
    for (int i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].start_phase == START_PHASE_ENDED)
            set_worker_result(pool, &pool->workers[i], OUTCOME_OK, nullptr);
        else
            pool->workers[i].state = WORKER_RUNNING;
}

void worker_pool_start(struct worker_pool *pool, struct start_options options)
{
    if (pool->is_start_resumable &&
        options.disabled_feature == pool->start_options.disabled_feature &&
        options.uses_multi_node_nvlink == pool->start_options.uses_multi_node_nvlink) {
        resume_start(pool);
        return;
    }
    worker_pool_stop(pool);
    pool->start_options = options;
    pool->first_wait_time = 0;
    for (int i = 0; i < pool->worker_count; i++)
        start_worker(pool, i);
}

/* A property that `message` lacks keeps its value from an earlier start. */
static void record_inventory(struct worker *worker, struct worker_message *message)
{
    struct gpu_inventory *gpu = &worker->gpu_inventory;
    symptom_set_add_all(&gpu->symptoms, message->symptoms);
    if (message->gpu_uuid)
        replace_text(&gpu->uuid, message->gpu_uuid);
    schema_free(&node_inventory_schema, &worker->node_inventory);
    worker->node_inventory = STEAL(message->node_inventory);
}

static void record_result(struct worker_pool *pool, struct worker *worker,
                          struct worker_message *message)
{
    struct gpu_inventory *gpu = &worker->gpu_inventory;
    symptom_set_add_all(&gpu->symptoms, message->symptoms);
    if (message->communicator_id)
        replace_text(&gpu->communicator_id, message->communicator_id);
    if (message->pcie_width > 0)
        gpu->pcie_width = message->pcie_width;
    gpu->active_nvlink_count = MAX(gpu->active_nvlink_count, message->active_nvlink_count);
    worker->start_phase = START_PHASE_ENDED;
    if (message->outcome == OUTCOME_OK && worker->wrong_value_count > 0)
        set_wrong_data_result(pool, worker);
    else
        set_worker_result(pool, worker, message->outcome, STEAL(message->detail));
}

/* From the first step with wrong data on, none counts as completed. */
static void record_step(struct worker *worker, const struct worker_message *message)
{
    worker->result.setup_seconds = message->setup_seconds;
    if (worker->wrong_value_count <= 0)
        worker->wrong_value_count = message->wrong_value_count;
    if (worker->wrong_value_count <= 0)
        *PUSH(worker->result.steps, worker->result.step_count) = message->samples;
}

static void handle_message(struct worker_pool *pool, struct worker *worker)
{
    CLEANUP(worker_message_free) struct worker_message message = {};
    struct error error;
    if (!receive_message(worker->process.socket_fd, &worker_message_schema, &message, nullptr,
                         clock_now() + WORKER_MESSAGE_TIMEOUT_SECONDS, &error)) {
        reap_worker(pool, worker, &error);
        return;
    }
    worker->last_message_time = clock_now();
    if (worker->start_phase == START_PHASE_LOADING)
        worker->start_phase = START_PHASE_IN_DRIVER;
    struct trial_result *result = &worker->result;
    switch (message.type) {
    case WORKER_MESSAGE_PROGRESS:
        worker->timeout_extension = message.timeout_extension;
        break;
    case WORKER_MESSAGE_INVENTORY:
        record_inventory(worker, &message);
        break;
    case WORKER_MESSAGE_DEVICE_READY:
        worker->start_phase = START_PHASE_WARM_UP;
        break;
    case WORKER_MESSAGE_TOKEN_REQUEST:
        worker->state = WORKER_WAITING_FOR_TOKEN;
        break;
    case WORKER_MESSAGE_STEP:
        record_step(worker, &message);
        break;
    case WORKER_MESSAGE_SWEEP_MEASUREMENT:
        free(result->sweep_measurement);
        result->sweep_measurement =
            xmemdup(&message.sweep_measurement, sizeof message.sweep_measurement);
        break;
    case WORKER_MESSAGE_RESULT:
        record_result(pool, worker, &message);
        break;
    }
}

static bool is_stopped_by_signal(const struct worker *worker)
{
    siginfo_t info = {};
    return waitid(P_PID, (id_t)worker->process.pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0;
}

static void set_hang_result(struct worker_pool *pool, struct worker *worker)
{
    set_worker_result(pool, worker, OUTCOME_HANG,
                      xformat("no progress for %.1f s", clock_now() - worker->last_message_time));
}

static void set_start_timeout_result(struct worker_pool *pool, struct worker *worker)
{
    static const char *const unfinished_actions[] = {
        [START_PHASE_LOADING] = "load libnccl, libcuda and NVML",
        [START_PHASE_IN_DRIVER] = "open its GPU",
        [START_PHASE_WARM_UP] = "load or compile NCCL's kernels",
    };
    double wait_seconds = clock_now() - pool->first_wait_time;
    if (worker->start_phase == START_PHASE_IN_DRIVER &&
        clock_now() - worker->last_message_time >= MIN_BLOCKED_FRACTION * wait_seconds)
        set_hang_result(pool, worker);
    else
        set_worker_result(pool, worker, OUTCOME_INCONCLUSIVE,
                          xformat("the worker did not %s within %.1f s",
                                  unfinished_actions[worker->start_phase], wait_seconds));
}

/* Sets the result of a worker whose progress timeout has expired or, if `is_timed_out`, that is
 * still busy at the round's deadline. */
static void end_unfinished_request(struct worker_pool *pool, struct worker *worker,
                                   bool is_timed_out)
{
    if (is_stopped_by_signal(worker)) {
        set_worker_result(pool, worker, OUTCOME_INCONCLUSIVE,
                          xstrdup("the worker was stopped by a signal"));
        return;
    }
    worker->result.is_timed_out = is_timed_out;
    if (!is_timed_out)
        set_hang_result(pool, worker);
    else if (worker->start_phase != START_PHASE_ENDED)
        set_start_timeout_result(pool, worker);
    else if (worker->wrong_value_count > 0)
        set_wrong_data_result(pool, worker);
    else
        set_worker_result(pool, worker, OUTCOME_INCONCLUSIVE,
                          xstrdup("the check's Timeout expired"));
}

static bool is_any_worker_running(const struct worker_pool *pool)
{
    for (int i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].state == WORKER_RUNNING)
            return true;
    return false;
}

static void grant_rail_tokens(struct worker_pool *pool, double progress_timeout)
{
    struct worker_request token = {
        .type = WORKER_REQUEST_RAIL_TOKEN,
        .peer_delay_seconds = PEER_DELAY_FACTOR * progress_timeout,
    };
    if (pool->token_policy != TOKEN_ON_REQUEST && is_any_worker_running(pool))
        return;
    for (int i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].state == WORKER_WAITING_FOR_TOKEN) {
            pool->has_granted_token = true;
            send_request(pool, &pool->workers[i], &token);
            if (pool->token_policy == TOKEN_ONE_AT_A_TIME)
                return;
        }
}

static double get_progress_deadline(const struct worker *worker, double progress_timeout)
{
    return worker->state == WORKER_RUNNING
               ? worker->last_message_time + worker->timeout_extension + progress_timeout
               : INFINITY;
}

void worker_pool_wait(struct worker_pool *pool, double progress_timeout, double deadline)
{
    for (;;) {
        grant_rail_tokens(pool, progress_timeout);
        struct pollfd poll_fds[MAX_GPUS_PER_NODE];
        double wake_time = deadline;
        int busy_count = 0;
        for (int i = 0; i < pool->worker_count; i++) {
            const struct worker *worker = &pool->workers[i];
            poll_fds[i] =
                (struct pollfd){is_worker_busy(worker) ? worker->process.socket_fd : -1, POLLIN};
            busy_count += is_worker_busy(worker);
            wake_time = MIN(wake_time, get_progress_deadline(worker, progress_timeout));
        }
        if (busy_count == 0)
            return;
        if (poll(poll_fds, (nfds_t)pool->worker_count, get_milliseconds_until(wake_time)) < 0 &&
            errno == EINTR)
            continue;
        for (int i = 0; i < pool->worker_count; i++) {
            struct worker *worker = &pool->workers[i];
            if (poll_fds[i].revents)
                handle_message(pool, worker);
            else if (clock_now() >= get_progress_deadline(worker, progress_timeout))
                end_unfinished_request(pool, worker, false);
            else if (is_worker_busy(worker) && clock_now() >= deadline)
                end_unfinished_request(pool, worker, true);
        }
    }
}

void worker_pool_wait_for_start(struct worker_pool *pool, double deadline)
{
    if (pool->first_wait_time == 0)
        pool->first_wait_time = clock_now();
    worker_pool_wait(pool, INFINITY, deadline);
    bool has_timed_out = false, has_failed = false;
    for (int i = 0; i < pool->worker_count; i++) {
        const struct trial_result *result = &pool->workers[i].result;
        has_timed_out |= result->is_timed_out;
        has_failed |= !result->is_timed_out && result->outcome != OUTCOME_OK;
    }
    pool->is_start_resumable = has_timed_out && !has_failed;
}
