/* The schemas of the messages between the leader and the runners. A change here requires a new
 * PROTOCOL_VERSION. */
#include "runner/protocol/round_messages.h"

static bool validate_group_request(const void *object, struct error *error)
{
    const struct group_request *group = object;
    if (group->rank_counts_length != group->node_count)
        return error_set(error, "%d rank counts for %d nodes", group->rank_counts_length,
                         group->node_count);
    for (int i = 0; i < group->node_count; i++)
        if (group->rank_counts[i] < 0 || group->rank_counts[i] > MAX_GPUS_PER_NODE)
            return error_set(error, "rank count %d is out of range", group->rank_counts[i]);
    return true;
}

#define SCHEMA_STRUCT struct group_request
static const struct schema group_request_schema =
    VALIDATED_SCHEMA(
    validate_group_request,
    VALUE_ARRAY_FIELD("nodes", node_indexes, node_count),
    VALUE_ARRAY_FIELD("ranks", rank_counts, rank_counts_length),
    FIELD("ids", communicator_ids),
    FIELD("key", communicator_key, .presence = FIELD_DEFAULTED));
#undef SCHEMA_STRUCT

static const char *const request_type_names[] = {
    [ROUND_RESTART_WORKERS] = "restart_workers",
    [ROUND_TRIALS] = "trials",
    [ROUND_SWEEP_STEP] = "sweep_step",
    [ROUND_END] = "end",
    nullptr,
};

#define SCHEMA_STRUCT struct round_request
#define TYPE(name) VARIANT(ROUND_##name)
#define ALL_BUT_END (TYPE(RESTART_WORKERS) | TYPE(TRIALS) | TYPE(SWEEP_STEP))
const struct schema round_request_schema = SCHEMA(
    ENUM_FIELD("type", type, request_type_names),
    STAGE_FIELD("stage", stage, .variants = ALL_BUT_END),
    ARRAY_FIELD("groups", groups, group_count, &group_request_schema, .variants = ALL_BUT_END),
    FIELD("delay_seconds", delay_seconds, .variants = ALL_BUT_END),
    FIELD("progress_timeout", progress_timeout, .variants = ALL_BUT_END),
    FIELD("remaining_seconds", remaining_seconds, .variants = ALL_BUT_END),
    ENUM_FIELD("disabled_feature", disabled_feature, feature_names,
               .variants = TYPE(RESTART_WORKERS)),
    FIELD("uses_multi_node_nvlink", uses_multi_node_nvlink, .presence = FIELD_DEFAULTED,
          .variants = TYPE(RESTART_WORKERS)),
    ARRAY_FIELD("steps", steps, step_count, &step_schema, .variants = TYPE(TRIALS)),
    FIELD("seed", seed, .variants = TYPE(TRIALS)),
    FIELD("is_retest", is_retest, .variants = TYPE(TRIALS)),
    FIELD("connect_timeout", connect_timeout, .variants = TYPE(TRIALS)),
    OBJECT_FIELD("sweep_step", sweep_step, &sweep_step_schema, .variants = TYPE(SWEEP_STEP)));
#undef ALL_BUT_END
#undef TYPE
#undef SCHEMA_STRUCT

void round_request_free(struct round_request *request)
{
    schema_free(&round_request_schema, request);
}

static bool validate_round_response(const void *object, struct error *error)
{
    const struct round_response *response = object;
    if (response->gpu_count > MAX_GPUS_PER_NODE)
        return error_set(error, "%d GPUs exceed the limit of %d", response->gpu_count,
                         MAX_GPUS_PER_NODE);
    for (int i = 0; i < response->result_count; i++)
        if (response->results[i].local_gpu_index >= response->gpu_count)
            return error_set(error, "result %d is from GPU %d of %d", i,
                             response->results[i].local_gpu_index, response->gpu_count);
    return true;
}

#define SCHEMA_STRUCT struct round_response
const struct schema round_response_schema = VALIDATED_SCHEMA(
    validate_round_response,
    OBJECT_FIELD("node", node_inventory, &node_inventory_schema),
    FIELD("network", network, .presence = FIELD_NULLABLE),
    ARRAY_FIELD("gpus", gpus, gpu_count, &gpu_inventory_schema),
    ARRAY_FIELD("results", results, result_count, &trial_result_schema),
    OBJECT_FIELD("init_timings", init_timings, &init_timings_schema, .presence = FIELD_DEFAULTED),
    FIELD("is_contended", is_contended, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

void round_response_free(struct round_response *response)
{
    schema_free(&round_response_schema, response);
}
