/* Plans the rounds that find the leaf switch whose uplinks are slow. Each switch is represented by
 * one node that has passed, so that the check's own pairs do not compete for its uplinks. */
#include "policy/plan/uplink_rounds.h"

#include <sys/param.h>

#include "policy/analysis/uplink_analysis.h"
#include "policy/plan/pair_rounds.h"

/* Enough to test every pair among three switches. */
enum { MAX_UPLINK_ROUND_COUNT = 3 };

/* What a crossing with another switch can show, in ascending order. */
enum peer_rank {
    RANK_NONE,
    RANK_SLOW_REPEATED, /* it is slow, and has been paired with this switch */
    RANK_SLOW,
    RANK_UNTESTED,
    RANK_PASSED,
};

/* The node that represents its switches, which are one for each rail or one for all. */
struct representative {
    int node_index;
    struct uplink_record record; /* that of the switch that most needs another crossing */
    bool is_paired;
};

static bool is_slower_record(const struct uplink_record *record, const struct uplink_record *other)
{
    if (record->has_passed != other->has_passed)
        return other->has_passed;
    return record->slow_round_count > other->slow_round_count;
}

static struct representative create_representative(const struct check *check,
                                                   const struct uplink_analysis *uplinks,
                                                   int node_index)
{
    const struct node *node = &check->nodes[node_index];
    struct representative representative = {node_index, {.has_passed = true}};
    for (int rail_index = 0; rail_index < node->gpu_count; rail_index++) {
        int switch_id = get_switch_id(&node->topology, rail_index);
        if (switch_id != UNKNOWN_SWITCH &&
            is_slower_record(&uplinks->records[switch_id], &representative.record))
            representative.record = uplinks->records[switch_id];
    }
    return representative;
}

/* Those with the fewest slow crossings choose their peers first. */
static int compare_representatives(const void *left, const void *right)
{
    const struct representative *a = left, *b = right;
    int order = a->record.slow_round_count - b->record.slow_round_count;
    return order != 0 ? order : a->node_index - b->node_index;
}

/* Returns the first node of each switch that has passed, and sets `*count`. The caller frees it. */
static struct representative *list_representatives(const struct stage_analysis *rails,
                                                   const struct uplink_analysis *uplinks,
                                                   int *count)
{
    const struct check *check = rails->check;
    struct representative *list = xcalloc((size_t)uplinks->switch_count, sizeof *list);
    AUTO_FREE bool *is_listed = xcalloc((size_t)uplinks->switch_count, sizeof *is_listed);
    *count = 0;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        int switch_id = get_switch_id(&check->nodes[node_index].topology, 0);
        if (rails->node_results[node_index].status != NODE_STATUS_PASSED ||
            switch_id == UNKNOWN_SWITCH || is_listed[switch_id])
            continue;
        is_listed[switch_id] = true;
        list[(*count)++] = create_representative(check, uplinks, node_index);
    }
    qsort(list, (size_t)*count, sizeof *list, compare_representatives);
    return list;
}

static enum peer_rank rank_peer(const struct stage_analysis *rails,
                                const struct representative *own, const struct representative *peer)
{
    if (peer == own || peer->is_paired)
        return RANK_NONE;
    if (peer->record.has_passed)
        return RANK_PASSED;
    if (peer->record.slow_round_count == 0)
        return RANK_UNTESTED;
    if (get_pair_history(rails, own->node_index, peer->node_index).round_count == 0)
        return RANK_SLOW;
    return own->record.slow_round_count < MIN_SLOW_UPLINK_ROUND_COUNT ? RANK_SLOW_REPEATED
                                                                      : RANK_NONE;
}

static bool needs_crossing(const struct uplink_record *record, bool is_collective_slow)
{
    bool is_decided = record->has_passed || (record->is_isolated && is_uplink_slow(record));
    return !is_decided && (is_collective_slow || record->has_missed_limit);
}

/* Returns the number of rounds of STAGE_RAIL that follow the first of STAGE_WORLD. */
static int count_uplink_rounds(const struct check *check)
{
    int count = 0;
    bool follows_collective = false;
    for (int i = 0; i < check->round_count; i++) {
        follows_collective |= check->rounds[i].stage == STAGE_WORLD;
        count += follows_collective && check->rounds[i].stage == STAGE_RAIL;
    }
    return count;
}

void plan_uplink_round(const struct check_analysis *analysis, struct round *round)
{
    const struct stage_analysis *rails = get_stage_analysis(analysis, STAGE_RAIL);
    if (!get_collective_analysis(analysis, STAGE_WORLD)->is_complete ||
        analysis->failed_collective_trial_index != NO_INDEX || has_flagged_result(rails, false) ||
        count_uplink_rounds(analysis->check) >= MAX_UPLINK_ROUND_COUNT)
        return;
    bool is_collective_slow = has_slow_collective(analysis->collectives);
    CLEANUP(uplink_analysis_free) struct uplink_analysis uplinks = analyze_uplinks(rails);
    int count;
    AUTO_FREE struct representative *list = list_representatives(rails, &uplinks, &count);
    *round = (struct round){.stage = STAGE_RAIL};
    for (struct representative *own = list; own < list + count; own++) {
        if (own->is_paired || !needs_crossing(&own->record, is_collective_slow))
            continue;
        struct representative *best_peer = nullptr;
        enum peer_rank best_rank = RANK_NONE;
        for (struct representative *peer = list; peer < list + count; peer++) {
            enum peer_rank rank = rank_peer(rails, own, peer);
            if (rank > best_rank)
                best_peer = peer;
            best_rank = MAX(best_rank, rank);
        }
        if (!best_peer)
            continue;
        own->is_paired = best_peer->is_paired = true;
        round_add_group(round, (int[]){own->node_index, best_peer->node_index}, 2);
    }
}
