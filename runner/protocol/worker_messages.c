/* The schemas of the messages between a runner and its workers. */
#include "runner/protocol/worker_messages.h"

static bool validate_communicator_config(const void *object, struct error *error)
{
    const struct communicator_config *config = object;
    if (config->rank < 0 || config->rank >= config->rank_count)
        return error_set(error, "rank %d is not in a communicator of %d ranks", config->rank,
                         config->rank_count);
    return config->id || config->rank_count == 1 ||
           error_set(error, "a communicator of %d ranks has no id", config->rank_count);
}

#define SCHEMA_STRUCT struct communicator_config
static const struct schema communicator_config_schema = VALIDATED_SCHEMA(
    validate_communicator_config,
    FIELD("id", id, .presence = FIELD_NULLABLE),
    FIELD("key", key, .presence = FIELD_DEFAULTED),
    FIELD("rank", rank),
    FIELD("rank_count", rank_count),
    FIELD("connect_timeout", connect_timeout));
#undef SCHEMA_STRUCT

static const char *const request_type_names[] = {
    [WORKER_REQUEST_LOAD] = "load",
    [WORKER_REQUEST_START] = "start",
    [WORKER_REQUEST_TRIAL] = "trial",
    [WORKER_REQUEST_SWEEP_STEP] = "sweep_step",
    [WORKER_REQUEST_RAIL_TOKEN] = "rail_token",
    nullptr,
};

#define SCHEMA_STRUCT struct worker_request
#define TYPE(name) VARIANT(WORKER_REQUEST_##name)
const struct schema worker_request_schema = SCHEMA(
    ENUM_FIELD("type", type, request_type_names),
    FIELD("device_index", device_index, .variants = TYPE(START)),
    FIELD("driver_gpu_index", driver_gpu_index, .variants = TYPE(START)),
    FIELD("collects_node_inventory", collects_node_inventory, .variants = TYPE(START)),
    OBJECT_FIELD("communicator", communicator, &communicator_config_schema,
                 .variants = TYPE(TRIAL) | TYPE(SWEEP_STEP)),
    ARRAY_FIELD("steps", steps, step_count, &step_schema, .variants = TYPE(TRIAL)),
    FIELD("seed", seed, .variants = TYPE(TRIAL)),
    FIELD("is_retest", is_retest, .variants = TYPE(TRIAL)),
    FIELD("needs_rail_token", needs_rail_token, .variants = TYPE(TRIAL)),
    FIELD("is_concurrent", is_concurrent, .variants = TYPE(TRIAL)),
    OBJECT_FIELD("sweep_step", sweep_step, &sweep_step_schema, .variants = TYPE(SWEEP_STEP)),
    FIELD("peer_delay_seconds", peer_delay_seconds, .variants = TYPE(RAIL_TOKEN)));
#undef TYPE
#undef SCHEMA_STRUCT

void worker_request_free(struct worker_request *request)
{
    schema_free(&worker_request_schema, request);
}

static const char *const message_type_names[] = {
    [WORKER_MESSAGE_PROGRESS] = "progress",
    [WORKER_MESSAGE_INVENTORY] = "inventory",
    [WORKER_MESSAGE_DEVICE_READY] = "device_ready",
    [WORKER_MESSAGE_TOKEN_REQUEST] = "token_request",
    [WORKER_MESSAGE_STEP] = "step",
    [WORKER_MESSAGE_SWEEP_MEASUREMENT] = "sweep_measurement",
    [WORKER_MESSAGE_RESULT] = "result",
    nullptr,
};

#define SCHEMA_STRUCT struct worker_message
#define TYPE(name) VARIANT(WORKER_MESSAGE_##name)
const struct schema worker_message_schema = SCHEMA(
    ENUM_FIELD("type", type, message_type_names),
    FIELD("timeout_extension", timeout_extension, .variants = TYPE(PROGRESS)),
    SYMPTOM_SET_FIELD("symptoms", symptoms, .variants = TYPE(INVENTORY) | TYPE(RESULT)),
    OBJECT_FIELD("node", node_inventory, &node_inventory_schema, .variants = TYPE(INVENTORY)),
    FIELD("gpu_uuid", gpu_uuid, .presence = FIELD_NULLABLE, .variants = TYPE(INVENTORY)),
    CUSTOM_FIELD("samples", samples, &step_samples_codec, .variants = TYPE(STEP)),
    FIELD("wrong_values", wrong_value_count, .presence = FIELD_DEFAULTED, .variants = TYPE(STEP)),
    FIELD("setup_seconds", setup_seconds, .presence = FIELD_DEFAULTED, .variants = TYPE(STEP)),
    OBJECT_FIELD("measurement", sweep_measurement, &sweep_measurement_schema,
                 .variants = TYPE(SWEEP_MEASUREMENT)),
    ENUM_FIELD("outcome", outcome, outcome_names, .variants = TYPE(RESULT)),
    FIELD("detail", detail, .presence = FIELD_NULLABLE, .variants = TYPE(RESULT)),
    FIELD("communicator_id", communicator_id, .presence = FIELD_NULLABLE,
          .variants = TYPE(RESULT)),
    FIELD("active_nvlink_count", active_nvlink_count, .variants = TYPE(RESULT)),
    FIELD("pcie_width", pcie_width, .variants = TYPE(RESULT)));
#undef TYPE
#undef SCHEMA_STRUCT

void worker_message_free(struct worker_message *message)
{
    schema_free(&worker_message_schema, message);
}
