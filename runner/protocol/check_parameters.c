/* The constructor and the schema of struct check_parameters. */
#include "runner/protocol/check_parameters.h"

#define SCHEMA_STRUCT struct check_node
static const struct schema check_node_schema = SCHEMA(
    FIELD("name", name),
    FIELD("switch", switch_name, .presence = FIELD_NULLABLE),
    FIELD("gpus", installed_gpu_count));
#undef SCHEMA_STRUCT

static bool validate_check_parameters(const void *object, struct error *error)
{
    const struct check_parameters *parameters = object;
    return parameters->node_count > 0 || error_set(error, "the check has no nodes");
}

#define SCHEMA_STRUCT struct check_parameters
const struct schema check_parameters_schema = VALIDATED_SCHEMA(
    validate_check_parameters,
    ENUM_FIELD("level", level, level_names),
    FIELD("tolerance", tolerance),
    FIELD("user_threshold", user_threshold),
    OBJECT_FIELD("thresholds", thresholds, &threshold_list_schema),
    FIELD("timeout", timeout),
    FIELD("soft_timeout", soft_timeout),
    FIELD("unshortened_timeout", unshortened_timeout, .presence = FIELD_OPTIONAL),
    FIELD("is_retest_job", is_retest_job),
    FIELD("skip_delayed_retests", skip_delayed_retests),
    TEXT_BUFFER_FIELD("environment_digest", environment_digest.text),
    ARRAY_FIELD("nodes", nodes, node_count, &check_node_schema),
    ARRAY_FIELD("sweep_steps", sweep_steps, sweep_step_count, &sweep_step_schema));
#undef SCHEMA_STRUCT

struct check_parameters create_check_parameters(const struct settings *settings, enum level level,
                                                double user_threshold)
{
    return (struct check_parameters){
        .level = level,
        .tolerance = settings->tolerance,
        .user_threshold = user_threshold,
        .timeout = settings->timeout_seconds,
        .thresholds = threshold_list_copy(&settings->thresholds),
    };
}

void check_parameters_free(struct check_parameters *parameters)
{
    schema_free(&check_parameters_schema, parameters);
}
