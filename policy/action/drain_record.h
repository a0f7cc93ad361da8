/* A node's recent drains, resumes and retests, and the rules that stop a node from flapping between
 * drained and in service. The record is stored in the node's Comment and in
 * StateDir/history/NODE.drains. Times are seconds since the epoch. A zeroed record is empty. */
#pragma once

#include <time.h>

#include "common/schema.h"
#include "common/string_util.h"
#include "policy/action/failure_signature.h"

/* The start of the Reason of each drain by nccl-check. */
#define DRAIN_REASON_PREFIX "nccl-check:"

/* The end of a UUID suffices to detect a replaced GPU, and keeps the Comment short. */
enum { GPU_UUID_SUFFIX_LENGTH = 8 };

/* One drain, with the identity of one of the node's GPUs at that time. */
struct drain_event {
    time_t time;
    int gpu_index; /* Slurm's index */
    char gpu_uuid_suffix[GPU_UUID_SUFFIX_LENGTH + 1];
};

/* A retest in which the node's peers missed the threshold too, so the threshold is too high. */
struct threshold_miss {
    time_t time; /* 0 if there was none */
    struct short_string directives_digest;
};

enum failure_status {
    FAILURE_RESOLVED,    /* the node has passed a retest job, or was drained */
    FAILURE_UNRESOLVED,  /* it is still a suspect */
    FAILURE_SLOW_UPLINK, /* it passes with some peers only */
};

/* The node's latest failure as a suspect. Other nodes' retests read it to find peers that may be
 * behind the same uplink. */
struct failure_record {
    time_t time; /* 0 if there was none */
    enum failure_status status;
    struct failure_signature signature;
    bool has_same_switch_reference_peer;
    struct strings tested_peers; /* the latest few that it has not passed with */
    int similar_peer_count;      /* as in struct retest_state */
};

/* How long the node has been quarantined lately. A quarantine counts in full from its start. */
struct quarantine_usage {
    time_t time; /* of the latest change; 0 if there was none */
    int seconds;
};

struct drain_record {
    struct drain_event *drains; /* the latest few, oldest first */
    int drain_count;
    time_t *resume_times; /* of the latest few resumes by `recheck`, oldest first */
    int resume_count;
    char *saved_reason; /* of the drain that `recheck` has cleared for a test; may be null */
    struct threshold_miss threshold_miss;
    struct missed_threshold *missed_thresholds; /* of `threshold_miss` */
    int missed_threshold_count;
    struct failure_record failure;
    struct quarantine_usage quarantine;
};

extern const struct schema drain_record_schema;

/* Replaces the failure in `record` with a copy of `failure`, which must not be the record's own.
 * Keeps only the last few of its tested peers. */
void drain_record_set_failure(struct drain_record *record, const struct failure_record *failure);

/* Marks the failure in `record`, if it has one, as resolved at `now`. */
void drain_record_resolve_failure(struct drain_record *record, time_t now);

/* Appends a drain at `now` to `record`, drops the oldest if the list is full, resolves its
 * failure, and resets its quarantine usage. `gpu_index` and
 * `gpu_uuid`, which may be null, identify one of the node's GPUs. */
void drain_record_add_drain(struct drain_record *record, time_t now, int gpu_index,
                            const char *gpu_uuid);

/* Appends a resume at `now` to `record`, drops the oldest if the list is full, and clears
 * `saved_reason`. */
void drain_record_add_resume(struct drain_record *record, time_t now);

/* Records that the node and its peers all missed the `miss_count` thresholds of `misses` at `now`,
 * under the directives whose digest is `directives_digest`. */
void drain_record_set_threshold_miss(struct drain_record *record, time_t now,
                                     const char *directives_digest,
                                     const struct missed_threshold *misses, int miss_count);

/* Adds `seconds`, which is negative for a quarantine that ends early, to the usage at `now`. */
void drain_record_add_quarantine(struct drain_record *record, time_t now, int seconds);

/* Returns for how long the node has been quarantined since its last day without a quarantine
 * before `now`. */
int get_recent_quarantine_seconds(const struct drain_record *record, time_t now);

/* Returns true if a cloud has replaced the node's hardware three times in the day before `now`,
 * counting the present GPU, which is given as for drain_record_add_drain(). The fault is then not
 * in the hardware, and another drain would only cause another replacement. */
bool has_fault_survived_replacements(const struct drain_record *record, time_t now, int gpu_index,
                                     const char *gpu_uuid);

/* Returns true if the node has been resumed twice in the week before `now`. */
bool is_node_flapping(const struct drain_record *record, time_t now);

/* Returns true if `record` has a threshold miss that explains `miss`: in the six hours before
 * `now`, under the directives whose digest is `directives_digest`, in the same test and size, and
 * with a value that is not much higher. */
bool has_recent_threshold_miss(const struct drain_record *record, time_t now,
                               const char *directives_digest, const struct missed_threshold *miss);

/* Returns true if the node has had a failure like `signature` in the three days before `now`, and
 * has not been cleared. */
bool has_similar_failure(const struct drain_record *record, time_t now,
                         const struct failure_signature *signature);

/* Returns true if a retest in the six hours before `now` has found that an uplink causes a failure
 * like `signature` on the node. */
bool is_behind_slow_uplink(const struct drain_record *record, time_t now,
                           const struct failure_signature *signature);

/* Merges `other`, a second copy of the same node's record, into `record`. For each of its parts,
 * the copy with the later time wins, and `record` wins a tie. */
void drain_record_merge(struct drain_record *record, const struct drain_record *other);

/* Returns a deep copy of `record`. The caller frees it. */
struct drain_record drain_record_copy(const struct drain_record *record);

/* Frees all that `record` owns, and leaves it empty. */
void drain_record_free(struct drain_record *record);
