/* The workers of one node. The pool starts them, sends them requests, enforces their timeouts and
 * collects their results. A worker that dies or sends an invalid message has an inconclusive
 * result, so no function here fails. */
#pragma once

#include "common/subprocess.h"
#include "runner/protocol/round_messages.h"
#include "runner/protocol/worker_environment.h"
#include "runner/protocol/worker_messages.h"
#include "runner/worker_log.h"

/* For sending or receiving one whole message. */
static constexpr double WORKER_MESSAGE_TIMEOUT_SECONDS = 2;

enum worker_state {
    WORKER_IDLE,              /* has no part in the current round */
    WORKER_RUNNING,           /* executes a request */
    WORKER_WAITING_FOR_TOKEN, /* is blocked by the pool, so no progress timeout applies */
    WORKER_FINISHED,          /* has a result for the current round */
};

/* How far a worker has got with its start request. */
enum start_phase {
    START_PHASE_ENDED,     /* it has sent its result, or has died */
    START_PHASE_LOADING,   /* it loads the libraries */
    START_PHASE_IN_DRIVER, /* it opens the GPU */
    START_PHASE_WARM_UP,   /* NCCL loads or compiles its kernels */
};

/* How the workers that request the rail token get it. */
enum token_policy {
    TOKEN_ONE_AT_A_TIME, /* in the order of their indexes, each when no other worker runs */
    TOKEN_ALL_AT_ONCE,   /* when no worker runs */
    TOKEN_ON_REQUEST,
};

struct worker {
    struct child_process process;
    struct worker_log log;
    enum worker_state state;
    struct trial_result result;
    enum start_phase start_phase;
    int64_t wrong_value_count; /* in the first step of the current trial that had any */
    double last_message_time;  /* in either direction; a clock_now() value */
    double timeout_extension;  /* seconds; from its last progress message */

    /* These persist when the process is restarted, except for the symptoms. */
    struct gpu_inventory gpu_inventory;
    struct node_inventory node_inventory;
};

struct worker_pool {
    struct worker_config config;
    struct worker workers[MAX_GPUS_PER_NODE]; /* by local GPU index */
    int worker_count;
    char *network;            /* as in struct round_response; it persists across restarts */
    char *reported_inventory; /* the node's inventory at the latest response, as JSON; or null */

    struct start_options start_options; /* of the current workers */
    /* The last round was a start that timed out, and in which no worker failed. */
    bool is_start_resumable;
    double first_wait_time; /* for the current workers; a clock_now() value, or 0 before it */

    double round_start_time;        /* a clock_now() value */
    bool has_granted_token;         /* in the current round */
    enum token_policy token_policy; /* in the current round */
};

/* Initializes `pool` without any process. The strings of `config` must outlive `pool`. */
void worker_pool_init(struct worker_pool *pool, const struct worker_config *config);

/* Kills any workers of `pool`, and starts one for each GPU with `options`. It sends each a start
 * request, and does not wait for the results. If the last round was a start with the same `options`
 * that only timed out, it keeps the workers instead, so that a slow start need not begin again. */
void worker_pool_start(struct worker_pool *pool, struct start_options options);

/* Blocks until all workers have started or failed, or until `deadline`, a clock_now() value. Those
 * that are still starting keep running, and get a result with `is_timed_out`. Its outcome is a hang
 * if the worker has been blocked in the driver for most of the wait, and otherwise inconclusive. */
void worker_pool_wait_for_start(struct worker_pool *pool, double deadline);

/* Kills the workers of `pool`, and waits a few seconds at most for them to exit. */
void worker_pool_stop(struct worker_pool *pool);

/* Sends `request` to the worker at `local_gpu_index`, which thereby takes part in the round. */
void worker_pool_submit(struct worker_pool *pool, int local_gpu_index,
                        const struct worker_request *request);

/* Blocks until each worker that has a request has finished, has sent no message for
 * `progress_timeout` seconds, or is cut off at `deadline`, a clock_now() value. Meanwhile it grants
 * the rail token: to one worker at a time, or to all together if their requests are concurrent. */
void worker_pool_wait(struct worker_pool *pool, double progress_timeout, double deadline);
