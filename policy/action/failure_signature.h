/* What two failures must have in common to have one cause, such as an uplink. */
#pragma once

#include "policy/report/report.h"

/* A value type that owns no memory. */
struct failure_signature {
    enum stage stage;
    bool is_hard_failure;
    int slurm_gpu_index; /* of a hard failure, or NO_INDEX; 0 for slowness */
    double value;        /* of slowness below a threshold, in the unit of the test; otherwise 0 */
};

/* Its fields are optional, and an empty object is slowness in STAGE_RAIL. */
extern const struct schema failure_signature_schema;

/* Returns the signature of the failure of `entry`. */
struct failure_signature get_failure_signature(const struct flagged_entry *entry);

/* Returns true if `first` and `second` may have one cause. */
bool are_failures_similar(const struct failure_signature *first,
                          const struct failure_signature *second);
