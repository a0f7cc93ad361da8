/* Selects the trials and steps that a report lists, and converts them to test results. */
#include "policy/report/test_results.h"

#include <math.h>

#include "policy/analysis/regression.h"
#include "policy/report/result_text.h"

struct result_builder {
    struct report *report;
    const struct check_analysis *analysis;
    /* For each stage, the index of its first round, or 0 until that has been seen. Round 0 always
     * starts the workers. */
    int first_round_indexes[STAGE_COUNT];
    /* Whether a listed trial has passed, for each stage, node and rail. Null in a small job. */
    bool (*has_listed_pass)[STAGE_COUNT][MAX_GPUS_PER_NODE];
};

static bool has_per_node_results(enum stage stage)
{
    return stage != STAGE_START && is_per_node_scope(get_stage(stage)->scope);
}

/* A `step_index` equal to the trial's `step_result_count` selects the step at which it failed. */
static void add_result(const struct result_builder *builder, const struct trial *trial,
                       int step_index)
{
    const struct check *check = builder->analysis->check;
    const struct round *round = get_trial_round(check, trial);
    const struct group *group = get_trial_group(check, trial);
    bool is_complete = step_index < trial->step_result_count;
    const struct step *step =
        is_complete ? &round->steps[step_index] : get_failed_step(check, trial);
    struct step_result step_result =
        is_complete ? trial->step_results[step_index] : (struct step_result){};
    struct test_result *result = PUSH(builder->report->results, builder->report->result_count);
    *result = (struct test_result){
        .test = step->test,
        .bytes = step->bytes,
        .value = isfinite(step_result.value) ? step_result.value : 0,
        .threshold = isfinite(step_result.threshold) ? step_result.threshold : 0,
        .round_number = builder->report->round_count,
        .rail_index = trial->rail_index,
        .disabled_feature = round->disabled_feature,
        .outcome = is_complete ? OUTCOME_OK : trial->outcome,
        .detail = is_complete ? nullptr : format_trial_error(check, trial),
    };
    if (has_per_node_results(round->stage))
        result->baseline = get_trial_baseline(get_stage_analysis(builder->analysis, round->stage),
                                              trial, step_index);
    for (int i = 0; i < group->node_count; i++)
        strings_add(&result->node_names, xstrdup(check->nodes[group->nodes[i]].name));
}

static bool is_last_step_of_test(const struct round *round, int step_index)
{
    return step_index + 1 == round->step_count ||
           round->steps[step_index + 1].test != round->steps[step_index].test;
}

/* A test with per-node results has a trial for each node or GPU, so only the sizes that are
 * evaluated are listed: its largest, and those with a threshold. */
static void add_trial_results(const struct result_builder *builder, const struct trial *trial)
{
    const struct round *round = get_trial_round(builder->analysis->check, trial);
    for (int i = 0; i < trial->step_result_count; i++)
        if (!has_per_node_results(round->stage) || is_last_step_of_test(round, i) ||
            trial->step_results[i].threshold > 0)
            add_result(builder, trial, i);
    if (trial->outcome != OUTCOME_OK)
        add_result(builder, trial, trial->step_result_count);
}

static bool is_flagged_by_own_tests(const struct check_analysis *analysis, int node_index)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct stage_analysis *results =
            has_per_node_results(stage) ? get_stage_analysis(analysis, stage) : nullptr;
        if (results && results->node_results[node_index].status >= NODE_STATUS_SUSPECT)
            return true;
    }
    return false;
}

/* Returns true if the report lists the trial at `trial_index`. With a threshold that is too high,
 * every node of a large job repeats its tests many times. So a repeated trial that completed is
 * listed only if it is a node's first pass, or involves a flagged node. */
static bool select_trial(const struct result_builder *builder, int trial_index)
{
    const struct check *check = builder->analysis->check;
    const struct trial *trial = &check->trials[trial_index];
    const struct round *round = get_trial_round(check, trial);
    const struct group *group = get_trial_group(check, trial);
    /* NCCL used another link than the one that the test is named after. */
    if (group->node_count == 2 &&
        !can_nodes_pair(check, round->stage, group->nodes[0], group->nodes[1]))
        return false;
    if (!builder->has_listed_pass || !has_per_node_results(round->stage) ||
        round->disabled_feature != FEATURE_NONE || trial->outcome != OUTCOME_OK)
        return true;
    bool is_selected = trial->round_index == builder->first_round_indexes[round->stage];
    bool has_passed =
        get_stage_analysis(builder->analysis, round->stage)->trial_passed[trial_index];
    for (int i = 0; i < group->node_count; i++) {
        bool *has_listed_pass =
            &builder->has_listed_pass[group->nodes[i]][round->stage][trial->rail_index];
        is_selected = is_selected || (has_passed && !*has_listed_pass) ||
                      is_flagged_by_own_tests(builder->analysis, group->nodes[i]);
        *has_listed_pass |= has_passed;
    }
    return is_selected;
}

void add_test_results(struct report *report, const struct check_analysis *analysis)
{
    const struct check *check = analysis->check;
    struct result_builder builder = {report, analysis};
    AUTO_FREE void *pass_flags = nullptr;
    if (check->node_count > MAX_FULLY_LISTED_NODE_COUNT)
        pass_flags = xcalloc((size_t)check->node_count, sizeof *builder.has_listed_pass);
    builder.has_listed_pass = pass_flags;
    for (int trial_index = 0; trial_index < check->trial_count; trial_index++) {
        const struct trial *trial = &check->trials[trial_index];
        const struct round *round = get_trial_round(check, trial);
        if (round->stage == STAGE_START)
            continue;
        if (builder.first_round_indexes[round->stage] == 0)
            builder.first_round_indexes[round->stage] = trial->round_index;
        if (trial_index == round->first_trial_index)
            report->round_count++;
        if (select_trial(&builder, trial_index))
            add_trial_results(&builder, trial);
    }
}
