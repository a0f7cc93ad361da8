/* Derives from the trials of a check which communicators its workers still have. */
#include "runner/communicator_reuse.h"

/* Returns, by node, the index of its group in `round`, or NO_INDEX. The caller frees the array. */
static int *map_nodes_to_groups(const struct check *check, const struct round *round)
{
    int *group_indexes = xcalloc((size_t)check->node_count, sizeof *group_indexes);
    for (int i = 0; i < check->node_count; i++)
        group_indexes[i] = NO_INDEX;
    for (int group_index = 0; group_index < round->group_count; group_index++)
        for (int i = 0; i < round->groups[group_index].node_count; i++)
            group_indexes[round->groups[group_index].nodes[i]] = group_index;
    return group_indexes;
}

int *choose_communicator_rounds(const struct check *check)
{
    int last_round_index = check->round_count - 1;
    const struct round *round = &check->rounds[last_round_index];
    const struct stage_descriptor *stage = get_stage(round->stage);
    int *round_indexes = xcalloc((size_t)round->group_count, sizeof *round_indexes);
    for (int i = 0; i < round->group_count; i++)
        round_indexes[i] = last_round_index;
    /* A retest of a single rail gets new connections, whose NICs NCCL logs again. */
    if (!stage->is_concurrent)
        return round_indexes;

    /* Going backwards, this finds a pair's first round after the last event that ended its
     * communicators. That round has created communicators, whereas a later one may have reused. */
    AUTO_FREE int *group_indexes = map_nodes_to_groups(check, round);
    for (int end = check->trial_count, begin; end > 0; end = begin) {
        const struct round *earlier_round = get_trial_round(check, &check->trials[end - 1]);
        begin = earlier_round->first_trial_index;
        for (const struct trial *trial = &check->trials[begin]; trial < &check->trials[end];
             trial++)
            if (earlier_round->stage == STAGE_START || trial->outcome != OUTCOME_OK) {
                const struct group *group = get_trial_group(check, trial);
                for (int i = 0; i < group->node_count; i++)
                    group_indexes[group->nodes[i]] = NO_INDEX;
            }
        const struct stage_descriptor *earlier_stage = get_stage(earlier_round->stage);
        if (earlier_stage->scope != SCOPE_RAIL || earlier_stage->link != stage->link)
            continue;
        for (int i = 0; i < earlier_round->group_count; i++) {
            const int *pair = earlier_round->groups[i].nodes;
            if (group_indexes[pair[0]] != NO_INDEX &&
                group_indexes[pair[0]] == group_indexes[pair[1]])
                round_indexes[group_indexes[pair[0]]] = (int)(earlier_round - check->rounds);
        }
    }
    return round_indexes;
}
