/* The conditions under which a suspect is drained. docs/retests.md gives the reasons. */
#include "policy/action/retest_evidence.h"

#include <sys/param.h>

enum {
    /* No suspect of a test of pairs is drained with fewer, however small the partition is. */
    MIN_RETEST_REFERENCE_PEER_COUNT = 2,
    /* They suffice for a recurrent failure: if no uplink can explain it, and if one can. */
    MIN_RECURRENT_REFERENCE_PEER_COUNT = 3,
    MIN_RECURRENT_REMOTE_REFERENCE_PEER_COUNT = 4,
    /* Where peers also fail with each other, few become reference peers. Then this many jobs with
     * this many different peers replace REQUIRED_REFERENCE_PEER_COUNT. */
    MIN_FALLBACK_JOB_COUNT = REQUIRED_REFERENCE_PEER_COUNT,
    MIN_FALLBACK_PEER_COUNT = 2 * REQUIRED_REFERENCE_PEER_COUNT,
    REQUIRED_SIMILAR_FAILURE_PEER_COUNT = 2,
    MAX_HINT_WAIT_SECONDS = 12 * 3600,
    /* A random third of a partition misses all 15 other nodes of a switch in 0.2% of cases. */
    COVERAGE_DIVISOR = 3,
    /* How many Timeouts a node must be slow for, if congestion of its uplink can explain that. */
    CONGESTION_TIMEOUT_MULTIPLE = 4,
};

bool may_be_uplink_fault(const struct retest_state *state)
{
    return can_stage_cross_uplinks(state->signature.stage) &&
           !state->has_same_switch_reference_peer;
}

bool can_peer_close_gap(const struct retest_state *state, const struct peer_candidate *candidate,
                        enum evidence_gap gap)
{
    if (gap == GAP_SAME_SWITCH_PEER)
        return candidate->shared_switch_count > 0;
    if (gap >= GAP_DURATION || strings_contain(&state->tested_nodes, candidate->name))
        return false;
    if (gap == GAP_SIMILAR_FAILURE_PEER)
        return candidate->has_similar_failure && !candidate->is_dispensable;
    return !candidate->is_suspect && (gap != GAP_ADJACENT_PEER || candidate->is_adjacent);
}

static int count_peers_for_gap(const struct retest_state *state,
                               const struct peer_candidate_list *candidates, enum evidence_gap gap)
{
    int count = 0;
    for (int i = 0; i < candidates->count; i++)
        count += can_peer_close_gap(state, &candidates->items[i], gap);
    return count;
}

bool is_failure_recurrent(const struct retest_state *state)
{
    return state->basis == RETEST_FOR_FAILURE &&
           state->failed_check_count >= RECURRENT_FAILURE_CHECK_COUNT;
}

/* Adjacent names are only a hint, for which a recurrent failure waits only if it is slowness. */
static bool is_drain_overdue(const struct retest_state *state, double now)
{
    return is_failure_recurrent(state) &&
           (state->signature.is_hard_failure ||
            now >= get_first_failure_time(state) + MAX_HINT_WAIT_SECONDS);
}

static bool has_enough_reference_peers(const struct retest_state *state, int untested_count)
{
    CLEANUP(strings_free) struct strings all_peers = list_all_reference_peers(state);
    int count = is_failure_recurrent(state) ? all_peers.count : state->reference_peers.count;
    bool is_fallback_due = state->job_count >= MIN_FALLBACK_JOB_COUNT &&
                           state->tested_nodes.count > MIN_FALLBACK_PEER_COUNT;
    if (untested_count == 0 || is_fallback_due)
        return count >= MIN_RETEST_REFERENCE_PEER_COUNT;
    if (!is_failure_recurrent(state))
        return count >= REQUIRED_REFERENCE_PEER_COUNT;
    return count >= (may_be_uplink_fault(state) ? MIN_RECURRENT_REMOTE_REFERENCE_PEER_COUNT
                                                : MIN_RECURRENT_REFERENCE_PEER_COUNT);
}

/* Slowness shows only by comparison, and a failure that other nodes have too may be the site's. */
static bool is_single_node_failure_confirmed(const struct retest_state *state,
                                             const struct peer_candidate_list *candidates)
{
    for (int i = 0; i < candidates->count; i++)
        if (candidates->items[i].has_similar_failure)
            return false;
    return get_stage(state->signature.stage)->link == LINK_NONE && is_failure_recurrent(state) &&
           state->signature.is_hard_failure;
}

static bool lacks_coverage(const struct retest_state *state,
                           const struct peer_candidate_list *candidates)
{
    int untested_count = count_peers_for_gap(state, candidates, GAP_COVERAGE);
    int tested_count = state->tested_nodes.count - 1;
    return !state->signature.is_hard_failure && may_be_uplink_fault(state) && untested_count > 0 &&
           tested_count < MAX(MIN_COVERED_PEER_COUNT, candidates->count / COVERAGE_DIVISOR);
}

double get_earliest_drain_time(const struct retest_state *state,
                               const struct peer_candidate_list *candidates, double timeout_seconds)
{
    bool may_be_congestion = is_failure_recurrent(state) && lacks_coverage(state, candidates);
    return get_first_failure_time(state) +
           (may_be_congestion ? CONGESTION_TIMEOUT_MULTIPLE : 1) * timeout_seconds;
}

/* Nodes behind one slow uplink pass with each other. If the suspect has failed with several nodes
 * that are like it, they have faults of their own, and so has it. */
static bool lacks_similar_failure_peer(const struct retest_state *state,
                                       const struct peer_candidate_list *candidates)
{
    bool lacks_tests = candidates->tested_similar_count < REQUIRED_SIMILAR_FAILURE_PEER_COUNT;
    for (int i = 0; i < candidates->count; i++)
        if (can_peer_close_gap(state, &candidates->items[i], GAP_SIMILAR_FAILURE_PEER) &&
            (lacks_tests || candidates->items[i].is_behind_slow_uplink))
            return true;
    return false;
}

/* Returns GAP_NONE if the suspect has been tested with each node that is likely on its switch. */
static enum evidence_gap find_uplink_gap(const struct retest_state *state,
                                         const struct peer_candidate_list *candidates, double now)
{
    if (candidates->switch_knowledge == SWITCH_PEERS_KNOWN ||
        count_peers_for_gap(state, candidates, GAP_SAME_SWITCH_PEER) > 0)
        return GAP_SAME_SWITCH_PEER;
    if (lacks_similar_failure_peer(state, candidates))
        return GAP_SIMILAR_FAILURE_PEER;
    if (!is_drain_overdue(state, now) &&
        count_peers_for_gap(state, candidates, GAP_ADJACENT_PEER) > 0)
        return GAP_ADJACENT_PEER;
    /* The report of each job tells whether it has found a peer on the switch. */
    return candidates->switch_knowledge == SWITCH_PEERS_UNKNOWN ? GAP_COVERAGE : GAP_NONE;
}

enum evidence_gap find_evidence_gap(const struct retest_state *state,
                                    const struct peer_candidate_list *candidates, double now,
                                    double timeout_seconds)
{
    enum evidence_gap uplink_gap =
        may_be_uplink_fault(state) ? find_uplink_gap(state, candidates, now) : GAP_NONE;
    if (uplink_gap != GAP_NONE)
        return uplink_gap;
    int untested_count = count_peers_for_gap(state, candidates, GAP_REFERENCE_PEERS);
    if (!has_enough_reference_peers(state, untested_count) &&
        !is_single_node_failure_confirmed(state, candidates))
        return GAP_REFERENCE_PEERS;
    if (!is_failure_recurrent(state) && lacks_coverage(state, candidates))
        return GAP_COVERAGE;
    return now < get_earliest_drain_time(state, candidates, timeout_seconds) ? GAP_DURATION
                                                                             : GAP_NONE;
}
