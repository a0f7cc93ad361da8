/* The JSON form of a report. Its keys and values are a stable interface: see docs/reports.md. */
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "policy/report/report.h"

static constexpr struct json_style REPORT_FILE_STYLE = {.indent = 1, .precision = 6};

const char *const job_response_names[] = {"none",   "started", "requeued", "cancelled",
                                          "shrunk", "held",    nullptr};

static const char *const applied_action_names[] = {"none", "drained", "set aside",
                                                   "gets a follow-up", nullptr};

static bool lacks_end_time(const void *header)
{
    return ((const struct report_header *)header)->end_time == 0;
}

static bool lacks_nodelist(const void *header)
{
    return lacks_end_time(header) && !((const struct report_header *)header)->nodelist;
}

static bool lacks_environment_digest(const void *header)
{
    return !((const struct report_header *)header)->environment_digest;
}

#define SCHEMA_STRUCT struct report_header
const struct schema report_header_schema = SCHEMA(
    FIELD("job", job_id, .presence = FIELD_OPTIONAL, .is_empty = lacks_end_time),
    FIELD("restarts", restart_count, .presence = FIELD_OPTIONAL, .is_empty = lacks_environment_digest),
    FIELD("partition", partition, .presence = FIELD_OPTIONAL, .is_empty = lacks_environment_digest),
    FIELD("nodelist", nodelist, .presence = FIELD_OPTIONAL, .is_empty = lacks_nodelist),
    ENUM_FIELD("level", level, level_names, .presence = FIELD_OPTIONAL,
               .is_empty = lacks_end_time),
    FIELD("follow_up", is_retest_job, .presence = FIELD_OPTIONAL, .is_empty = lacks_environment_digest),
    FIELD("time", end_time, .presence = FIELD_OPTIONAL),
    FIELD("seconds", duration_seconds, .presence = FIELD_OPTIONAL, .is_empty = lacks_end_time),
    FIELD("settings", environment_digest, .presence = FIELD_OPTIONAL),
    FIELD("epilog", is_epilog, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct cause_text
const struct schema cause_text_schema =
    SCHEMA(
    FIELD("cause", id),
    FIELD("description", description),
    FIELD("advice", remediation));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct missed_threshold
const struct schema missed_threshold_schema = SCHEMA(
    TEST_FIELD("test", test),
    FIELD("bytes", bytes),
    FIELD("threshold", threshold),
    FIELD("value", best_value),
    FIELD("never_met", is_never_met));
#undef SCHEMA_STRUCT

static bool lacks_threshold_miss(const void *entry)
{
    return ((const struct flagged_entry *)entry)->threshold_miss.threshold == 0;
}

#define SCHEMA_STRUCT struct flagged_entry
const struct schema flagged_entry_schema =
    SCHEMA(
    FIELD("node", node_name),
    STAGE_FIELD("stage", stage, .presence = FIELD_OPTIONAL, .empty_value = STAGE_COUNT,
                .skips_invalid = true),
    FIELD("gpu", slurm_gpu_index, .presence = FIELD_OPTIONAL, .empty_value = NO_INDEX),
    FIELD("nic", nic_name, .presence = FIELD_OPTIONAL),
    OBJECT_FIELD(nullptr, cause, &cause_text_schema),
    FIELD("rule", rule_id, .presence = FIELD_OPTIONAL),
    FIELD("reason", reason),
    FIELD("evidence", evidence),
    FIELD("slow", is_only_slow),
    FIELD("witnesses", reference_peers),
    FIELD("failed_peers", failed_peers, .presence = FIELD_OPTIONAL),
    OBJECT_FIELD("threshold_miss", threshold_miss, &missed_threshold_schema,
                 .presence = FIELD_OPTIONAL, .is_empty = lacks_threshold_miss),
    ENUM_FIELD("action", action, applied_action_names, .presence = FIELD_OPTIONAL),
    FIELD("why_not", skip_reason, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct finding_entry
static const struct schema finding_schema =
    SCHEMA(
    OBJECT_FIELD(nullptr, cause, &cause_text_schema),
    ENUM_FIELD("owner", owner, owner_names),
    FIELD("nodes", node_names),
    FIELD("switches", switch_names, .presence = FIELD_OPTIONAL),
    FIELD("details", details, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

static json_t *encode_metric_name(const void *test)
{
    return json_string_nocheck(get_test(*(const enum test *)test)->metric->name);
}

static json_t *encode_metric_unit(const void *test)
{
    return json_string_nocheck(get_test(*(const enum test *)test)->metric->unit);
}

/* Decodes a field that is derived from the test, and so has no member of its own. */
static bool decode_derived_text(const json_t *value, void *, struct error *error)
{
    return json_is_string(value) || error_set(error, "expected a string");
}

static const struct field_codec metric_name_codec = {encode_metric_name, decode_derived_text};
static const struct field_codec metric_unit_codec = {encode_metric_unit, decode_derived_text};

static bool lacks_value(const void *result)
{
    return ((const struct test_result *)result)->outcome != OUTCOME_OK;
}

static bool lacks_rail_index(const void *result)
{
    return !is_per_gpu_scope(get_test_scope(((const struct test_result *)result)->test));
}

/* Readers use the rail index as an array index, and the first node name without a check. */
static bool validate_result(const void *object, struct error *error)
{
    const struct test_result *result = object;
    if (result->rail_index < 0 || result->rail_index >= MAX_GPUS_PER_NODE)
        return error_set(error, "rail %d is out of range", result->rail_index);
    return result->node_names.count > 0 || error_set(error, "expected at least one node");
}

/* Format 1 has the value under "busbw" and the GPU under "rail", whatever the test. */
#define SCHEMA_STRUCT struct test_result
static const struct schema result_schema = VALIDATED_SCHEMA(
    validate_result,
    TEST_FIELD("test", test),
    FIELD("nodes", node_names),
    FIELD("bytes", bytes),
    CUSTOM_FIELD("metric", test, &metric_name_codec, .presence = FIELD_OPTIONAL),
    CUSTOM_FIELD("unit", test, &metric_unit_codec, .presence = FIELD_OPTIONAL),
    FIELD("busbw", value, .presence = FIELD_NULLABLE, .is_empty = lacks_value),
    FIELD("floor", threshold, .presence = FIELD_NULLABLE),
    FIELD("round", round_number),
    FIELD("baseline", baseline, .presence = FIELD_OPTIONAL),
    FIELD("rail", rail_index, .presence = FIELD_OPTIONAL, .is_empty = lacks_rail_index),
    ENUM_FIELD("without", disabled_feature, feature_names, .presence = FIELD_OPTIONAL),
    ENUM_FIELD("outcome", outcome, outcome_names, .presence = FIELD_OPTIONAL),
    FIELD("detail", detail, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct gpu_entry
static const struct schema gpu_schema =
    SCHEMA(
    FIELD("index", slurm_index),
    FIELD("uuid", uuid, .presence = FIELD_NULLABLE),
    FIELD("nic", nic_name, .presence = FIELD_NULLABLE),
    FIELD("switch", switch_name, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct nic_entry
static const struct schema nic_entry_schema = SCHEMA(
    FIELD("name", name),
    FIELD("pci_address", pci_address, .presence = FIELD_OPTIONAL),
    FIELD("rate", rate_gbps, .presence = FIELD_OPTIONAL),
    FIELD("down", is_down, .presence = FIELD_OPTIONAL),
    FIELD("pcie_width", pcie_width, .presence = FIELD_OPTIONAL),
    FIELD("pcie_speed", pcie_speed_gtps, .presence = FIELD_OPTIONAL),
    FIELD("switch", switch_name, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

static json_t *encode_stage_mask(const void *member)
{
    unsigned mask = *(const unsigned *)member;
    json_t *names = mask ? json_array() : nullptr;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (mask & 1U << stage)
            json_array_append_new(names, json_string_nocheck(get_stage(stage)->name));
    return names;
}

/* Ignores a name that it does not know, as a later release may have more stages. */
static bool decode_stage_mask(const json_t *names, void *member, struct error *error)
{
    if (!json_is_array(names))
        return error_set(error, "expected an array of stage names");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return error_set(error, "expected a stage name at index %zu", i);
        for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
            if (strcmp(name, get_stage(stage)->name) == 0)
                *(unsigned *)member |= 1U << stage;
    }
    return true;
}

static const struct field_codec stage_mask_codec = {encode_stage_mask, decode_stage_mask};

#define SCHEMA_STRUCT struct inventory_entry
static const struct schema inventory_schema = SCHEMA(
    FIELD("name", name),
    FIELD("sound", is_healthy),
    FIELD("shared_change", has_shared_regression),
    FIELD("shared", is_shared),
    FIELD("contended", is_contended, .presence = FIELD_OPTIONAL),
    FIELD("start_failed", has_failed_start, .presence = FIELD_OPTIONAL),
    CUSTOM_FIELD("passed", passed_stages, &stage_mask_codec, .presence = FIELD_OPTIONAL),
    FIELD("kind", node_class),
    FIELD("gpu_model", gpu_model, .presence = FIELD_NULLABLE),
    FIELD("nccl", nccl_version, .presence = FIELD_NULLABLE),
    FIELD("driver", driver_version, .presence = FIELD_NULLABLE),
    FIELD("network", network, .presence = FIELD_NULLABLE),
    ARRAY_FIELD("gpus", gpus, gpu_count, &gpu_schema),
    ARRAY_FIELD("nics", nics, nic_count, &nic_entry_schema, .presence = FIELD_OPTIONAL),
    FIELD("nics_as_previous", has_previous_nics, .presence = FIELD_OPTIONAL),
    POINTER_FIELD("prior", prior, &prior_results_schema, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct timeline_entry
static const struct schema timeline_schema =
    SCHEMA(
    STAGE_FIELD("stage", stage),
    FIELD("seconds", duration_seconds),
    FIELD("setup_seconds", setup_seconds, .presence = FIELD_OPTIONAL),
    POINTER_FIELD("init_timings", init_timings, &init_timings_schema, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

static json_t *encode_format(const void *)
{
    return json_integer(REPORT_FORMAT);
}

static bool decode_format(const json_t *value, void *, struct error *error)
{
    double format = json_number_value(value);
    if (format == REPORT_FORMAT)
        return true;
    error_format(error, "expected %d%s", REPORT_FORMAT,
                 format > REPORT_FORMAT ? ", but the report is of a later format" : "");
    error->code = format > REPORT_FORMAT ? ENOTSUP : 0;
    return false;
}

static const struct field_codec format_codec = {encode_format, decode_format};

static bool lacks_inventory(const void *report)
{
    return ((const struct report *)report)->node_count == 0;
}

/* "format" is a constant, so its codec ignores the member. It is first, so that a later format is
 * reported as such and not as an invalid field. */
#define SCHEMA_STRUCT struct report
const struct schema report_schema = SCHEMA(
    CUSTOM_FIELD("format", verdict, &format_codec),
    ENUM_FIELD("verdict", verdict, verdict_names),
    ENUM_FIELD("blame", fault_domain, fault_domain_names, .presence = FIELD_NULLABLE),
    FIELD("rule", rule_id, .presence = FIELD_OPTIONAL),
    FIELD("summary", summary),
    FIELD("broke", has_hard_failure),
    FIELD("missed_user_floor", is_below_user_threshold),
    ARRAY_FIELD("culprits", faulty_nodes, faulty_node_count, &flagged_entry_schema),
    ARRAY_FIELD("suspects", suspects, suspect_count, &flagged_entry_schema),
    ARRAY_FIELD("findings", findings, finding_count, &finding_schema),
    ARRAY_FIELD("shared_misses", shared_misses, shared_miss_count, &missed_threshold_schema,
                .presence = FIELD_OPTIONAL),
    FIELD("rounds", round_count),
    ARRAY_FIELD("tests", results, result_count, &result_schema),
    ARRAY_FIELD("inventory", nodes, node_count, &inventory_schema),
    FIELD("tolerance", tolerance, .presence = FIELD_OPTIONAL, .is_empty = lacks_inventory),
    ARRAY_FIELD("timeline", timeline, timeline_count, &timeline_schema,
                .presence = FIELD_OPTIONAL),
    OBJECT_FIELD(nullptr, header, &report_header_schema),
    FIELD("job_refused", is_job_refused, .presence = FIELD_OPTIONAL),
    FIELD("earlier", earlier_summary, .presence = FIELD_OPTIONAL),
    ENUM_FIELD("response", response, job_response_names, .presence = FIELD_OPTIONAL),
    FIELD("notes", notes, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

bool report_parse_prefix(const char *text, struct report *report, struct error *error)
{
    json_error_t syntax_error;
    json_auto_t *value = json_loads(text, JSON_DISABLE_EOF_CHECK, &syntax_error);
    if (value)
        return schema_decode(&report_schema, value, report, error);
    *report = (struct report){};
    return error_set(error, "line %d: %s", syntax_error.line, syntax_error.text);
}

char *format_report_file(const struct report *report)
{
    AUTO_FREE char *text = schema_format(&report_schema, report, REPORT_FILE_STYLE);
    return xformat("%s\n", text);
}
