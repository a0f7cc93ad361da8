/* nccl-check-runner: one process on each node. It executes the rounds of a check with one worker
 * for each GPU, and enforces their timeouts. It loads no GPU library, so no GPU can hang it.
 *
 * runner/protocol/runner_messages.h describes its messages with its parent. After an error it logs
 * one line and exits, and the parent then reports the verdict UNKNOWN. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/gpu_devices.h"
#include "common/log.h"
#include "runner/baseline_loader.h"
#include "runner/device_files.h"
#include "runner/protocol/jit_cache.h"
#include "runner/roles.h"

/* In a job step no gate kills a runner whose peers are gone, so it waits at most this multiple of
 * the check's timeout for them. */
enum { STEP_EXCHANGE_TIMEOUT_FACTOR = 2 };

[[nodiscard]] static bool receive_from_parent(const struct schema *schema, void *message,
                                              struct error *error)
{
    if (receive_message(PARENT_FD, schema, message, nullptr, INFINITY, error))
        return true;
    if (error->code == EBADMSG)
        return error_wrap(error, "cannot decode a message from the parent process");
    return error_wrap(error, "this program must be started by nccl-check");
}

/* The runner may share slurmd's memory limit, and would inherit its protection from the OOM killer.
 * The workers inherit the new score. */
static void maximize_oom_score(void)
{
    CLEANUP(close_file) FILE *file = fopen("/proc/self/oom_score_adj", "we");
    if (file)
        fputs("1000", file);
}

/* These need no other runner, so they start while the parent still waits for the other nodes. */
static void start_workers_and_baseline_loader(struct runner *runner)
{
    const struct runner_config *config = &runner->config;
    maximize_oom_score();
    runner->start_time = clock_now() - config->elapsed_seconds;
    /* In a job step, the workers use the cache in the user's home directory. */
    if (!config->is_in_step)
        runner->jit_cache_setting = format_jit_cache_setting(JIT_CACHE_DIRECTORY);
    struct worker_config worker_config = {
        .node_name = config->node_name,
        .gpu_indexes = config->gpu_indexes,
        .environment = config->environment,
        .is_confined = are_gpus_hidden_by_cgroup(),
        .jit_cache_setting = runner->jit_cache_setting,
    };
    worker_pool_init(&runner->pool, &worker_config);
    worker_pool_start(&runner->pool,
                      (struct start_options){.uses_multi_node_nvlink = config->is_sweep});
    hold_device_files(GPU_DEVICE_PREFIX, &config->gpu_indexes);
    start_baseline_loader(config->state_dir, config->node_name);
}

[[nodiscard]] static bool open_exchange(struct runner *runner, const struct start_message *start,
                                        struct error *error)
{
    unsigned timeout_seconds = runner->config.is_in_step
                                   ? STEP_EXCHANGE_TIMEOUT_FACTOR * (unsigned)runner->config.timeout
                                   : 0;
    runner->exchange.transport = &pmix_transport;
    return runner->exchange.transport->open(&start->pmix_variables, timeout_seconds,
                                            &runner->exchange.rank, error) ||
           error_wrap(error, "cannot connect to the other runners");
}

/* Under a gate this returns only after an error: at the verdict, each gate kills its runner, and
 * with it the workers. */
[[nodiscard]] static bool run_role(struct runner *runner, const struct check_parameters *parameters,
                                   struct error *error)
{
    if (runner->exchange.rank != LEADER_RANK)
        return run_follower(runner, error);
    if (!parameters)
        return error_set(error, "the leader's start message has no check parameters");
    if (!run_leader(runner, parameters, error))
        return false;
    while (!runner->config.is_in_step)
        pause();
    return exchange_send_broadcast(&runner->exchange, &round_request_schema,
                                   &(struct round_request){.type = ROUND_END}, error);
}

[[nodiscard]] static bool run_runner(struct error *error)
{
    /* Static, because they last until the process exits. */
    static struct runner runner;
    static struct start_message start;
    if (!receive_from_parent(&runner_config_schema, &runner.config, error))
        return false;
    start_workers_and_baseline_loader(&runner);
    if (!receive_from_parent(&start_message_schema, &start, error))
        return false;
    if (start.remaining_seconds > 0)
        runner.config.timeout = clock_now() + start.remaining_seconds - runner.start_time;
    if (!open_exchange(&runner, &start, error) || !run_role(&runner, start.parameters, error))
        return false;
    worker_pool_stop(&runner.pool);
    runner.exchange.transport->close();
    return true;
}

int main(void)
{
    log_set_program("nccl-check-runner");
    struct error error;
    bool has_succeeded = run_runner(&error);
    if (!has_succeeded)
        log_error("%s", error.message);
    /* No exit handlers, as the threads of PMIx, the baseline loader and the device files may still
     * run. */
    _Exit(has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
}
