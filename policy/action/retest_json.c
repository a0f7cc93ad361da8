/* The form in which each retest job passes its state to the next, in an environment variable. */
#include <jansson.h>

#include "policy/action/retest_state.h"

static json_t *encode_whole_seconds(const void *member)
{
    return json_integer((json_int_t)(*(const double *)member));
}

static bool decode_seconds(const json_t *value, void *member, struct error *error)
{
    *(double *)member = json_number_value(value);
    return json_is_number(value) || error_set(error, "expected a number");
}

static const struct field_codec whole_seconds_codec = {encode_whole_seconds, decode_seconds};

static bool validate_retest_state(const void *object, struct error *error)
{
    const struct retest_state *state = object;
    return (state->job_count >= 0 && state->uniform_failure_count >= 0) ||
           error_set(error, "jobs and jobs_alike must not be negative");
}

static const char *const basis_names[] = {"failure", "weak_evidence", "threshold", nullptr};

/* The optional keys are missing in a job that an older release has submitted. */
#define OPTIONAL .presence = FIELD_OPTIONAL

#define SCHEMA_STRUCT struct retest_state
const struct schema retest_state_schema = VALIDATED_SCHEMA(
    validate_retest_state,
    FIELD("suspect", suspect),
    CUSTOM_FIELD("since", start_time, &whole_seconds_codec),
    FIELD("jobs", job_count),
    FIELD("jobs_alike", uniform_failure_count),
    FIELD("has_kept_up", has_matched_peers),
    FIELD("tried", tested_nodes),
    FIELD("witnesses", reference_peers),
    OBJECT_FIELD(nullptr, signature, &failure_signature_schema),
    ENUM_FIELD("basis", basis, basis_names, OPTIONAL),
    FIELD("has_flagged_peer", has_flagged_peer, OPTIONAL),
    FIELD("has_same_switch_reference_peer", has_same_switch_reference_peer, OPTIONAL),
    FIELD("similar_peers", similar_peer_count, OPTIONAL),
    FIELD("failed_checks", failed_check_count, OPTIONAL),
    FIELD("flagged_checks", flagged_check_count, OPTIONAL),
    FIELD("first_failure_time", first_failure_time, OPTIONAL),
    FIELD("quarantine_end_time", quarantine_end_time, OPTIONAL),
    FIELD("earlier_reference_peers", earlier_reference_peers, OPTIONAL));
#undef SCHEMA_STRUCT
