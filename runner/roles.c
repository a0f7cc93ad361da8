/* The message loops of the leader and of the other runners. */
#include "runner/roles.h"

#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "policy/plan/timeouts.h"
#include "policy/report/report_builder.h"
#include "runner/baseline_loader.h"
#include "runner/leader.h"
#include "runner/protocol/contention.h"
#include "runner/response_builder.h"
#include "runner/round_executor.h"

/* What each runner sends unrequested, when its workers have started for the first time. */
struct start_response {
    struct round_response round;
    struct baseline_summary baselines;
};

#define SCHEMA_STRUCT struct start_response
static const struct schema start_response_schema =
    SCHEMA(
    OBJECT_FIELD("round", round, &round_response_schema),
    OBJECT_FIELD("baselines", baselines, &baseline_summary_schema));
#undef SCHEMA_STRUCT

static void start_response_free(struct start_response *response)
{
    schema_free(&start_response_schema, response);
}

/* The responses of all nodes, by rank. */
struct response_list {
    struct round_response *items;
    int count;
};

static void response_list_free(struct response_list *list)
{
    for (int i = 0; i < list->count; i++)
        round_response_free(&list->items[i]);
    free(list->items);
}

struct baseline_summary_list {
    struct baseline_summary *items;
    int count;
};

static void baseline_summary_list_free(struct baseline_summary_list *list)
{
    for (int i = 0; i < list->count; i++)
        baseline_summary_free(&list->items[i]);
    free(list->items);
}

[[nodiscard]] static bool send_start_response(struct runner *runner, struct error *error)
{
    const struct runner_config *config = &runner->config;
    /* A sweep cannot run without all nodes, so it has no reason to stop waiting for one. */
    double wait_seconds = config->is_sweep ? INFINITY : compute_start_timeout(config->timeout);
    worker_pool_wait_for_start(
        &runner->pool, MIN(clock_now() + wait_seconds, runner->start_time + config->timeout));
    CLEANUP(start_response_free) struct start_response response = {};
    response.round = collect_round_response(&runner->pool, STAGE_START);
    response.round.is_contended = is_node_contended(config->job_id, config->node_name);
    response.baselines = collect_loaded_baselines(config->uses_baselines);
    return exchange_gather(&runner->exchange, &start_response_schema, &response, error);
}

[[nodiscard]] static bool
execute_and_respond(struct runner *runner, const struct round_request *request, struct error *error)
{
    CLEANUP(round_response_free)
    struct round_response response = execute_round(&runner->pool, runner->exchange.rank, request);
    response.is_contended = is_node_contended(runner->config.job_id, runner->config.node_name);
    return exchange_gather(&runner->exchange, &round_response_schema, &response, error);
}

bool run_follower(struct runner *runner, struct error *error)
{
    if (!send_start_response(runner, error))
        return false;
    for (;;) {
        CLEANUP(round_request_free) struct round_request request = {};
        if (!exchange_receive_broadcast(&runner->exchange, &round_request_schema, &request, error))
            return false;
        if (request.type == ROUND_END)
            return true;
        if (!execute_and_respond(runner, &request, error))
            return false;
    }
}

/* Initializes `leader` from the start responses of all nodes. */
[[nodiscard]] static bool receive_start_responses(const struct runner *runner,
                                                  const struct check_parameters *parameters,
                                                  struct leader *leader, struct error *error)
{
    CLEANUP(response_list_free) struct response_list responses = {};
    CLEANUP(baseline_summary_list_free) struct baseline_summary_list summaries = {};
    for (int rank = 0; rank < parameters->node_count; rank++) {
        struct start_response response;
        if (!exchange_get_gathered(&runner->exchange, rank, &start_response_schema, &response,
                                   error))
            return false;
        *PUSH(responses.items, responses.count) = response.round;
        *PUSH(summaries.items, summaries.count) = response.baselines;
    }
    leader_init(leader, parameters, responses.items, runner->start_time);
    for (int rank = 0; rank < summaries.count; rank++)
        apply_baseline_summary(&leader->check.nodes[rank], &summaries.items[rank],
                               parameters->environment_digest.text);
    return true;
}

/* Runs `request` on all `node_count` nodes, this one included, and fills `responses`. */
[[nodiscard]] static bool run_round(struct runner *runner, int node_count,
                                    const struct round_request *request,
                                    struct response_list *responses, struct error *error)
{
    if (!exchange_send_broadcast(&runner->exchange, &round_request_schema, request, error) ||
        !execute_and_respond(runner, request, error))
        return false;
    for (int rank = 0; rank < node_count; rank++)
        if (!exchange_get_gathered(&runner->exchange, rank, &round_response_schema,
                                   PUSH(responses->items, responses->count), error))
            return false;
    return true;
}

[[nodiscard]] static bool send_to_parent(const struct schema *schema, const void *message,
                                         struct error *error)
{
    return send_message(PARENT_FD, schema, message, nullptr, INFINITY, error) ||
           error_wrap(error, "cannot send a result to the parent process");
}

[[nodiscard]] static bool run_check(struct runner *runner, struct leader *leader,
                                    struct error *error)
{
    for (;;) {
        CLEANUP(round_request_free) struct round_request request = {};
        CLEANUP(response_list_free) struct response_list responses = {};
        if (!leader_plan_round(leader, &request))
            break;
        if (!run_round(runner, leader->check.node_count, &request, &responses, error))
            return false;
        leader_record_responses(leader, responses.items);
    }
    CLEANUP(report_free) struct report report = create_check_report(&leader->check);
    return send_to_parent(&report_schema, &report, error);
}

[[nodiscard]] static bool run_sweep(struct runner *runner, const struct leader *leader,
                                    const struct check_parameters *parameters, struct error *error)
{
    for (int i = 0; i < parameters->sweep_step_count; i++) {
        CLEANUP(round_request_free)
        struct round_request request =
            leader_create_sweep_request(leader, &parameters->sweep_steps[i]);
        CLEANUP(response_list_free) struct response_list responses = {};
        if (!run_round(runner, leader->check.node_count, &request, &responses, error))
            return false;
        CLEANUP(sweep_result_free)
        struct sweep_result result = leader_merge_sweep_responses(leader, responses.items);
        if (!send_to_parent(&sweep_result_schema, &result, error))
            return false;
        if (result.trial.outcome != OUTCOME_OK)
            break;
    }
    return true;
}

bool run_leader(struct runner *runner, const struct check_parameters *parameters,
                struct error *error)
{
    CLEANUP(leader_free) struct leader leader = {};
    if (!send_start_response(runner, error) ||
        !receive_start_responses(runner, parameters, &leader, error))
        return false;
    if (parameters->sweep_step_count == 0)
        return run_check(runner, &leader, error);
    CLEANUP(sweep_header_free) struct sweep_header header = leader_create_sweep_header(&leader);
    if (!send_to_parent(&sweep_header_schema, &header, error))
        return false;
    /* If a worker has failed to start, the check diagnoses why. */
    return header.have_all_workers_started ? run_sweep(runner, &leader, parameters, error)
                                           : run_check(runner, &leader, error);
}
