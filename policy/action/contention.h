/* Whether another job's traffic can explain the slowness in a report. */
#pragma once

#include "policy/action/snapshot.h"

/* Returns true if the node of `entry`, an entry of `report`, is only slow, and if it or the peers
 * that it was slow with were shared with another job. `snapshot` must have the other jobs. */
bool may_be_slowed_by_other_job(const struct report *report,
                                const struct cluster_snapshot *snapshot,
                                const struct flagged_entry *entry);

/* Returns true if `entry` is only slow, and its node is marked as contended in `report`. After the
 * evidence review, that is so wherever may_be_slowed_by_other_job() was true. */
bool is_slowed_by_contention(const struct report *report, const struct flagged_entry *entry);

/* Returns true if `report` has failed, and contention can explain all of that. */
bool is_failure_due_to_contention(const struct report *report);
