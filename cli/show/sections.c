/* The state and text that the sections of a report's page share. */
#include "cli/show/sections.h"

#include "policy/report/report_text.h"

struct render_context create_render_context(const struct renderer *renderer,
                                            const struct report *report, const char *node_name)
{
    struct render_context context = {renderer, report, node_name, create_bandwidth_matrix(report)};
    for (int i = 0; i < report_count_flagged(report); i++)
        name_index_set(&context.flagged_index_by_name, report_get_flagged(report, i)->node_name, i);
    return context;
}

void render_context_free(struct render_context *context)
{
    matrix_free(&context->matrix);
    name_index_free(&context->flagged_index_by_name);
}

const char *get_flagged_status_text(const struct report *report, int flagged_index)
{
    enum applied_action action = report_get_flagged(report, flagged_index)->action;
    if (action != APPLIED_ACTION_NONE)
        return get_applied_action_text(action);
    return flagged_index < report->faulty_node_count ? "faulty" : "suspect";
}

const char *get_outcome_text(enum outcome outcome)
{
    if (outcome == OUTCOME_OK)
        return "";
    return outcome == OUTCOME_INCONCLUSIVE ? "inconclusive" : outcome_names[outcome];
}

char *describe_missed_threshold(const struct missed_threshold *miss)
{
    const struct test_descriptor *test = get_test(miss->test);
    return xformat("%s at %s: %s %s (min %s)%s", test->name, format_size(miss->bytes).text,
                   format_measurement(miss->best_value).text, test->metric->unit,
                   format_measurement(miss->threshold).text,
                   miss->is_never_met ? ", which these nodes have never met" : "");
}
