/* Finds the leaf switches whose uplinks are slow, from the trials of the rail test. */
#include "policy/analysis/uplink_analysis.h"

#include <math.h>
#include <sys/param.h>

enum { PAIR_NODE_COUNT = 2 };

/* The switches of the two NICs of a trial. Each may be UNKNOWN_SWITCH. */
struct trial_switches {
    int ids[PAIR_NODE_COUNT];
};

static struct trial_switches get_trial_switches(const struct check *check,
                                                const struct trial *trial)
{
    const int *pair = get_trial_group(check, trial)->nodes;
    return (struct trial_switches){
        {get_switch_id(&check->nodes[pair[0]].topology, trial->rail_index),
         get_switch_id(&check->nodes[pair[1]].topology, trial->rail_index)}};
}

bool is_crossing(const struct check *check, const struct trial *trial)
{
    struct trial_switches switches = get_trial_switches(check, trial);
    return trial->outcome == OUTCOME_OK && switches.ids[0] != switches.ids[1] &&
           switches.ids[0] != UNKNOWN_SWITCH && switches.ids[1] != UNKNOWN_SWITCH;
}

static bool is_threshold_missed_only_across_switches(const struct stage_analysis *rails)
{
    const struct check *check = rails->check;
    bool is_met_within_switch = false;
    FOR_EACH_STAGE_TRIAL (trial_index, check, rails->stage) {
        const struct trial *trial = &check->trials[trial_index];
        if (trial->outcome != OUTCOME_OK || !trial->has_threshold || is_crossing(check, trial))
            continue;
        if (trial->worst_step_index != NO_INDEX)
            return false;
        is_met_within_switch = true;
    }
    return is_met_within_switch;
}

static bool is_crossing_slow(const struct uplink_analysis *analysis,
                             const struct stage_analysis *rails, int trial_index)
{
    const struct trial *trial = &rails->check->trials[trial_index];
    if (analysis->explains_ignored_threshold)
        return trial->worst_step_index != NO_INDEX;
    int step_index = rails->trial_passed[trial_index] ? trial->step_result_count - 1
                                                      : rails->slow_step_indexes[trial_index];
    const int *pair = get_trial_group(rails->check, trial)->nodes;
    double nic_value = fmin(get_best_value(rails, pair[0], trial->rail_index, step_index),
                            get_best_value(rails, pair[1], trial->rail_index, step_index));
    return trial->step_results[step_index].value < (1 - get_min_peer_margin(rails)) * nic_value;
}

static void record_crossing(struct uplink_analysis *analysis, const struct stage_analysis *rails,
                            int trial_index)
{
    const struct trial *trials = rails->check->trials, *trial = &trials[trial_index];
    struct trial_switches switches = get_trial_switches(rails->check, trial);
    bool is_slow = is_crossing_slow(analysis, rails, trial_index);
    for (int i = 0; i < PAIR_NODE_COUNT; i++) {
        struct uplink_record *record = &analysis->records[switches.ids[i]];
        if (!is_slow) {
            record->has_passed |= rails->trial_passed[trial_index];
            continue;
        }
        record->slow_round_count +=
            record->slow_round_count == 0 ||
            trials[record->slow_trial_index].round_index != trial->round_index;
        record->slow_trial_index = trial_index;
        record->has_missed_limit |=
            !rails->trial_passed[trial_index] || analysis->explains_ignored_threshold;
    }
}

static void mark_isolated(struct uplink_record *record, const struct uplink_record *other)
{
    record->is_isolated |= !record->has_passed && other->has_passed;
}

static void mark_unexplained(struct uplink_record *record, const struct uplink_record *other)
{
    record->is_unexplained |= !other->is_isolated;
}

/* Calls `mark` for each end of each slow crossing, with the record of the other end. */
static void
mark_slow_crossings(struct uplink_analysis *analysis, const struct stage_analysis *rails,
                    void (*mark)(struct uplink_record *record, const struct uplink_record *other))
{
    const struct check *check = rails->check;
    FOR_EACH_STAGE_TRIAL (trial_index, check, rails->stage) {
        const struct trial *trial = &check->trials[trial_index];
        if (!is_crossing(check, trial) || !is_crossing_slow(analysis, rails, trial_index))
            continue;
        struct trial_switches switches = get_trial_switches(check, trial);
        mark(&analysis->records[switches.ids[0]], &analysis->records[switches.ids[1]]);
        mark(&analysis->records[switches.ids[1]], &analysis->records[switches.ids[0]]);
    }
}

static int count_switch_ids(const struct check *check)
{
    int count = 0;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        const struct node *node = &check->nodes[node_index];
        for (int rail_index = 0; rail_index < node->gpu_count; rail_index++)
            count = MAX(count, get_switch_id(&node->topology, rail_index) + 1);
    }
    return count;
}

struct uplink_analysis analyze_uplinks(const struct stage_analysis *rails)
{
    const struct check *check = rails->check;
    struct uplink_analysis analysis = {
        .switch_count = count_switch_ids(check),
        .explains_ignored_threshold =
            rails->ignore_threshold && is_threshold_missed_only_across_switches(rails),
    };
    analysis.records = xcalloc((size_t)analysis.switch_count, sizeof *analysis.records);
    FOR_EACH_STAGE_TRIAL (trial_index, check, rails->stage)
        if (is_crossing(check, &check->trials[trial_index]))
            record_crossing(&analysis, rails, trial_index);
    mark_slow_crossings(&analysis, rails, mark_isolated);
    mark_slow_crossings(&analysis, rails, mark_unexplained);
    return analysis;
}

void uplink_analysis_free(struct uplink_analysis *analysis)
{
    free(analysis->records);
}

bool is_uplink_slow(const struct uplink_record *record)
{
    return !record->has_passed && record->is_unexplained &&
           record->slow_round_count >= MIN_SLOW_UPLINK_ROUND_COUNT;
}

bool crosses_slow_uplink(const struct uplink_analysis *analysis, const struct check *check,
                         const struct trial *trial)
{
    struct trial_switches switches = get_trial_switches(check, trial);
    return is_crossing(check, trial) && (is_uplink_slow(&analysis->records[switches.ids[0]]) ||
                                         is_uplink_slow(&analysis->records[switches.ids[1]]));
}

bool has_slow_collective(const struct collective_analysis collectives[STAGE_COUNT])
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (get_stage(stage)->evaluation == EVALUATION_PER_GROUP &&
            collectives[stage].slow_trial_index != NO_INDEX)
            return true;
    return false;
}
