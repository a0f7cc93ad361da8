/* The rules that classify a node which has only failed trials on one rail of a stage. Each function
 * is the condition of a row in the table at the end. */
#include "policy/analysis/stage_rules.h"

#include "policy/analysis/concurrent_rails.h"
#include "policy/analysis/peer_statistics.h"
#include "policy/analysis/regression.h"

enum {
    /* Failures with a reference peer on the same switch exclude the uplink. */
    MIN_SAME_SWITCH_HARD_FAILURE_COUNT = 1,
    MIN_SAME_SWITCH_SLOW_TRIAL_COUNT = 2,
    /* The peers that must pass a single-node test. For a missed baseline one is not enough: it may
     * be too new to have a baseline from before a change that all nodes share. */
    MIN_PASSED_PEER_COUNT = 1,
    MIN_PASSED_PEER_COUNT_FOR_BASELINE = 2,
};

/* The few peers in one job may be unusually fast. A rail that is at most this fraction below their
 * median is left to retest jobs, which compare it with many more. */
static constexpr double MAX_SMALL_SHORTFALL_FRACTION = 0.25;

static bool may_be_uplink_load(const struct failure_evidence *evidence)
{
    return may_be_limited_by_uplink_load(evidence->analysis, evidence->node_index,
                                         &evidence->result);
}

/* A collective's threshold allows for the fabric, so missing it points to the node. But congestion
 * has the same effect, and only a second check counts that as evidence. */
static bool may_be_more_than_uplink_load(const struct failure_evidence *evidence)
{
    return may_be_uplink_load(evidence) &&
           evidence->result.reference_peer_count >= MIN_REFERENCE_PEER_COUNT &&
           may_slow_collective(evidence->analysis, evidence->node_index, &evidence->result);
}

/* No further trial could exclude the load on the uplinks, and no threshold asks for one. */
static bool is_uplink_load_unavoidable(const struct failure_evidence *evidence)
{
    const struct stage_analysis *analysis = evidence->analysis;
    int node_index = evidence->node_index, rail_index = evidence->result.rail_index;
    if (!may_be_uplink_load(evidence) || evidence->result.missed_threshold > 0 ||
        get_switch_id(&analysis->check->nodes[node_index].topology, rail_index) == UNKNOWN_SWITCH)
        return false;
    for (int i = 0; i < analysis->check->node_count; i++)
        if (i != node_index && are_switch_peers(analysis, node_index, i, rail_index))
            return false;
    return true;
}

/* Such a failure makes a suspect if the check has no time to repeat it. */
static bool has_failed_once(const struct failure_evidence *evidence)
{
    return evidence->result.failure_count == 1 && !may_be_uplink_load(evidence);
}

/* If no peer has passed, the reference is the best result with which one has met the threshold. */
static bool is_within_peer_spread(const struct failure_evidence *evidence)
{
    const struct node_result *result = &evidence->result;
    if (result->peer_median > 0)
        return result->best_value >= result->peer_median * (1 - evidence->peer_margin);
    return !result->has_hard_failure && result->missed_threshold > 0 &&
           !result->is_threshold_never_met && !result->is_threshold_attainable;
}

static bool has_regressed_like_peers(const struct failure_evidence *evidence)
{
    return matches_peer_regression(evidence->analysis, evidence->node_index, &evidence->result);
}

static bool has_too_few_slow_trials(const struct failure_evidence *evidence)
{
    int slow_trial_count = evidence->result.failure_count - evidence->hard_failure_count;
    return !evidence->result.has_hard_failure && slow_trial_count < MIN_SLOW_TRIAL_COUNT;
}

static bool has_too_few_passed_peers(const struct failure_evidence *evidence)
{
    const struct stage_analysis *analysis = evidence->analysis;
    const struct node *nodes = analysis->check->nodes;
    const struct node_result *result = &evidence->result;
    int missing_count = result->missed_baseline > 0 && !result->has_hard_failure
                            ? MIN_PASSED_PEER_COUNT_FOR_BASELINE
                            : MIN_PASSED_PEER_COUNT;
    struct range rails = get_comparable_rails(analysis, result->rail_index);
    int node_class = nodes[evidence->node_index].node_class;
    for (int rail_index = rails.low; rail_index <= rails.high; rail_index++)
        for (int i = 0; missing_count > 0 && i < analysis->check->node_count; i++)
            if (nodes[i].node_class == node_class && has_passed_on_rail(analysis, i, rail_index))
                missing_count--;
    return missing_count > 0;
}

static bool has_too_few_reference_peers(const struct failure_evidence *evidence)
{
    return evidence->result.reference_peer_count < MIN_REFERENCE_PEER_COUNT;
}

static bool has_too_few_reference_failures(const struct failure_evidence *evidence)
{
    if (evidence->result.has_hard_failure)
        return evidence->reference_hard_failure_count < MIN_HARD_FAILURE_COUNT;
    return evidence->reference_failure_count < MIN_SLOW_TRIAL_COUNT;
}

static bool has_too_few_same_switch_failures(const struct failure_evidence *evidence)
{
    int min_count = evidence->result.has_hard_failure ? MIN_SAME_SWITCH_HARD_FAILURE_COUNT
                                                      : MIN_SAME_SWITCH_SLOW_TRIAL_COUNT;
    return evidence->same_switch_reference_failure_count < min_count;
}

static bool has_hard_failure(const struct failure_evidence *evidence)
{
    return evidence->result.has_hard_failure;
}

static bool has_small_shortfall(const struct failure_evidence *evidence)
{
    return evidence->result.best_value >=
           (1 - MAX_SMALL_SHORTFALL_FRACTION) * evidence->result.peer_median;
}

static bool may_share_regression(const struct failure_evidence *evidence)
{
    return is_regression_possibly_shared(evidence->analysis, evidence->node_index,
                                         &evidence->result);
}

enum rule_stages { ALL_STAGES, SINGLE_NODE_STAGES, PAIR_STAGES };

/* The first row that matches applies, so a node is faulty only if no earlier row finds the evidence
 * insufficient. */
static const struct stage_rule {
    enum isolation_rule rule;
    enum rule_stages stages;
    bool (*matches)(const struct failure_evidence *evidence); /* null: always */
    enum node_status status;
} stage_rules[] = {
    {RULE_UPLINK_LOAD, PAIR_STAGES, is_uplink_load_unavoidable, NODE_STATUS_PASSED},
    {RULE_SINGLE_FAILURE, ALL_STAGES, has_failed_once, NODE_STATUS_FAILED_ONCE},
    {RULE_WITHIN_PEER_SPREAD, ALL_STAGES, is_within_peer_spread, NODE_STATUS_MARGINAL},
    {RULE_REGRESSION_LIKE_PEERS, ALL_STAGES, has_regressed_like_peers, NODE_STATUS_MARGINAL},

    {RULE_TOO_FEW_TRIALS, SINGLE_NODE_STAGES, has_too_few_slow_trials, NODE_STATUS_SUSPECT},
    {RULE_TOO_FEW_PEERS, SINGLE_NODE_STAGES, has_too_few_passed_peers, NODE_STATUS_SUSPECT},
    {RULE_INTRA_NODE_FAILURE, SINGLE_NODE_STAGES, nullptr, NODE_STATUS_FAULTY},

    {RULE_UPLINK_LOAD, PAIR_STAGES, may_be_more_than_uplink_load, NODE_STATUS_SUSPECT},
    {RULE_UPLINK_LOAD, PAIR_STAGES, may_be_uplink_load, NODE_STATUS_MARGINAL},
    {RULE_TOO_FEW_PEERS, PAIR_STAGES, has_too_few_reference_peers, NODE_STATUS_SUSPECT},
    {RULE_TOO_FEW_TRIALS, PAIR_STAGES, has_too_few_reference_failures, NODE_STATUS_SUSPECT},
    {RULE_UPLINK_NOT_EXCLUDED, PAIR_STAGES, has_too_few_same_switch_failures, NODE_STATUS_SUSPECT},
    {RULE_PAIR_HARD_FAILURE, PAIR_STAGES, has_hard_failure, NODE_STATUS_FAULTY},
    {RULE_SMALL_SHORTFALL, PAIR_STAGES, has_small_shortfall, NODE_STATUS_SUSPECT},
    {RULE_REGRESSION_POSSIBLY_SHARED, PAIR_STAGES, may_share_regression, NODE_STATUS_SUSPECT},
    {RULE_PAIR_SLOW, PAIR_STAGES, nullptr, NODE_STATUS_FAULTY},
};

void apply_stage_rules(struct failure_evidence *evidence)
{
    enum rule_stages stages = is_pair_stage(evidence->analysis) ? PAIR_STAGES : SINGLE_NODE_STAGES;
    for (size_t i = 0; i < COUNT_OF(stage_rules); i++) {
        const struct stage_rule *row = &stage_rules[i];
        if ((row->stages == ALL_STAGES || row->stages == stages) &&
            (!row->matches || row->matches(evidence))) {
            evidence->result.status = row->status;
            evidence->result.rule = row->rule;
            return;
        }
    }
}
