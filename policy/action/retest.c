/* Chooses the peers, time and priority of each retest job, and decides when the retest is over. */
#include "policy/action/retest.h"

#include <string.h>
#include <sys/param.h>

/* One job in which all nodes fail alike may have met congestion, or a second faulty node. */
enum { MIN_UNIFORM_FAILURE_COUNT = 2 };

/* A job whose time limit is further away is unlikely to end during a quarantine. */
enum { MAX_EARLY_END_SECONDS = 3600 };

/* The delay after a job that has decided nothing, as a fraction of Timeout. One burst of congestion
 * is then unlikely to affect the next job too. */
static constexpr double REPEAT_DELAY_FRACTION = 0.5;

static constexpr double MAX_SATURATED_IDLE_FRACTION = 0.05;

/* The first job after a node's first failure should release a healthy node soon. */
static bool prefers_idle_peers(const struct retest_state *state)
{
    return state->job_count == 0 && state->failed_check_count <= 1;
}

struct peer_rank {
    double keys[10]; /* lower is better, and the first that differs decides */
};

/* Among tested nodes, reference peers come first, in the order in which they passed together. The
 * others take turns, as some may fail with each other. */
static int get_repeat_order(const struct retest_state *state,
                            const struct peer_candidate *candidate)
{
    if (!strings_contain(&state->tested_nodes, candidate->name))
        return 0;
    int index = strings_find(&state->reference_peers, candidate->name);
    return index >= 0 ? index - state->reference_peers.count
                      : candidate->distance <= state->job_count;
}

/* One peer is chosen for what the evidence lacks, which may be the suspect's switch. The other is
 * best on another switch, so that the same job tests the uplink. */
static struct peer_rank rank_candidate(const struct retest_state *state,
                                       const struct peer_candidate *candidate)
{
    bool is_late = candidate->wait_seconds > PROMPT_WAIT_SECONDS;
    /* The nodes of an NVLink clique are one block, which Slurm presents as a switch. */
    bool is_on_preferred_switch = (candidate->shared_switch_count > 0) ==
                                  (get_stage(state->signature.stage)->link == LINK_NVLINK);
    return (struct peer_rank){{
        candidate->is_quarantined_elsewhere,
        is_late ? candidate->wait_seconds : 0,
        candidate->is_suspect || candidate->has_similar_failure,
        prefers_idle_peers(state) && candidate->wait_seconds > 0,
        strings_contain(&state->tested_nodes, candidate->name),
        !is_on_preferred_switch,
        candidate->wait_seconds,
        -candidate->shared_switch_count,
        get_repeat_order(state, candidate),
        candidate->distance,
    }};
}

static int compare_candidates(const void *left_item, const void *right_item, void *state)
{
    const struct peer_candidate *left = left_item, *right = right_item;
    struct peer_rank left_rank = rank_candidate(state, left);
    struct peer_rank right_rank = rank_candidate(state, right);
    for (size_t i = 0; i < COUNT_OF(left_rank.keys); i++)
        if (left_rank.keys[i] != right_rank.keys[i])
            return left_rank.keys[i] < right_rank.keys[i] ? -1 : 1;
    return strverscmp(left->name, right->name);
}

/* Returns the first of the sorted `candidates` that can close `gap`, or null. `excluded_peer` may
 * be null. */
static const struct peer_candidate *find_peer_for_gap(const struct retest_state *state,
                                                      const struct peer_candidate_list *candidates,
                                                      enum evidence_gap gap,
                                                      const struct peer_candidate *excluded_peer)
{
    for (int i = 0; i < candidates->count; i++)
        if (&candidates->items[i] != excluded_peer &&
            can_peer_close_gap(state, &candidates->items[i], gap))
            return &candidates->items[i];
    return nullptr;
}

static bool is_free_soon(const struct peer_candidate *candidate)
{
    return candidate->wait_seconds <= PROMPT_WAIT_SECONDS && !candidate->is_quarantined_elsewhere;
}

/* Returns the peer that the next job is for, or null if any will do. While the peers for `gap` are
 * busy, the job closes a later gap with a peer that is not. */
static const struct peer_candidate *choose_first_peer(const struct retest_state *state,
                                                      const struct peer_candidate_list *candidates,
                                                      enum evidence_gap gap)
{
    const struct peer_candidate *peer = find_peer_for_gap(state, candidates, gap, nullptr);
    if (peer && prefers_idle_peers(state) && peer->wait_seconds > 0)
        return nullptr;
    if (!peer || is_free_soon(peer))
        return peer;
    /* Any peer can clear a transient failure, and where the switches are unknown, any untested one
     * may be on the suspect's. But a job with other peers lets Slurm allocate `peer` again. */
    if ((state->job_count > 0 && gap == GAP_SAME_SWITCH_PEER) ||
        (is_failure_recurrent(state) && state->tested_nodes.count > MIN_COVERED_PEER_COUNT))
        return peer;
    const struct peer_candidate *other =
        find_peer_for_gap(state, candidates, GAP_REFERENCE_PEERS, nullptr);
    /* The last job must be the one with the required peer. */
    return other && is_free_soon(other) && state->job_count < MAX_RETEST_JOB_COUNT - 1 ? other
                                                                                       : peer;
}

/* Fills `peers` from the sorted `candidates`, which must have at least RETEST_PEER_COUNT. */
static void choose_peers(const struct retest_state *state,
                         const struct peer_candidate_list *candidates, enum evidence_gap gap,
                         const struct peer_candidate *peers[RETEST_PEER_COUNT])
{
    const struct peer_candidate *first = choose_first_peer(state, candidates, gap);
    peers[0] = first ? first : &candidates->items[0];
    peers[1] = &candidates->items[peers[0] == &candidates->items[0] ? 1 : 0];
    if (gap != GAP_ADJACENT_PEER)
        return;
    const struct peer_candidate *adjacent = find_peer_for_gap(state, candidates, gap, peers[0]);
    if (adjacent && adjacent->wait_seconds <= MAX(peers[0]->wait_seconds, peers[1]->wait_seconds))
        peers[1] = adjacent;
}

static struct retest_plan plan_release(enum fault_domain fault_domain, const char *reason)
{
    return (struct retest_plan){
        .decision = RETEST_RELEASE_SUSPECT, .release_reason = reason, .fault_domain = fault_domain};
}

static struct retest_plan plan_drain(bool may_be_uplink_fault)
{
    return (struct retest_plan){.decision = RETEST_DRAIN_SUSPECT,
                                .fault_domain = FAULT_DOMAIN_NODE,
                                .may_be_uplink_fault = may_be_uplink_fault};
}

/* Returns true if the suspect may have passed because `peer` is on its switch. */
static bool may_share_switch(const struct retest_state *state,
                             const struct peer_candidate_list *candidates, const char *peer_name)
{
    for (int i = 0; i < candidates->count; i++)
        if (candidates->items[i].shared_switch_count > 0 &&
            strcmp(candidates->items[i].name, peer_name) == 0)
            return true;
    return has_reference_peer(state);
}

/* If the suspect passes with one peer, and the other peer is slow with both, an uplink is between
 * them, unless that peer has failed before and may be slow itself. */
static bool has_found_slow_uplink(const struct retest_state *state,
                                  const struct retest_inputs *inputs)
{
    const struct report *report = inputs->report;
    enum stage stage = state->signature.stage;
    if (get_stage(stage)->link != LINK_NETWORK || report->verdict != VERDICT_FAIL ||
        report->has_hard_failure || report->faulty_node_count > 0)
        return false;
    bool has_slow_peer = false, has_switch_peer = false;
    for (int i = 0; i < report->node_count; i++) {
        const struct inventory_entry *node = &report->nodes[i];
        if (!has_passed_stage(node, stage))
            has_slow_peer = !node->prior;
        else if (strcmp(node->name, state->suspect) != 0)
            has_switch_peer = may_share_switch(state, inputs->candidates, node->name);
    }
    return has_slow_peer && has_switch_peer;
}

static struct retest_plan plan_release_after_pass(const struct retest_state *state,
                                                  const struct retest_inputs *inputs)
{
    bool is_uplink_slow = has_found_slow_uplink(state, inputs);
    struct retest_plan plan = plan_release(
        FAULT_DOMAIN_FABRIC, is_uplink_slow ? "it passed, but an uplink is slow" : "it passed");
    plan.has_passed = true;
    plan.is_uplink_slow = is_uplink_slow;
    return plan;
}

/* Most jobs end well before their time limits, so after a repeated failure a job waits briefly for
 * busy nodes too. It does so after the 2nd, 4th and 8th failure and so on, which bounds the cost
 * where the nodes stay busy. */
static bool may_wait_for_early_end(const struct retest_state *state,
                                   const struct retest_inputs *inputs)
{
    int count = state->failed_check_count;
    bool is_due = (count > 1 && (count & (count - 1)) == 0) ||
                  (is_failure_recurrent(state) && !inputs->has_wait_limit);
    return is_due && !inputs->is_in_site_reservation && state->basis != RETEST_FOR_THRESHOLD &&
           inputs->now < state->start_time + RETEST_QUARANTINE_SECONDS;
}

/* Returns true if the failure is too likely to last for a job that may never start. Weak evidence
 * must be repeated more often, but only a retest job can decide on it. */
static bool is_failure_likely_to_last(const struct retest_state *state)
{
    if (state->basis == RETEST_FOR_FAILURE)
        return state->flagged_check_count > 1 || has_reference_peer(state);
    return state->basis == RETEST_FOR_WEAK_EVIDENCE &&
           state->flagged_check_count >= RECURRENT_FAILURE_CHECK_COUNT;
}

/* Sets the priority and the wait of `plan`, whose nodes are free in `wait_seconds`. Returns false
 * if no job can wait that long. */
static bool schedule_job(const struct retest_state *state, const struct retest_inputs *inputs,
                         double wait_seconds, struct retest_plan *plan)
{
    bool may_start_soon =
        wait_seconds <= PROMPT_WAIT_SECONDS || may_wait_for_early_end(state, inputs);
    plan->wait_seconds = PROMPT_WAIT_SECONDS;
    if (inputs->has_wait_limit)
        return state->basis == RETEST_FOR_THRESHOLD ? wait_seconds == 0 : may_start_soon;
    if (is_failure_likely_to_last(state)) {
        plan->wait_seconds =
            (int)MIN(wait_seconds + RECURRENT_WAIT_SECONDS, MAX_RETEST_WAIT_SECONDS);
    } else if (!may_start_soon || state->basis == RETEST_FOR_THRESHOLD) {
        plan->wait_seconds = BACKGROUND_WAIT_SECONDS;
        plan->is_background = true;
    } else if (state->basis == RETEST_FOR_FAILURE) {
        plan->wait_seconds =
            (int)MAX(PROMPT_WAIT_SECONDS, inputs->quarantine_end_time - plan->begin_time);
    }
    return true;
}

/* Returns true if the job of `plan`, whose nodes are free in `wait_seconds` by their time limits,
 * has a fair chance to start during a quarantine. The more peers Slurm can choose from, the better
 * it is. */
static bool is_early_start_likely(const struct retest_inputs *inputs,
                                  const struct retest_plan *plan, double wait_seconds)
{
    int choice_count = plan->alternative_peers.count;
    return inputs->suspect_wait_seconds <= MAX_EARLY_END_SECONDS &&
           (2 * choice_count > inputs->candidates->count ||
            wait_seconds <= MAX(choice_count, 1) * (double)MAX_EARLY_END_SECONDS);
}

/* Returns null if the suspect is to be quarantined for the job of `plan`, whose nodes are free in
 * `wait_seconds`. */
static const char *get_quarantine_skip_reason(const struct retest_state *state,
                                              const struct retest_inputs *inputs,
                                              const struct retest_plan *plan, double wait_seconds,
                                              bool has_quarantined_peer)
{
    if (state->basis != RETEST_FOR_FAILURE)
        return "left in service, as its failure may not be its own";
    if (wait_seconds > PROMPT_WAIT_SECONDS && !(may_wait_for_early_end(state, inputs) &&
                                                is_early_start_likely(inputs, plan, wait_seconds)))
        return "left in service, as its retest job cannot start soon";
    if (plan->begin_time >= inputs->quarantine_end_time)
        return "left in service, as it has been quarantined for too long";
    /* Two quarantined suspects could not be each other's peers. */
    if (inputs->candidates->includes_suspects)
        return "the partition is too small to quarantine it";
    return has_quarantined_peer ? "left in service, as its peer is quarantined" : nullptr;
}

/* A job starts at once, so that the nodes that are free now are not allocated to other jobs. */
static double get_begin_time(const struct retest_state *state, const struct retest_inputs *inputs,
                             const struct flagged_entry *entry, enum evidence_gap gap)
{
    if (state->job_count == 0 && gap != GAP_DURATION)
        return inputs->now;
    if (!entry)
        return inputs->now + REPEAT_DELAY_FRACTION * inputs->timeout_seconds;
    if (gap != GAP_DURATION && state->job_count < MAX_RETEST_JOB_COUNT / 2)
        return inputs->now;
    return MAX(inputs->now,
               get_earliest_drain_time(state, inputs->candidates, inputs->timeout_seconds));
}

/* A job that waits for a node with a similar failure may close the next gap first. */
static bool is_alternative_peer(const struct retest_state *state,
                                const struct peer_candidate *candidate, enum evidence_gap gap)
{
    bool is_for_similar_failure = gap == GAP_SIMILAR_FAILURE_PEER;
    if (candidate->has_similar_failure)
        return is_for_similar_failure && can_peer_close_gap(state, candidate, gap);
    return !candidate->is_quarantined &&
           can_peer_close_gap(state, candidate, is_for_similar_failure ? GAP_ADJACENT_PEER : gap);
}

/* Time limits tell little about which busy node is free first, so Slurm chooses among all that are
 * as useful as the first of `peers`. One such node suffices, so the second of `peers` is an
 * alternative too. Returns none if there is no choice. The caller frees the list. */
static struct strings
list_alternative_peers(const struct retest_state *state,
                       const struct peer_candidate_list *candidates, enum evidence_gap gap,
                       const struct peer_candidate *const peers[RETEST_PEER_COUNT])
{
    /* Any peers can tell which node of a pair has failed, and a search for the nodes of a
     * discovered switch is fastest with any. */
    bool waits_for_gap = has_reference_peer(state) && !prefers_idle_peers(state) &&
                         candidates->switch_knowledge != SWITCH_PEERS_UNKNOWN;
    bool is_for_gap =
        can_peer_close_gap(state, peers[0], gap) && (waits_for_gap || is_free_soon(peers[0]));
    if (!is_for_gap)
        gap = GAP_REFERENCE_PEERS;
    struct strings names = {};
    for (int i = 0; i < candidates->count; i++) {
        const struct peer_candidate *candidate = &candidates->items[i];
        if (is_alternative_peer(state, candidate, gap) || candidate == peers[0] ||
            (is_for_gap && candidate == peers[1]))
            strings_add(&names, xstrdup(candidate->name));
    }
    if (names.count <= RETEST_PEER_COUNT || get_stage(state->signature.stage)->link == LINK_NVLINK)
        strings_free(&names);
    return names;
}

/* Slurm may then give an idle peer to another job while the checked job releases the suspect. */
static bool is_partition_saturated(const struct peer_candidate_list *candidates)
{
    int idle_count = 0;
    for (int i = 0; i < candidates->count; i++)
        idle_count += candidates->items[i].wait_seconds == 0;
    return idle_count < MAX_SATURATED_IDLE_FRACTION * candidates->count;
}

static bool includes_similar_failure(const struct peer_candidate_list *candidates,
                                     const struct strings *names)
{
    for (int i = 0; i < candidates->count; i++)
        if (candidates->items[i].has_similar_failure &&
            strings_contain(names, candidates->items[i].name))
            return true;
    return false;
}

/* `entry` is null if the latest check has not flagged the suspect. */
static struct retest_plan plan_job(const struct retest_state *state,
                                   const struct retest_inputs *inputs,
                                   const struct flagged_entry *entry, enum evidence_gap gap)
{
    struct peer_candidate_list *candidates = inputs->candidates;
    qsort_r(candidates->items, (size_t)candidates->count, sizeof *candidates->items,
            compare_candidates, (void *)state);
    if (gap == GAP_SAME_SWITCH_PEER && has_reference_peer(state) &&
        !find_peer_for_gap(state, candidates, gap, nullptr))
        return plan_release(FAULT_DOMAIN_UNRESOLVED,
                            "its uplink may be the cause, and no node on its switch is available");
    const struct peer_candidate *peers[RETEST_PEER_COUNT];
    choose_peers(state, candidates, gap, peers);
    struct retest_plan plan = {.decision = RETEST_RUN_JOB,
                               .begin_time = get_begin_time(state, inputs, entry, gap)};
    double wait_seconds = inputs->suspect_wait_seconds;
    bool has_quarantined_peer = false;
    for (int i = 0; i < RETEST_PEER_COUNT; i++) {
        plan.peers[i] = peers[i]->name;
        plan.has_flagged_peer |= peers[i]->has_similar_failure;
        has_quarantined_peer |= peers[i]->is_quarantined;
        wait_seconds = MAX(wait_seconds, peers[i]->wait_seconds);
    }
    if (!schedule_job(state, inputs, wait_seconds, &plan))
        return plan_release(FAULT_DOMAIN_UNRESOLVED,
                            inputs->suspect_wait_seconds > PROMPT_WAIT_SECONDS
                                ? "it is busy with another job"
                                : "its peers are busy with other jobs");
    if (!inputs->has_wait_limit &&
        (MAX(peers[0]->wait_seconds, peers[1]->wait_seconds) > PROMPT_WAIT_SECONDS ||
         is_partition_saturated(candidates)))
        plan.alternative_peers = list_alternative_peers(state, candidates, gap, peers);
    if (plan.alternative_peers.count > 0) {
        plan.has_flagged_peer = includes_similar_failure(candidates, &plan.alternative_peers);
        has_quarantined_peer = false;
    }
    plan.quarantine_skip_reason =
        get_quarantine_skip_reason(state, inputs, &plan, wait_seconds, has_quarantined_peer);
    return plan;
}

struct retest_plan plan_retest(const struct retest_state *state, const struct retest_inputs *inputs)
{
    const struct report *report = inputs->report;
    if (report_find_faulty_node(report, state->suspect))
        return plan_drain(false);
    if (state->job_count > 0 && has_suspect_passed(state, report))
        return plan_release_after_pass(state, inputs);
    const struct flagged_entry *entry = report_find_suspect(report, state->suspect);
    enum evidence_gap gap =
        find_evidence_gap(state, inputs->candidates, inputs->now, inputs->timeout_seconds);
    if (state->uniform_failure_count >= MIN_UNIFORM_FAILURE_COUNT)
        return plan_release(report->fault_domain == FAULT_DOMAIN_FABRIC ? FAULT_DOMAIN_FABRIC
                                                                        : FAULT_DOMAIN_SITE,
                            "its peers fail in the same way");
    if (gap == GAP_NONE && entry && inputs->is_failure_conclusive)
        return plan_drain(may_be_uplink_fault(state));
    if (inputs->candidates->count < RETEST_PEER_COUNT)
        return plan_release(FAULT_DOMAIN_UNRESOLVED,
                            "the partition has too few nodes of the same hardware type");
    if (state->job_count >= MAX_RETEST_JOB_COUNT)
        return plan_release(FAULT_DOMAIN_UNRESOLVED, "its retest was inconclusive");
    return plan_job(state, inputs, entry, gap);
}
