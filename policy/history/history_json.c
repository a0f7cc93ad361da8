/* The JSON form of a history and of a baseline summary. The keys and values of a history are a
 * stable interface. Values are under "busbw" whatever the test's metric. */
#include "common/json.h"
#include "policy/history/baseline_summary.h"
#include "policy/history/entries.h"

const char *const flag_status_names[] = {"none", "culprit", "suspect", nullptr};

static json_t *encode_gpu_ids(const void *member)
{
    const struct gpu_id_list *gpus = member;
    json_t *object = json_object();
    for (int i = 0; i < gpus->count; i++)
        json_object_set_new_nocheck(object, format_gpu_key(gpus->items[i].slurm_index).text,
                                    create_json_string(gpus->items[i].uuid));
    return object;
}

static bool decode_gpu_ids(const json_t *value, void *member, struct error *error)
{
    if (!json_is_object(value))
        return error_set(error, "expected an object");
    const char *key;
    json_t *uuid;
    json_object_foreach ((json_t *)value, key, uuid) {
        int slurm_index;
        if (!parse_count(key, &slurm_index, error) || !(json_is_string(uuid) || json_is_null(uuid)))
            return error_set(error, "expected a GPU index and its UUID at \"%.16s\"", key);
        gpu_id_list_add(member, slurm_index, json_string_value(uuid));
    }
    return true;
}

static void free_gpu_ids(void *member)
{
    gpu_id_list_free(member);
}

const struct field_codec gpu_id_list_codec = {encode_gpu_ids, decode_gpu_ids, free_gpu_ids};

#define SCHEMA_STRUCT struct measurement_key
static const struct schema key_schema = SCHEMA(
    TEST_FIELD("test", test),
    FIELD("bytes", bytes),
    FIELD("gpu", slurm_gpu_index, .presence = FIELD_OPTIONAL, .empty_value = NO_INDEX),
    FIELD("nodes", node_count, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct measurement
const struct schema measurement_schema =
    SCHEMA(
    OBJECT_FIELD(nullptr, key, &key_schema),
    FIELD("busbw", value),
    FIELD("floor", threshold, .presence = FIELD_OPTIONAL),
    FIELD("peers", peer_median, .presence = FIELD_OPTIONAL),
    FIELD("baseline", baseline, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct timed_measurement
const struct schema timed_measurement_schema =
    SCHEMA(
    OBJECT_FIELD(nullptr, measurement, &measurement_schema),
    FIELD("time", time));
#undef SCHEMA_STRUCT

/* An invalid entry is skipped, which could hide that the node was flagged. So only the fields that
 * its status depends on are required. */
#define SCHEMA_STRUCT struct history_entry
const struct schema history_entry_schema = SCHEMA(
    FIELD("time", time),
    FIELD("job", job_id, .presence = FIELD_DEFAULTED),
    ENUM_FIELD("verdict", verdict, verdict_names),
    FIELD("follow_up", is_retest_job, .presence = FIELD_OPTIONAL),
    FIELD("settings", environment_digest, .presence = FIELD_OPTIONAL),
    FIELD("tolerance", tolerance, .presence = FIELD_DEFAULTED),
    ENUM_FIELD("accused", flag_status, flag_status_names, .presence = FIELD_OPTIONAL),
    FIELD("cause", cause_id, .presence = FIELD_OPTIONAL),
    STAGE_FIELD("stage", failed_stage, .presence = FIELD_OPTIONAL, .empty_value = UNKNOWN_STAGE,
                .skips_invalid = true),
    FIELD("gpu", failed_gpu_index, .presence = FIELD_OPTIONAL, .empty_value = NO_INDEX),
    FIELD("nic", failed_nic_name, .presence = FIELD_OPTIONAL),
    FIELD("only_slow", is_only_slow, .presence = FIELD_OPTIONAL),
    FIELD("reference_peers", reference_peers, .presence = FIELD_OPTIONAL),
    FIELD("failed_start", has_failed_start, .presence = FIELD_OPTIONAL),
    FIELD("passed", passed_stages, .presence = FIELD_OPTIONAL),
    FIELD("sound", is_healthy),
    FIELD("shared", is_shared, .presence = FIELD_OPTIONAL),
    FIELD("contended", is_contended, .presence = FIELD_OPTIONAL),
    FIELD("shared_change", has_shared_regression, .presence = FIELD_OPTIONAL),
    FIELD("nccl", nccl_version, .presence = FIELD_DEFAULTED),
    FIELD("driver", driver_version, .presence = FIELD_DEFAULTED),
    CUSTOM_FIELD("gpus", gpus, &gpu_id_list_codec, .presence = FIELD_DEFAULTED),
    ARRAY_FIELD("figures", measurements, measurement_count, &measurement_schema),
    ARRAY_FIELD("nics", nics, nic_count, &prior_nic_schema, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct node_entry
const struct schema node_entry_schema =
    SCHEMA(
    POINTER_FIELD("entry", entry, &history_entry_schema, .presence = FIELD_NULLABLE));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct baseline_series
const struct schema baseline_series_schema = SCHEMA(
    OBJECT_FIELD(nullptr, key, &key_schema),
    FIELD("settings", environment_digest),
    FIELD("versions", versions),
    FIELD("time", time, .presence = FIELD_DEFAULTED),
    VALUE_ARRAY_FIELD("samples", samples.items, samples.count, .presence = FIELD_OPTIONAL),
    FIELD("well_at", last_met_time, .presence = FIELD_OPTIONAL),
    FIELD("baseline", baseline, .presence = FIELD_OPTIONAL),
    FIELD("settled", has_complete_batch, .presence = FIELD_OPTIONAL),
    VALUE_ARRAY_FIELD("lows", low_values.items, low_values.count, .presence = FIELD_OPTIONAL),
    FIELD("low_since", below_since_time, .presence = FIELD_OPTIONAL),
    FIELD("former", previous_baseline, .presence = FIELD_OPTIONAL),
    FIELD("unconfirmed", is_regression_unconfirmed, .presence = FIELD_OPTIONAL),
    FIELD("changed_at", shared_change_time, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct unresolved_flag
const struct schema unresolved_flag_schema = SCHEMA(
    OBJECT_FIELD(nullptr, failure, &prior_failure_schema),
    ENUM_FIELD("accused", flag_status, flag_status_names),
    FIELD("cause", cause_id),
    FIELD("nic_defect", is_nic_defect, .presence = FIELD_OPTIONAL),
    VALUE_ARRAY_FIELD("gpus", slurm_gpu_indexes, gpu_count));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct nic_record
static const struct schema nic_record_schema =
    SCHEMA(
    OBJECT_FIELD(nullptr, nic, &prior_nic_schema),
    FIELD("degraded_since", degraded_since_time, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct health_record
const struct schema health_record_schema = SCHEMA(
    FIELD("complete", is_complete),
    FIELD("failed_starts", failed_start_count),
    ARRAY_FIELD("flags", flags, flag_count, &unresolved_flag_schema),
    ARRAY_FIELD("best_values", best_values, best_value_count, &prior_best_schema,
                .skips_invalid = true),
    ARRAY_FIELD("nics", nics, nic_count, &nic_record_schema));
#undef SCHEMA_STRUCT

static json_t *encode_format(const void *)
{
    return json_integer(HISTORY_FORMAT);
}

static bool decode_format(const json_t *value, void *, struct error *error)
{
    return json_integer_value(value) == HISTORY_FORMAT ||
           error_set(error, "expected %d", HISTORY_FORMAT);
}

static const struct field_codec format_codec = {encode_format, decode_format};

/* "format" is a constant, so its codec ignores the member. */
#define SCHEMA_STRUCT struct history
const struct schema history_schema = SCHEMA(
    CUSTOM_FIELD("format", entry_count, &format_codec),
    FIELD("node", node_name, .presence = FIELD_OPTIONAL),
    CUSTOM_FIELD("gpus", gpus, &gpu_id_list_codec, .presence = FIELD_OPTIONAL),
    OBJECT_FIELD("health", health, &health_record_schema, .presence = FIELD_OPTIONAL,
                 .skips_invalid = true),
    ARRAY_FIELD("series", series, series_count, &baseline_series_schema),
    ARRAY_FIELD("entries", entries, entry_count, &history_entry_schema));
#undef SCHEMA_STRUCT

/* A summary's baseline is an array without keys, because a leader may receive those of 30,000 GPUs.
 * Both functions list the members in the same order. */
static json_t *encode_summary_baseline(const void *member)
{
    const struct summary_baseline *item = member;
    const struct baseline *baseline = &item->baseline;
    return json_pack("[i I i f f I I I b]", (int)baseline->test, (json_int_t)baseline->bytes,
                     item->slurm_gpu_index, baseline->value, baseline->previous_value,
                     (json_int_t)baseline->last_met_time, (json_int_t)baseline->below_since_time,
                     (json_int_t)baseline->shared_change_time, baseline->is_regression_unconfirmed);
}

static bool decode_summary_baseline(const json_t *value, void *member, struct error *error)
{
    struct summary_baseline *item = member;
    struct baseline *baseline = &item->baseline;
    int test, is_unconfirmed;
    json_int_t bytes;
    json_error_t unpack_error;
    if (json_unpack_ex((json_t *)value, &unpack_error, JSON_STRICT, "[i I i F F F F F b]", &test,
                       &bytes, &item->slurm_gpu_index, &baseline->value, &baseline->previous_value,
                       &baseline->last_met_time, &baseline->below_since_time,
                       &baseline->shared_change_time, &is_unconfirmed) != 0)
        return error_set(error, "%s", unpack_error.text);
    if (test < 0 || test >= TEST_COUNT || bytes < 0)
        return error_set(error, "test %d or size %lld is out of range", test, bytes);
    baseline->test = (enum test)test;
    baseline->bytes = (uint64_t)bytes;
    baseline->is_regression_unconfirmed = is_unconfirmed;
    return true;
}

static const struct field_codec summary_baseline_codec = {encode_summary_baseline,
                                                          decode_summary_baseline};

#define SCHEMA_STRUCT struct baseline_set
static const struct schema baseline_set_schema = SCHEMA(
    FIELD("environment", environment_digest),
    FIELD("versions", versions),
    CUSTOM_ARRAY_FIELD("baselines", baselines, baseline_count, &summary_baseline_codec));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct baseline_summary
const struct schema baseline_summary_schema =
    SCHEMA(
    CUSTOM_FIELD("gpus", gpus, &gpu_id_list_codec),
    ARRAY_FIELD("sets", sets, set_count, &baseline_set_schema),
    OBJECT_FIELD("prior", prior, &prior_results_schema));
#undef SCHEMA_STRUCT
