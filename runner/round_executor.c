/* Translates the leader's request for a round into requests for this node's workers. */
#include "runner/round_executor.h"

#include <sys/param.h>

#include "common/clock.h"
#include "runner/response_builder.h"

/* A node's position in its group. */
struct membership {
    const struct group_request *group; /* null if the node is in none */
    int first_rank;                    /* of the node, in a communicator */
    int rank_count;                    /* of the whole communicator */
};

static struct membership find_membership(const struct round_request *request, int node_index)
{
    for (int group_index = 0; group_index < request->group_count; group_index++) {
        const struct group_request *group = &request->groups[group_index];
        struct membership membership = {group, .first_rank = NO_INDEX};
        for (int i = 0; i < group->node_count; i++) {
            if (group->node_indexes[i] == node_index)
                membership.first_rank = membership.rank_count;
            membership.rank_count += group->rank_counts[i];
        }
        if (membership.first_rank != NO_INDEX)
            return membership;
    }
    return (struct membership){};
}

/* Returns how many of the node's workers take part. It is too few if `group` lacks an id that it
 * should have, and the leader then records the missing results as inconclusive. */
static int count_participants(const struct worker_pool *pool, enum scope scope,
                              const struct group_request *group)
{
    if (scope == SCOPE_RAIL)
        return MIN(group->communicator_ids.count, pool->worker_count);
    return scope == SCOPE_GPU || group->communicator_ids.count > 0 ? pool->worker_count : 0;
}

/* The result points into the group of `membership`. */
static struct communicator_config
get_communicator_config(enum scope scope, const struct membership *membership, int local_gpu_index)
{
    const struct group_request *group = membership->group;
    struct communicator_config config = {.key = group->communicator_key, .rank_count = 1};
    if (scope == SCOPE_GPU)
        return config;
    config.id = group->communicator_ids.items[scope == SCOPE_RAIL ? local_gpu_index : 0];
    config.rank = membership->first_rank + (scope == SCOPE_RAIL ? 0 : local_gpu_index);
    config.rank_count = membership->rank_count;
    return config;
}

static void submit_measurements(struct worker_pool *pool, const struct round_request *request,
                                const struct membership *membership)
{
    enum scope scope = get_stage(request->stage)->scope;
    int participant_count = count_participants(pool, scope, membership->group);
    struct worker_request worker_request = {
        .type = request->type == ROUND_TRIALS ? WORKER_REQUEST_TRIAL : WORKER_REQUEST_SWEEP_STEP,
        .steps = request->steps,
        .step_count = request->step_count,
        .seed = request->seed,
        .is_retest = request->is_retest,
        .needs_rail_token = scope == SCOPE_RAIL && participant_count > 1,
        .is_concurrent = get_stage(request->stage)->is_concurrent,
        .sweep_step = request->sweep_step,
    };
    for (int i = 0; i < participant_count; i++) {
        worker_request.communicator = get_communicator_config(scope, membership, i);
        worker_request.communicator.connect_timeout = request->connect_timeout;
        worker_pool_submit(pool, i, &worker_request);
    }
}

struct round_response execute_round(struct worker_pool *pool, int node_index,
                                    const struct round_request *request)
{
    double deadline = clock_now() + request->remaining_seconds;
    struct membership membership = find_membership(request, node_index);
    if (!membership.group)
        return (struct round_response){};
    sleep_seconds(request->delay_seconds);
    if (request->type == ROUND_RESTART_WORKERS) {
        worker_pool_start(pool, (struct start_options){request->disabled_feature,
                                                       request->uses_multi_node_nvlink});
        worker_pool_wait_for_start(pool, MIN(clock_now() + request->progress_timeout, deadline));
    } else {
        submit_measurements(pool, request, &membership);
        worker_pool_wait(pool, request->progress_timeout, deadline);
    }
    return collect_round_response(pool, request->stage);
}
