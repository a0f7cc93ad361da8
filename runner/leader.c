/* Connects the planner to the messages of a round. */
#include "runner/leader.h"

#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "policy/plan/planner.h"
#include "policy/plan/sampling.h"
#include "policy/plan/timeouts.h"
#include "runner/communicator_reuse.h"
#include "runner/inventory_record.h"

/* A sweep step may take as long as the user's sizes and iterations require, so in effect only the
 * progress timeout ends it. */
static constexpr double SWEEP_STEP_TIMEOUT_SECONDS = 24 * 3600;

static bool has_expected_gpu_count(const struct node *node, const struct round_response *response)
{
    return response->gpu_count == node->gpu_count;
}

static void record_inventory(struct leader *leader, int node_index, enum stage stage,
                             const struct round_response *response)
{
    struct node *node = &leader->check.nodes[node_index];
    if (stage == STAGE_START)
        clear_start_symptoms(node);
    if (!has_expected_gpu_count(node, response))
        return;
    record_node_inventory(&leader->check, node_index, stage, response);
    struct strings *ids = &leader->communicator_ids[node_index];
    strings_free(ids);
    for (int i = 0; i < node->gpu_count; i++)
        strings_add(ids, xstrdup(or_empty(response->gpus[i].communicator_id)));
}

/* Returns the result at `result_index` in the response of `node`, or an inconclusive one. */
static const struct trial_result *
get_node_result(const struct node *node, const struct round_response *response, int result_index)
{
    static const struct trial_result missing_result = {
        .outcome = OUTCOME_INCONCLUSIVE,
        .detail = "incomplete round response: the result is missing",
    };
    return has_expected_gpu_count(node, response) && result_index < response->result_count
               ? &response->results[result_index]
               : &missing_result;
}

/* Returns the results at `result_index` merged over `group`, which the caller frees. Sets
 * `*reporter_node_index` to the node whose outcome it has. */
static struct trial_result merge_group_results(const struct check *check, const struct group *group,
                                               const struct round_response *responses,
                                               int result_index, int *reporter_node_index)
{
    struct trial_result merged = {};
    for (int i = 0; i < group->node_count; i++) {
        int node_index = group->nodes[i];
        const struct trial_result *result =
            get_node_result(&check->nodes[node_index], &responses[node_index], result_index);
        if (i == 0)
            schema_copy(&trial_result_schema, result, &merged);
        if (i == 0 || trial_result_merge(&merged, result))
            *reporter_node_index = node_index;
    }
    return merged;
}

/* Returns 0 if no sample is valid. */
static double compute_step_value(const struct round *round, int step_index, int rank_count,
                                 const struct step_samples *samples)
{
    const struct step *step = &round->steps[step_index];
    double seconds = select_sample_seconds(samples->seconds, samples->count,
                                           get_stage(round->stage)->is_concurrent);
    return seconds > 0 ? compute_test_value(step->test, step->bytes, rank_count, seconds) : 0;
}

static void record_trial(struct check *check, const struct round_response *responses,
                         int group_index, int rail_index)
{
    struct trial *trial = check_add_trial(check, group_index, rail_index);
    const struct round *round = get_trial_round(check, trial);
    const struct group *group = get_trial_group(check, trial);
    CLEANUP(trial_result_free)
    struct trial_result result =
        merge_group_results(check, group, responses, rail_index, &trial->reporter_node_index);
    trial->outcome = result.outcome;
    trial->is_timed_out = result.is_timed_out;
    trial->duration_seconds = result.duration_seconds;
    trial->setup_seconds = result.setup_seconds;
    trial->reporter_local_gpu_index = result.local_gpu_index;
    if (result.detail)
        replace_text(&trial->detail, result.detail);
    int rank_count = get_group_rank_count(check, round->stage, group);
    for (int i = 0; i < MIN(round->step_count, result.step_count); i++)
        trial_add_step_result(check, trial,
                              compute_step_value(round, i, rank_count, &result.steps[i]));
    /* A step without a measurement must not count as passed. */
    if (trial->outcome == OUTCOME_OK && trial->step_result_count < round->step_count) {
        AUTO_FREE char *detail = xformat("incomplete round response: %d of %d steps",
                                         trial->step_result_count, round->step_count);
        trial->outcome = OUTCOME_INCONCLUSIVE;
        replace_text(&trial->detail, detail);
    }
    trial_keep_threshold_miss(trial);
}

void leader_record_responses(struct leader *leader, const struct round_response *responses)
{
    struct check *check = &leader->check;
    struct round *round = &check->rounds[check->round_count - 1];
    round->duration_seconds =
        clock_now() - leader->start_time - check->elapsed_seconds - round->delay_seconds;
    for (int i = 0; i < check->node_count; i++) {
        check->nodes[i].is_contended |= responses[i].is_contended;
        keep_slowest_init_timings(&round->init_timings, &responses[i].init_timings);
    }
    for (int group_index = 0; group_index < round->group_count; group_index++) {
        const struct group *group = &round->groups[group_index];
        for (int i = 0; i < group->node_count; i++)
            record_inventory(leader, group->nodes[i], round->stage, &responses[group->nodes[i]]);
    }
    if (round->stage == STAGE_START)
        check_classify_nodes(check);
    for (int group_index = 0; group_index < round->group_count; group_index++) {
        int trial_count = get_group_trial_count(check, round->stage, &round->groups[group_index]);
        for (int rail_index = 0; rail_index < trial_count; rail_index++)
            record_trial(check, responses, group_index, rail_index);
    }
}

void leader_init(struct leader *leader, const struct check_parameters *parameters,
                 const struct round_response *responses, double start_time)
{
    *leader = (struct leader){
        .check =
            {
                .level = parameters->level,
                .tolerance = parameters->tolerance,
                .user_threshold = parameters->user_threshold,
                .skip_delayed_retests = parameters->skip_delayed_retests,
                .is_retest_job = parameters->is_retest_job,
                .thresholds = threshold_list_copy(&parameters->thresholds),
                .timeout_seconds = parameters->timeout,
                .soft_timeout_seconds = parameters->soft_timeout,
                .unshortened_timeout_seconds = parameters->unshortened_timeout,
            },
        .start_time = start_time,
        .communicator_ids = xcalloc((size_t)parameters->node_count, sizeof(struct strings)),
    };
    struct round start_round = {.stage = STAGE_START,
                                .uses_multi_node_nvlink = parameters->sweep_step_count > 0};
    for (int node_index = 0; node_index < parameters->node_count; node_index++) {
        const struct check_node *configured_node = &parameters->nodes[node_index];
        struct node *node = check_add_node(
            &leader->check, configured_node->name,
            intern_switch_name(&leader->check.switches, configured_node->switch_name),
            responses[node_index].gpu_count);
        node->installed_gpu_count = MAX(node->gpu_count, configured_node->installed_gpu_count);
        node->has_all_gpus = node->gpu_count >= configured_node->installed_gpu_count;
        round_add_group(&start_round, &node_index, 1);
    }
    check_add_round(&leader->check, &start_round);
    leader_record_responses(leader, responses);
}

void leader_free(struct leader *leader)
{
    for (int i = 0; i < leader->check.node_count; i++)
        strings_free(&leader->communicator_ids[i]);
    free(leader->communicator_ids);
    check_free(&leader->check);
}

static void add_group_request(struct round_request *request, const struct leader *leader,
                              const struct group *group, int communicator_key)
{
    const struct check *check = &leader->check;
    struct group_request *group_request = PUSH(request->groups, request->group_count);
    group_request->communicator_key = communicator_key;
    bool has_one_rank_per_node = is_per_gpu_scope(get_stage(request->stage)->scope);
    for (int i = 0; i < group->node_count; i++) {
        *PUSH(group_request->node_indexes, group_request->node_count) = group->nodes[i];
        *PUSH(group_request->rank_counts, group_request->rank_counts_length) =
            has_one_rank_per_node ? 1 : check->nodes[group->nodes[i]].gpu_count;
    }
    if (request->stage == STAGE_START || get_stage(request->stage)->scope == SCOPE_GPU)
        return;
    /* The first node has rank 0 of each communicator. */
    const struct strings *ids = &leader->communicator_ids[group->nodes[0]];
    int id_count = get_group_trial_count(check, request->stage, group);
    for (int i = 0; i < MIN(id_count, ids->count); i++)
        strings_add(&group_request->communicator_ids, xstrdup(ids->items[i]));
}

bool leader_plan_round(struct leader *leader, struct round_request *request)
{
    struct check *check = &leader->check;
    check->elapsed_seconds = clock_now() - leader->start_time;
    struct round round;
    if (!plan_next_round(check, &round))
        return false;
    bool is_retest = count_stage_rounds(check, round.stage) > 0;
    check_add_round(check, &round);
    *request = (struct round_request){
        .type = round.stage == STAGE_START ? ROUND_RESTART_WORKERS : ROUND_TRIALS,
        .stage = round.stage,
        .delay_seconds = round.delay_seconds,
        .progress_timeout = round.progress_timeout,
        .remaining_seconds = get_effective_timeout(check) - check->elapsed_seconds,
        .disabled_feature = round.disabled_feature,
        .uses_multi_node_nvlink = round.uses_multi_node_nvlink,
        .seed = (uint32_t)check->round_count,
        .is_retest = is_retest,
        .connect_timeout = compute_connect_timeout(check, &round),
    };
    for (int i = 0; request->type == ROUND_TRIALS && i < round.step_count; i++)
        *PUSH(request->steps, request->step_count) = round.steps[i];
    AUTO_FREE int *communicator_keys = choose_communicator_rounds(check);
    for (int i = 0; i < round.group_count; i++)
        add_group_request(request, leader, &round.groups[i], communicator_keys[i]);
    return true;
}

struct sweep_header leader_create_sweep_header(const struct leader *leader)
{
    const struct check *check = &leader->check;
    struct sweep_header header = {.have_all_workers_started = true,
                                  .node_count = check->node_count};
    for (int i = 0; i < check->trial_count; i++)
        header.have_all_workers_started &= check->trials[i].outcome == OUTCOME_OK;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        const struct node *node = &check->nodes[node_index];
        for (int i = 0; i < node->gpu_count; i++)
            *PUSH(header.devices, header.device_count) = (struct sweep_device){
                .node_name = xstrdup(node->name),
                .gpu_index = node->gpus[i].slurm_index,
                .uuid = xstrdup(or_empty(node->gpus[i].uuid)),
                .gpu_model = xstrdup(node->gpu_model),
            };
    }
    return header;
}

/* Returns 0, 1 and so on for all nodes of `check`. The caller frees the array. */
static int *list_node_indexes(const struct check *check)
{
    int *node_indexes = xcalloc((size_t)check->node_count, sizeof *node_indexes);
    for (int i = 0; i < check->node_count; i++)
        node_indexes[i] = i;
    return node_indexes;
}

struct round_request leader_create_sweep_request(const struct leader *leader,
                                                 const struct sweep_step *step)
{
    struct round_request request = {
        .type = ROUND_SWEEP_STEP,
        .stage = STAGE_WORLD,
        .progress_timeout = leader->check.timeout_seconds,
        .remaining_seconds = SWEEP_STEP_TIMEOUT_SECONDS,
        .sweep_step = *step,
    };
    AUTO_FREE int *node_indexes = list_node_indexes(&leader->check);
    /* All steps have the same key, and so use the communicator of the first. */
    add_group_request(&request, leader, &(struct group){node_indexes, leader->check.node_count},
                      leader->check.round_count);
    return request;
}

struct sweep_result leader_merge_sweep_responses(const struct leader *leader,
                                                 const struct round_response *responses)
{
    const struct check *check = &leader->check;
    AUTO_FREE int *node_indexes = list_node_indexes(check);
    int reporter_node_index = 0;
    struct trial_result trial =
        merge_group_results(check, &(struct group){node_indexes, check->node_count}, responses, 0,
                            &reporter_node_index);
    if (trial.outcome == OUTCOME_OK && !trial.sweep_measurement) {
        trial.outcome = OUTCOME_INCONCLUSIVE;
        replace_text(&trial.detail, "incomplete round response: the measurement is missing");
    }
    return (struct sweep_result){trial, xstrdup(check->nodes[reporter_node_index].name)};
}
