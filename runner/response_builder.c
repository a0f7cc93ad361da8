/* Collects the results, inventories and NCCL logs of a node's workers. */
#include "runner/response_builder.h"

#include <poll.h>

#include "common/clock.h"
#include "common/framing.h"
#include "common/string_util.h"
#include "runner/inventory_report.h"

static void update_inventory_from_log(struct worker_pool *pool, int local_gpu_index,
                                      const struct stage_descriptor *stage)
{
    struct worker *worker = &pool->workers[local_gpu_index];
    worker_log_parse_new_lines(&worker->log);
    const struct nccl_log *log = &worker->log.parsed;
    symptom_set_add_all(&worker->gpu_inventory.symptoms, log->symptoms);
    bool has_run_rail = stage->scope == SCOPE_RAIL && worker->state != WORKER_IDLE;
    /* NCCL's own configuration file, an old release or a lack of cuMem can each cause that. */
    if (has_run_rail && stage->link == LINK_NVLINK && log->used_nics.count > 0)
        symptom_set_add(&worker->gpu_inventory.symptoms, SYMPTOM_NVLINK_UNUSED);
    if (has_run_rail) {
        AUTO_FREE char *nic_names = worker_log_get_nic_names(&worker->log);
        if (nic_names)
            replace_text(&worker->gpu_inventory.nic_name, nic_names);
        if (log->failed_nic)
            replace_text(&worker->gpu_inventory.failed_nic_name, log->failed_nic);
    }
    if (local_gpu_index == 0 && log->network)
        replace_text(&pool->network, log->network);
}

static void collect_result(struct worker_pool *pool, int local_gpu_index, enum scope scope,
                           struct round_response *response)
{
    struct worker *worker = &pool->workers[local_gpu_index];
    CLEANUP(trial_result_free) struct trial_result result = STEAL(worker->result);
    result.local_gpu_index = local_gpu_index;
    worker->state = WORKER_IDLE;
    keep_slowest_init_timings(&response->init_timings, &worker->log.parsed.init_timings);
    if (is_per_gpu_scope(scope) || response->result_count == 0)
        *PUSH(response->results, response->result_count) = STEAL(result);
    else
        trial_result_merge(&response->results[0], &result);
}

/* A driver call may block for longer than the progress timeout, and then return an error. The
 * outcome remains a hang, but the error's symptoms select its cause. The messages of a start that
 * has timed out are left for the round that resumes it. */
static void receive_late_symptoms(struct worker *worker)
{
    while (worker->state == WORKER_FINISHED && worker->result.outcome == OUTCOME_HANG &&
           !worker->result.is_timed_out &&
           wait_for_fd(worker->process.socket_fd, POLLIN, clock_now())) {
        CLEANUP(worker_message_free) struct worker_message message = {};
        struct error error;
        if (!receive_message(worker->process.socket_fd, &worker_message_schema, &message, nullptr,
                             clock_now() + WORKER_MESSAGE_TIMEOUT_SECONDS, &error))
            return;
        symptom_set_add_all(&worker->gpu_inventory.symptoms, message.symptoms);
    }
}

struct round_response collect_round_response(struct worker_pool *pool, enum stage stage)
{
    struct round_response response = {};
    for (int i = 0; i < pool->worker_count; i++) {
        receive_late_symptoms(&pool->workers[i]);
        update_inventory_from_log(pool, i, get_stage(stage));
        schema_copy(&gpu_inventory_schema, &pool->workers[i].gpu_inventory,
                    PUSH(response.gpus, response.gpu_count));
        if (pool->workers[i].state != WORKER_IDLE)
            collect_result(pool, i, get_stage(stage)->scope, &response);
    }
    const struct nccl_log *logs[MAX_GPUS_PER_NODE] = {};
    for (int i = 0; i < pool->worker_count; i++)
        logs[i] = &pool->workers[i].log.parsed;
    response.node_inventory = report_node_inventory(&pool->workers[0].node_inventory, logs,
                                                    &pool->config, &pool->reported_inventory);
    response.network = copy_nullable_text(pool->network);
    return response;
}
