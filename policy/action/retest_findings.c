/* Derives a suspect's failure record and threshold miss from a step of its retest. */
#include "policy/action/retest_findings.h"

#include "policy/action/peer_candidates.h"

bool record_retest_findings(struct drain_record *record, const struct report *report,
                            const struct cluster_snapshot *snapshot,
                            const struct retest_state *state, const struct retest_plan *plan)
{
    const struct flagged_entry *entry = report_find_suspect(report, state->suspect);
    time_t now = (time_t)snapshot->now;
    bool has_failure = record->failure.status != FAILURE_RESOLVED;
    if (plan->is_uplink_slow) {
        drain_record_set_failure(
            record, &(struct failure_record){now, FAILURE_SLOW_UPLINK, state->signature});
    } else if (plan->has_passed) {
        drain_record_resolve_failure(record, now);
        return has_failure;
    } else if (plan->fault_domain == FAULT_DOMAIN_SITE) {
        drain_record_resolve_failure(record, now);
        drain_record_set_threshold_miss(record, now, snapshot->request.directives_digest,
                                        report->shared_misses, report->shared_miss_count);
    } else if (state->basis == RETEST_FOR_FAILURE &&
               ((entry && is_failure_isolated(entry)) || has_reference_peer(state))) {
        drain_record_set_failure(
            record, &(struct failure_record){now, FAILURE_UNRESOLVED, state->signature,
                                             state->has_same_switch_reference_peer,
                                             state->tested_nodes, state->similar_peer_count});
    } else {
        return false;
    }
    return true;
}
