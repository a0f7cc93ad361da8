/* The stored form of a drain record. Tuples keep the node's Comment short. Each key is optional:
 *
 *     {"drains":[[TIME,GPU_INDEX,"UUID_SUFFIX"]],"returns":[TIME],"reason":"TEXT",
 *      "all_slow":[TIME,"DIGEST"],"misses":[{...}],"failure":{...},"quarantine":{...}} */
#include <jansson.h>
#include <stdio.h>

#include "common/json.h"
#include "policy/action/drain_record.h"

/* Returns false if `text` does not fit in the `size` bytes of `buffer`. */
static bool copy_to_buffer(char *buffer, size_t size, const char *text)
{
    return (size_t)snprintf(buffer, size, "%s", text) < size;
}

static json_t *encode_drain_event(const void *member)
{
    const struct drain_event *event = member;
    return json_pack("[Iio]", (json_int_t)event->time, event->gpu_index,
                     create_json_string(event->gpu_uuid_suffix));
}

static bool decode_drain_event(const json_t *value, void *member, struct error *error)
{
    struct drain_event *event = member;
    json_int_t time;
    const char *suffix;
    if (json_unpack((json_t *)value, "[Iis]", &time, &event->gpu_index, &suffix) != 0 ||
        !copy_to_buffer(event->gpu_uuid_suffix, sizeof event->gpu_uuid_suffix, suffix))
        return error_set(error, "expected [time, GPU index, UUID suffix]");
    event->time = time;
    return true;
}

static json_t *encode_threshold_miss(const void *member)
{
    const struct threshold_miss *miss = member;
    if (miss->time == 0)
        return nullptr;
    return json_pack("[Is]", (json_int_t)miss->time, miss->directives_digest.text);
}

static bool decode_threshold_miss(const json_t *value, void *member, struct error *error)
{
    struct threshold_miss *miss = member;
    json_int_t time;
    const char *digest;
    if (json_unpack((json_t *)value, "[Is]", &time, &digest) != 0 ||
        !copy_to_buffer(miss->directives_digest.text, sizeof miss->directives_digest.text, digest))
        return error_set(error, "expected [time, digest]");
    miss->time = time;
    return true;
}

static const struct field_codec drain_event_codec = {encode_drain_event, decode_drain_event};
static const struct field_codec threshold_miss_codec = {encode_threshold_miss,
                                                        decode_threshold_miss};

static const char *const failure_status_names[] = {"resolved", "unresolved", "slow_uplink",
                                                   nullptr};

#define SCHEMA_STRUCT struct failure_record
static const struct schema failure_record_schema = SCHEMA(
    FIELD("time", time),
    ENUM_FIELD("status", status, failure_status_names, .presence = FIELD_OPTIONAL),
    OBJECT_FIELD(nullptr, signature, &failure_signature_schema),
    FIELD("same_switch", has_same_switch_reference_peer, .presence = FIELD_OPTIONAL),
    FIELD("similar_peers", similar_peer_count, .presence = FIELD_OPTIONAL),
    FIELD("peers", tested_peers, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct quarantine_usage
static const struct schema quarantine_usage_schema =
    SCHEMA(FIELD("time", time), FIELD("seconds", seconds));
#undef SCHEMA_STRUCT

static bool lacks_quarantine(const void *record)
{
    return ((const struct drain_record *)record)->quarantine.time == 0;
}

static bool lacks_failure(const void *record)
{
    return ((const struct drain_record *)record)->failure.time == 0;
}

/* One damaged key must not disable the guards that depend on the others. */
#define LENIENT .presence = FIELD_OPTIONAL, .skips_invalid = true

#define SCHEMA_STRUCT struct drain_record
const struct schema drain_record_schema = SCHEMA(
    CUSTOM_ARRAY_FIELD("drains", drains, drain_count, &drain_event_codec, LENIENT),
    VALUE_ARRAY_FIELD("returns", resume_times, resume_count, LENIENT),
    FIELD("reason", saved_reason, LENIENT),
    CUSTOM_FIELD("all_slow", threshold_miss, &threshold_miss_codec, LENIENT),
    ARRAY_FIELD("misses", missed_thresholds, missed_threshold_count, &missed_threshold_schema, LENIENT),
    OBJECT_FIELD("failure", failure, &failure_record_schema, LENIENT, .is_empty = lacks_failure),
    OBJECT_FIELD("quarantine", quarantine, &quarantine_usage_schema, LENIENT, .is_empty = lacks_quarantine));
#undef SCHEMA_STRUCT
