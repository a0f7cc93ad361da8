/* The JSON of `nccl-check config`. The settings are written by their rows in directive_keys. */
#include <limits.h>

#include "cli/config/summary.h"
#include "common/json.h"

/* Writes a range as a directive does. A zeroed range is empty. */
static json_t *encode_range(const void *member)
{
    const struct range *range = member;
    if (range->low == 0)
        return nullptr;
    if (range->high == INT_MAX)
        return json_sprintf("%d-", range->low);
    if (range->high == range->low)
        return json_sprintf("%d", range->low);
    return json_sprintf("%d-%d", range->low, range->high);
}

static json_t *encode_test_unit(const void *member)
{
    return json_string(get_test(*(const enum test *)member)->metric->unit);
}

static const struct field_codec range_codec = {encode_range};
static const struct field_codec test_unit_codec = {encode_test_unit};

#define SCHEMA_STRUCT struct threshold
static const struct schema threshold_output_schema = SCHEMA(TEST_FIELD("test", test), FIELD("bytes", bytes, .presence = FIELD_NULLABLE),
           FIELD("min_busbw", min_value), CUSTOM_FIELD("unit", test, &test_unit_codec),
           CUSTOM_FIELD("node_count", node_count, &range_codec, .presence = FIELD_NULLABLE),
           CUSTOM_FIELD("gpus_per_node", gpus_per_node, &range_codec, .presence = FIELD_NULLABLE),
           TEXT_BUFFER_FIELD("gpu_model", gpu_model, .presence = FIELD_NULLABLE));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct missing_threshold
static const struct schema missing_threshold_schema = SCHEMA(TEST_FIELD("test", test),
           CUSTOM_FIELD("node_count", node_count, &range_codec, .presence = FIELD_NULLABLE));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct partition_summary
static const struct schema partition_thresholds_schema = SCHEMA(ARRAY_FIELD("floors", settings.thresholds.items, settings.thresholds.count,
                       &threshold_output_schema),
           ARRAY_FIELD("no_floor", missing_thresholds, missing_threshold_count,
                       &missing_threshold_schema));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct settings
static const struct schema environment_schema = SCHEMA(FIELD("environment", environment));
#undef SCHEMA_STRUCT

static json_t *encode_setting(const struct directive_key *key, const struct settings *settings)
{
    const void *member = get_setting_member(key, settings);
    if (key->type->json_type == FIELD_BOOL)
        return json_boolean(*(const bool *)member);
    if (key->type->json_type == FIELD_DOUBLE)
        return json_real(*(const double *)member);
    AUTO_FREE char *text = key->type->format(member);
    return text ? create_json_string(text) : json_null();
}

/* Adds to `object` the `settings` that differ from `base`, or all if `base` is null. */
static void add_settings(json_t *object, const struct settings *settings,
                         const struct settings *base)
{
    for (const struct directive_key *key = directive_keys; key->name; key++)
        if (is_setting_changed(key, settings, base))
            json_object_set_new(object, key->json_key, encode_setting(key, settings));
    if (is_environment_changed(settings, base))
        json_object_update_new(object, schema_encode(&environment_schema, settings));
}

static json_t *encode_partition(const void *member)
{
    const struct partition_summary *summary = member;
    json_t *object = json_object(), *overrides = json_array();
    json_object_set_new(object, "name", create_json_string(summary->name));
    add_settings(object, &summary->settings, nullptr);
    for (int i = 0; i < summary->override_count; i++) {
        json_t *override = json_object();
        add_settings(override, &summary->overrides[i].settings, &summary->settings);
        json_object_set_new(override, "node_count",
                            encode_range(&summary->overrides[i].node_count));
        json_array_append_new(overrides, override);
    }
    json_object_set_new(object, "by_node_count", overrides);
    json_object_update_new(object, schema_encode(&partition_thresholds_schema, summary));
    return object;
}

static const struct field_codec partition_codec = {encode_partition};

#define SCHEMA_STRUCT struct config_summary
const struct schema config_summary_schema =
    SCHEMA(FIELD("file", path), FIELD("valid", is_valid), FIELD("directives", directive_count),
           FIELD("errors", errors), FIELD("warnings", warnings),
           CUSTOM_ARRAY_FIELD("partitions", partitions, partition_count, &partition_codec));
#undef SCHEMA_STRUCT
