/* Updates and queries of a node's drain record. */
#include "policy/action/drain_record.h"

#include "common/clock.h"
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    /* Each count is also the number of entries that the record keeps. */
    MAX_REPLACEMENT_COUNT = 3,
    REPLACEMENT_WINDOW_SECONDS = 24 * SECONDS_PER_HOUR,
    MAX_RESUME_COUNT = 2,
    FLAPPING_WINDOW_SECONDS = 7 * 24 * SECONDS_PER_HOUR,
    /* How long a retest's finding explains slowness, and how long a failure guides other retests.
     */
    EXPLANATION_LIFETIME_SECONDS = 6 * SECONDS_PER_HOUR,
    FAILURE_LIFETIME_SECONDS = 3 * 24 * SECONDS_PER_HOUR,
    MAX_TESTED_PEER_COUNT = 24, /* keeps the Comment short */
    QUARANTINE_USAGE_LIFETIME_SECONDS = 24 * SECONDS_PER_HOUR,
};

/* A threshold miss explains no value that is below this fraction of the one that it was made with.
 */
static constexpr double MIN_EXPLAINED_VALUE_RATIO = 0.85;

/* Removes items from the start of `items` until `*count` is at most `max_count`. */
static void drop_oldest_items(void *items, size_t item_size, int *count, int max_count)
{
    if (*count <= max_count)
        return;
    memmove(items, (char *)items + (size_t)(*count - max_count) * item_size,
            (size_t)max_count * item_size);
    *count = max_count;
}

static struct drain_event create_drain_event(time_t now, int gpu_index, const char *gpu_uuid)
{
    struct drain_event event = {.time = now, .gpu_index = gpu_index};
    size_t length = strlen(or_empty(gpu_uuid));
    size_t offset = length > GPU_UUID_SUFFIX_LENGTH ? length - GPU_UUID_SUFFIX_LENGTH : 0;
    memcpy(event.gpu_uuid_suffix, or_empty(gpu_uuid) + offset, length - offset);
    return event;
}

void drain_record_set_failure(struct drain_record *record, const struct failure_record *failure)
{
    const struct strings *tested_peers = &failure->tested_peers;
    strings_free(&record->failure.tested_peers);
    record->failure = *failure;
    record->failure.tested_peers = (struct strings){};
    for (int i = MAX(tested_peers->count - MAX_TESTED_PEER_COUNT, 0); i < tested_peers->count; i++)
        strings_add(&record->failure.tested_peers, xstrdup(tested_peers->items[i]));
}

void drain_record_resolve_failure(struct drain_record *record, time_t now)
{
    /* The time lets it replace an older copy in drain_record_merge(). */
    if (record->failure.status != FAILURE_RESOLVED)
        drain_record_set_failure(record,
                                 &(struct failure_record){now, FAILURE_RESOLVED, {STAGE_RAIL}});
}

void drain_record_add_drain(struct drain_record *record, time_t now, int gpu_index,
                            const char *gpu_uuid)
{
    *PUSH(record->drains, record->drain_count) = create_drain_event(now, gpu_index, gpu_uuid);
    drop_oldest_items(record->drains, sizeof *record->drains, &record->drain_count,
                      MAX_REPLACEMENT_COUNT);
    drain_record_resolve_failure(record, now);
    if (record->quarantine.seconds > 0)
        record->quarantine = (struct quarantine_usage){now, 0};
}

int get_recent_quarantine_seconds(const struct drain_record *record, time_t now)
{
    const struct quarantine_usage *usage = &record->quarantine;
    return usage->time > now - QUARANTINE_USAGE_LIFETIME_SECONDS
               ? MIN(MAX(usage->seconds, 0), QUARANTINE_USAGE_LIFETIME_SECONDS)
               : 0;
}

void drain_record_add_quarantine(struct drain_record *record, time_t now, int seconds)
{
    record->quarantine = (struct quarantine_usage){
        now, MAX(get_recent_quarantine_seconds(record, now) + seconds, 0)};
}

void drain_record_add_resume(struct drain_record *record, time_t now)
{
    *PUSH(record->resume_times, record->resume_count) = now;
    drop_oldest_items(record->resume_times, sizeof *record->resume_times, &record->resume_count,
                      MAX_RESUME_COUNT);
    free(STEAL(record->saved_reason));
}

void drain_record_set_threshold_miss(struct drain_record *record, time_t now,
                                     const char *directives_digest,
                                     const struct missed_threshold *misses, int miss_count)
{
    record->missed_threshold_count = 0;
    for (int i = 0; i < miss_count; i++)
        *PUSH(record->missed_thresholds, record->missed_threshold_count) = misses[i];
    struct threshold_miss *miss = &record->threshold_miss;
    miss->time = now;
    snprintf(miss->directives_digest.text, sizeof miss->directives_digest.text, "%s",
             directives_digest);
}

static bool is_gpu_replaced(const struct drain_event *earlier, const struct drain_event *later)
{
    return earlier->gpu_index == later->gpu_index &&
           strcmp(earlier->gpu_uuid_suffix, later->gpu_uuid_suffix) != 0;
}

bool has_fault_survived_replacements(const struct drain_record *record, time_t now, int gpu_index,
                                     const char *gpu_uuid)
{
    struct drain_event current = create_drain_event(now, gpu_index, gpu_uuid);
    int replacement_count = 0;
    for (int i = 0; i < record->drain_count; i++) {
        const struct drain_event *drain = &record->drains[i];
        const struct drain_event *next = i + 1 < record->drain_count ? drain + 1 : &current;
        replacement_count +=
            drain->time > now - REPLACEMENT_WINDOW_SECONDS && is_gpu_replaced(drain, next);
    }
    return replacement_count >= MAX_REPLACEMENT_COUNT;
}

bool is_node_flapping(const struct drain_record *record, time_t now)
{
    int recent_count = 0;
    for (int i = 0; i < record->resume_count; i++)
        recent_count += record->resume_times[i] > now - FLAPPING_WINDOW_SECONDS;
    return recent_count >= MAX_RESUME_COUNT;
}

bool has_recent_threshold_miss(const struct drain_record *record, time_t now,
                               const char *directives_digest, const struct missed_threshold *miss)
{
    if (record->threshold_miss.time <= now - EXPLANATION_LIFETIME_SECONDS ||
        strcmp(record->threshold_miss.directives_digest.text, directives_digest) != 0)
        return false;
    for (int i = 0; i < record->missed_threshold_count; i++) {
        const struct missed_threshold *shared = &record->missed_thresholds[i];
        if (shared->test == miss->test && shared->bytes == miss->bytes &&
            miss->best_value >= MIN_EXPLAINED_VALUE_RATIO * shared->best_value)
            return true;
    }
    return false;
}

bool has_similar_failure(const struct drain_record *record, time_t now,
                         const struct failure_signature *signature)
{
    const struct failure_record *failure = &record->failure;
    return failure->status != FAILURE_RESOLVED && failure->time > now - FAILURE_LIFETIME_SECONDS &&
           are_failures_similar(&failure->signature, signature);
}

bool is_behind_slow_uplink(const struct drain_record *record, time_t now,
                           const struct failure_signature *signature)
{
    return has_similar_failure(record, now, signature) &&
           record->failure.status == FAILURE_SLOW_UPLINK &&
           record->failure.time > now - EXPLANATION_LIFETIME_SECONDS;
}

static time_t get_latest_drain_time(const struct drain_record *record)
{
    time_t latest = 0;
    for (int i = 0; i < record->drain_count; i++)
        latest = record->drains[i].time > latest ? record->drains[i].time : latest;
    return latest;
}

static time_t get_latest_resume_time(const struct drain_record *record)
{
    time_t latest = 0;
    for (int i = 0; i < record->resume_count; i++)
        latest = record->resume_times[i] > latest ? record->resume_times[i] : latest;
    return latest;
}

void drain_record_merge(struct drain_record *record, const struct drain_record *other)
{
    if (get_latest_drain_time(other) > get_latest_drain_time(record)) {
        record->drain_count = 0;
        for (int i = 0; i < other->drain_count; i++)
            *PUSH(record->drains, record->drain_count) = other->drains[i];
    }
    if (get_latest_resume_time(other) > get_latest_resume_time(record)) {
        record->resume_count = 0;
        for (int i = 0; i < other->resume_count; i++)
            *PUSH(record->resume_times, record->resume_count) = other->resume_times[i];
    }
    if (other->threshold_miss.time > record->threshold_miss.time)
        drain_record_set_threshold_miss(record, other->threshold_miss.time,
                                        other->threshold_miss.directives_digest.text,
                                        other->missed_thresholds, other->missed_threshold_count);
    if (other->failure.time > record->failure.time)
        drain_record_set_failure(record, &other->failure);
    if (other->quarantine.time > record->quarantine.time)
        record->quarantine = other->quarantine;
    if (!record->saved_reason && other->saved_reason)
        record->saved_reason = xstrdup(other->saved_reason);
}

struct drain_record drain_record_copy(const struct drain_record *record)
{
    struct drain_record copy;
    schema_copy(&drain_record_schema, record, &copy);
    return copy;
}

void drain_record_free(struct drain_record *record)
{
    schema_free(&drain_record_schema, record);
}
