/* The JSON form of the report of `nccl-check judge`. Its keys and values are a stable interface. */
#include <jansson.h>

#include "policy/nccl_tests/perf_report.h"

#define SCHEMA_STRUCT struct log_excerpt
static const struct schema excerpt_schema = SCHEMA(
    FIELD("line", line_number),
    FIELD("text", text));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct perf_finding
static const struct schema finding_schema = SCHEMA(
    OBJECT_FIELD(nullptr, cause, &cause_text_schema),
    FIELD("run", run_number, .presence = FIELD_NULLABLE),
    POINTER_FIELD("evidence", evidence, &excerpt_schema, .presence = FIELD_NULLABLE));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct largest_result
static const struct schema largest_schema = SCHEMA(
    FIELD("bytes", bytes),
    FIELD("busbw", busbw));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct applied_threshold
static const struct schema applied_threshold_schema = SCHEMA(
    TEST_FIELD("test", test),
    FIELD("bytes", bytes),
    FIELD("busbw", busbw),
    FIELD("floor", min_busbw),
    FIELD("met", is_met));
#undef SCHEMA_STRUCT

static json_t *encode_busbw(const void *member)
{
    const struct perf_result *result = member;
    return result->is_measured ? json_real(result->busbw) : nullptr;
}

static bool decode_busbw(const json_t *value, void *member, struct error *error)
{
    *(struct perf_result *)member =
        (struct perf_result){.is_measured = true, .busbw = json_number_value(value)};
    return json_is_number(value) || error_set(error, "expected a number");
}

/* `member` is the results of both placements. */
static json_t *encode_wrong_values(const void *member)
{
    const struct perf_result *results = member;
    return json_boolean(results[OUT_OF_PLACE].has_wrong_values ||
                        results[IN_PLACE].has_wrong_values);
}

static bool decode_wrong_values(const json_t *value, void *member, struct error *error)
{
    struct perf_result *results = member;
    results[OUT_OF_PLACE].has_wrong_values = json_is_true(value);
    return json_is_boolean(value) || error_set(error, "expected true or false");
}

static const struct field_codec busbw_codec = {encode_busbw, decode_busbw};
static const struct field_codec wrong_values_codec = {encode_wrong_values, decode_wrong_values};

#define SCHEMA_STRUCT struct perf_row
static const struct schema row_schema =
    SCHEMA(
    FIELD("bytes", bytes),
    CUSTOM_FIELD("busbw", results[OUT_OF_PLACE], &busbw_codec, .presence = FIELD_NULLABLE),
    CUSTOM_FIELD("busbw_in_place", results[IN_PLACE], &busbw_codec, .presence = FIELD_NULLABLE),
    CUSTOM_FIELD("wrong", results, &wrong_values_codec));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct perf_run_report
static const struct schema run_schema = SCHEMA(
    FIELD("line", first_line_number),
    ENUM_FIELD("verdict", verdict, verdict_names),
    ENUM_FIELD("collective", named_collective, collective_names),
    ENUM_FIELD("judged_as", evaluated_collective, collective_names),
    FIELD("ranks", rank_count, .presence = FIELD_NULLABLE),
    FIELD("nodes", node_count, .presence = FIELD_NULLABLE),
    FIELD("gpu_model", gpu_model, .presence = FIELD_NULLABLE),
    FIELD("network", network, .presence = FIELD_NULLABLE),
    ENUM_FIELD("outcome", outcome, outcome_names),
    POINTER_FIELD("stop", termination, &excerpt_schema, .presence = FIELD_NULLABLE),
    POINTER_FIELD("largest", largest, &largest_schema, .presence = FIELD_NULLABLE),
    ARRAY_FIELD("tests", applied_thresholds, applied_threshold_count, &applied_threshold_schema),
    FIELD("broken_rows", malformed_row_count),
    FIELD("notes", notes),
    ARRAY_FIELD("rows", rows, row_count, &row_schema));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct perf_report
const struct schema perf_report_schema =
    SCHEMA(
    ENUM_FIELD("verdict", verdict, verdict_names),
    FIELD("floors_applied", applied_threshold_count),
    ARRAY_FIELD("findings", findings.items, findings.count, &finding_schema),
    ARRAY_FIELD("runs", runs, run_count, &run_schema),
    FIELD("floors", threshold_source));
#undef SCHEMA_STRUCT
