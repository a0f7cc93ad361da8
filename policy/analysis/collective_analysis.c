/* The results of a stage that runs collectives in large groups. */
#include "policy/analysis/collective_analysis.h"

#include <sys/param.h>

enum { MIN_GROUP_FAILURE_COUNT = 2 };

/* The conclusive trials of one group. */
struct group_trials {
    bool has_passed;
    int slow_count, hard_failure_count;
    int best_slow_index, last_hard_failure_index; /* trial indexes, or NO_INDEX */
};

static double get_threshold_ratio(const struct check *check, int trial_index)
{
    return get_trial_threshold_ratio(&check->trials[trial_index]);
}

/* A group is identified by its first node, which is the same in every round. */
static struct group_trials collect_group_trials(const struct check *check, enum stage stage,
                                                int first_node_index)
{
    struct group_trials trials = {.best_slow_index = NO_INDEX, .last_hard_failure_index = NO_INDEX};
    FOR_EACH_STAGE_TRIAL (trial_index, check, stage) {
        const struct trial *trial = &check->trials[trial_index];
        if (trial->outcome == OUTCOME_INCONCLUSIVE ||
            get_trial_group(check, trial)->nodes[0] != first_node_index)
            continue;
        if (is_hard_failure(trial)) {
            trials.hard_failure_count++;
            trials.last_hard_failure_index = trial_index;
        } else if (trial->worst_step_index == NO_INDEX) {
            trials.has_passed = true;
        } else {
            trials.slow_count++;
            if (trials.best_slow_index == NO_INDEX ||
                get_trial_threshold_ratio(trial) >
                    get_threshold_ratio(check, trials.best_slow_index))
                trials.best_slow_index = trial_index;
        }
    }
    return trials;
}

struct collective_analysis analyze_collective_stage(const struct check *check, enum stage stage,
                                                    bool has_ended)
{
    struct collective_analysis analysis = {
        .round_count = count_stage_rounds(check, stage),
        .hard_failure_trial_index = NO_INDEX,
        .slow_trial_index = NO_INDEX,
    };
    int first_trial_index = find_next_stage_trial(check, stage, 0);
    if (first_trial_index == check->trial_count)
        return analysis;
    const struct round *first_round = get_trial_round(check, &check->trials[first_trial_index]);
    for (int i = 0; i < first_round->group_count; i++) {
        const struct group *group = &first_round->groups[i];
        struct group_trials trials = collect_group_trials(check, stage, group->nodes[0]);
        if (trials.has_passed)
            continue;
        bool is_pending = trials.hard_failure_count < MIN_GROUP_FAILURE_COUNT &&
                          trials.slow_count < MIN_GROUP_FAILURE_COUNT;
        if (is_pending)
            *PUSH(analysis.pending_groups, analysis.pending_group_count) = *group;
        int min_count = is_pending && has_ended ? 1 : MIN_GROUP_FAILURE_COUNT;
        if (trials.hard_failure_count >= min_count)
            analysis.hard_failure_trial_index = trials.last_hard_failure_index;
        else if (trials.slow_count >= min_count &&
                 (analysis.slow_trial_index == NO_INDEX ||
                  get_threshold_ratio(check, trials.best_slow_index) <
                      get_threshold_ratio(check, analysis.slow_trial_index)))
            analysis.slow_trial_index = trials.best_slow_index;
    }
    analysis.is_complete = analysis.pending_group_count == 0;
    return analysis;
}

void collective_analysis_free(struct collective_analysis *analysis)
{
    free(analysis->pending_groups);
}

double get_best_allreduce_busbw(const struct check *check)
{
    double best_busbw = 0;
    FOR_EACH_STAGE_TRIAL (trial_index, check, STAGE_WORLD) {
        const struct trial *trial = &check->trials[trial_index];
        const struct step_result *step_result =
            find_largest_size_result(check, trial, TEST_ALLREDUCE);
        if (trial->outcome == OUTCOME_OK && step_result)
            best_busbw = MAX(best_busbw, step_result->value);
    }
    return best_busbw;
}

bool is_below_user_threshold(const struct check *check)
{
    double busbw = get_best_allreduce_busbw(check);
    return busbw > 0 && busbw < check->user_threshold;
}

const struct step_result *find_largest_size_result(const struct check *check,
                                                   const struct trial *trial, enum test test)
{
    const struct step *steps = get_trial_round(check, trial)->steps;
    for (int step_index = trial->step_result_count - 1; step_index >= 0; step_index--)
        if (steps[step_index].test == test)
            return &trial->step_results[step_index];
    return nullptr;
}
