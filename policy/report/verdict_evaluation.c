/* Computes the verdict: applies the rules, and adds the warnings that need no failed test. */
#include "policy/report/verdict_evaluation.h"

#include "policy/report/inventory_failures.h"
#include "policy/report/result_text.h"
#include "policy/report/verdict_builder.h"
#include "policy/report/verdict_rules.h"

/* One passed trial makes a node pass, but wrong data is too serious to be left out. */
static void add_transient_wrong_data_warning(struct verdict_builder *builder)
{
    const struct check *check = builder->check;
    if (builder->verdict.has_hard_failure)
        return;
    for (int trial_index = 0; trial_index < check->trial_count; trial_index++) {
        const struct trial *trial = &check->trials[trial_index];
        if (trial->outcome != OUTCOME_WRONG_DATA)
            continue;
        const struct cause *cause = find_cause(SYMPTOM_SET(SYMPTOM_WRONG_DATA_ONCE));
        const struct group *group = get_trial_group(check, trial);
        for (int i = 0; i < group->node_count; i++)
            add_warning(builder, cause, group->nodes[i]);
        return;
    }
}

struct verdict compute_verdict(const struct check_analysis *analysis)
{
    CLEANUP(uplink_analysis_free)
    struct uplink_analysis uplinks = analyze_uplinks(get_stage_analysis(analysis, STAGE_RAIL));
    struct verdict_builder builder = {
        .analysis = analysis, .check = analysis->check, .uplinks = &uplinks};
    apply_verdict_rules(&builder);
    if (builder.verdict.kind == VERDICT_PASS)
        builder.verdict.summary = format_pass_summary(analysis->check);
    add_inventory_warnings(&builder);
    if (have_most_nodes_regressed(analysis))
        add_warning(&builder, find_cause(SYMPTOM_SET(SYMPTOM_SHARED_REGRESSION)), NO_INDEX);
    add_transient_wrong_data_warning(&builder);
    return builder.verdict;
}
