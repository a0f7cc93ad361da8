/* Corrects a report with what the check could not know, before any node is acted on:
 *
 * - Suspects are cleared if a recent retest has found the cause of their slowness elsewhere: in a
 *   threshold that is too high, or in an uplink.
 * - Slowness beside another job is marked as contention.
 * - A faulty node becomes a suspect if something else may have caused its failure. A retest job
 *   then decides, as it has whole nodes to itself. */
#pragma once

#include "policy/action/procedure_context.h"

enum review_step {
    REVIEW_LOAD_DRAIN_RECORDS,
    REVIEW_APPLY_DRAIN_RECORDS,
    REVIEW_APPLY_BEST_VALUE,
    REVIEW_LOAD_OTHER_JOBS,
    REVIEW_WEAKEN_EVIDENCE,
    REVIEW_DONE,
};

/* A zeroed struct is a review that has not started. */
struct evidence_review {
    enum review_step step;
    /* The suspects have missed a threshold that the partition may not meet either. They get retest
     * jobs to find out, and are then removed by add_threshold_clearance(). */
    bool is_threshold_in_doubt;
};

/* Runs the next step of `review` in `context`, whose snapshot must have the nodes. Returns true
 * once the review has finished. */
bool advance_evidence_review(const struct procedure_context *context,
                             struct evidence_review *review);

/* Returns the basis of a retest of `suspect`, an entry of `report`, after `review`. */
enum retest_basis get_retest_basis(const struct report *report,
                                   const struct evidence_review *review,
                                   const struct flagged_entry *suspect);

/* Returns true if the failure of `suspect`, an entry of `report`, is its own or its uplink's, so
 * that its recurrence can drain it. */
bool is_failure_conclusive(const struct report *report, const struct flagged_entry *suspect);

/* Appends to the actions of `context` the removal of all suspects from the report, as their
 * threshold is in doubt. */
void add_threshold_clearance(const struct procedure_context *context);
