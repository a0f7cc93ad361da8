/* The schemas of the messages between a runner and its parent. */
#include "runner/protocol/runner_messages.h"

static bool validate_runner_config(const void *object, struct error *error)
{
    const struct runner_config *config = object;
    return config->gpu_indexes.count <= MAX_GPUS_PER_NODE ||
           error_set(error, "%d GPUs exceed the limit of %d", config->gpu_indexes.count,
                     MAX_GPUS_PER_NODE);
}

#define SCHEMA_STRUCT struct runner_config
const struct schema runner_config_schema = VALIDATED_SCHEMA(
    validate_runner_config,
    FIELD("node", node_name),
    FIELD("gpus", gpu_indexes),
    FIELD("environment", environment),
    FIELD("timeout", timeout),
    FIELD("elapsed_seconds", elapsed_seconds),
    FIELD("job", job_id, .presence = FIELD_DEFAULTED),
    FIELD("state_dir", state_dir, .presence = FIELD_NULLABLE),
    FIELD("uses_baselines", uses_baselines, .presence = FIELD_DEFAULTED),
    FIELD("is_sweep", is_sweep, .presence = FIELD_DEFAULTED),
    FIELD("is_in_step", is_in_step));
#undef SCHEMA_STRUCT

struct runner_config create_runner_config(enum runner_parent parent,
                                          const struct settings *settings, const char *node_name,
                                          const struct strings *gpu_indexes,
                                          const struct strings *environment)
{
    bool uses_history = parent == RUNNER_PARENT_GATE && *or_empty(settings->state_dir);
    return (struct runner_config){
        .node_name = xstrdup(node_name),
        .gpu_indexes = strings_copy(gpu_indexes),
        .environment = strings_copy(environment),
        .timeout = settings->timeout_seconds,
        .state_dir = uses_history ? xstrdup(settings->state_dir) : nullptr,
        .uses_baselines = uses_history && settings->uses_baselines,
        .is_in_step = parent == RUNNER_PARENT_STEP,
    };
}

void runner_config_free(struct runner_config *config)
{
    schema_free(&runner_config_schema, config);
}

#define SCHEMA_STRUCT struct start_message
const struct schema start_message_schema = SCHEMA(
    FIELD("pmix_variables", pmix_variables),
    FIELD("remaining_seconds", remaining_seconds, .presence = FIELD_DEFAULTED),
    POINTER_FIELD("parameters", parameters, &check_parameters_schema, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct sweep_device
static const struct schema sweep_device_schema = SCHEMA(
    FIELD("node", node_name),
    FIELD("gpu", gpu_index),
    FIELD("uuid", uuid),
    FIELD("model", gpu_model));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct sweep_header
const struct schema sweep_header_schema =
    SCHEMA(
    FIELD("have_all_workers_started", have_all_workers_started),
    FIELD("node_count", node_count),
    ARRAY_FIELD("devices", devices, device_count, &sweep_device_schema));
#undef SCHEMA_STRUCT

void sweep_header_free(struct sweep_header *header)
{
    schema_free(&sweep_header_schema, header);
}

static bool validate_sweep_result(const void *object, struct error *error)
{
    const struct sweep_result *result = object;
    return result->trial.outcome != OUTCOME_OK || result->trial.sweep_measurement ||
           error_set(error, "a successful sweep step has no measurement");
}

#define SCHEMA_STRUCT struct sweep_result
const struct schema sweep_result_schema = VALIDATED_SCHEMA(
    validate_sweep_result,
    OBJECT_FIELD("trial", trial, &trial_result_schema),
    FIELD("node", node_name));
#undef SCHEMA_STRUCT

void sweep_result_free(struct sweep_result *result)
{
    schema_free(&sweep_result_schema, result);
}
