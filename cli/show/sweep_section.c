/* The section of a report's page that has the results of each collective by message size. */
#include <math.h>

#include "cli/show/sections.h"
#include "policy/report/result_text.h"

#define SWEEP_COLUMNS "Test|>Size|>Result|Unit|>Threshold|>Baseline|Slowest group"
enum { UNIT_COLUMN = 3 };

struct sweep_item {
    const struct test_result *result;
    int group_index;
};

/* The results of one collective. A large job runs some collectives in several groups of nodes. */
struct collective_results {
    struct sweep_item *items; /* by size, then by group, then best first */
    int item_count;
    int group_count;
};

static void sweep_free(struct collective_results *sweep)
{
    free(sweep->items);
}

static bool is_sweep_result(const struct test_result *result)
{
    return !is_per_node_scope(get_test_scope(result->test)) &&
           result->disabled_feature == FEATURE_NONE;
}

static int compare_sweep_items(const void *left, const void *right)
{
    const struct sweep_item *first = left, *second = right;
    if (first->result->bytes != second->result->bytes)
        return first->result->bytes < second->result->bytes ? -1 : 1;
    if (first->group_index != second->group_index)
        return first->group_index - second->group_index;
    if (first->result->value != second->result->value)
        return first->result->value > second->result->value ? -1 : 1;
    return (first->result > second->result) - (first->result < second->result);
}

/* Returns the sweep of the test whose first result is at `first_index` in `report`. Only the groups
 * of that round count, because later groups come from fault isolation. */
static struct collective_results collect_sweep(const struct report *report, int first_index)
{
    const struct test_result *first = &report->results[first_index];
    struct collective_results sweep = {};
    CLEANUP(name_index_free) struct name_index group_by_node_list = {};
    for (int i = first_index; i < report->result_count; i++) {
        const struct test_result *result = &report->results[i];
        if (result->test != first->test || !is_sweep_result(result))
            continue;
        AUTO_FREE char *node_list = strings_join(&result->node_names, ",");
        int group_index = name_index_find(&group_by_node_list, node_list);
        if (group_index == NO_INDEX && result->round_number == first->round_number) {
            group_index = sweep.group_count++;
            name_index_set(&group_by_node_list, node_list, group_index);
        }
        if (group_index != NO_INDEX)
            *PUSH(sweep.items, sweep.item_count) = (struct sweep_item){result, group_index};
    }
    if (sweep.item_count > 1)
        qsort(sweep.items, (size_t)sweep.item_count, sizeof *sweep.items, compare_sweep_items);
    return sweep;
}

/* Returns the best result of the slowest group at the size of the item at `*index`, and advances
 * `*index` to the next size. */
static const struct test_result *select_slowest_group(const struct collective_results *sweep,
                                                      int *index)
{
    const struct test_result *slowest = sweep->items[*index].result;
    while (++*index < sweep->item_count && sweep->items[*index].result->bytes == slowest->bytes) {
        const struct sweep_item *item = &sweep->items[*index];
        bool is_best_of_group = item->group_index != item[-1].group_index;
        if (is_best_of_group && item->result->value < slowest->value)
            slowest = item->result;
    }
    return slowest;
}

static void add_row_and_chart_point(struct table *table, struct chart_list *charts,
                                    const struct test_result *result, bool has_multiple_groups)
{
    enum severity severity = SEVERITY_NONE;
    if (is_hard_failure_outcome(result->outcome))
        severity = SEVERITY_FAILED;
    else if (result->value > 0)
        severity = classify_shortfall(result->value, result->baseline, result->threshold);
    struct short_string size = format_size(result->bytes);
    chart_list_add_point(charts, (struct chart_point){.x = log2(fmax((double)result->bytes, 1)),
                                                      .label = xstrdup(size.text),
                                                      .value = result->value,
                                                      .threshold = result->threshold,
                                                      .baseline = result->baseline,
                                                      .severity = severity});

    table_add_cell(table, "%s", get_test(result->test)->name);
    table_add_cell(table, "%s", size.text);
    struct table_cell *cell = result->value > 0
                                  ? table_add_measurement(table, result->value)
                                  : table_add_cell(table, "%s", get_outcome_text(result->outcome));
    cell->severity = severity;
    table_add_cell(table, "%s", get_test(result->test)->metric->unit);
    table_add_measurement(table, result->threshold);
    table_add_measurement(table, result->baseline);
    table_add_owned_cell(table,
                         has_multiple_groups ? format_name_list(&result->node_names) : xstrdup(""));
}

static void add_sweep(struct table *table, struct chart_list *charts, const struct report *report,
                      int first_index)
{
    const struct test_descriptor *test = get_test(report->results[first_index].test);
    CLEANUP(sweep_free) struct collective_results sweep = collect_sweep(report, first_index);
    bool has_multiple_groups = sweep.group_count > 1;
    AUTO_FREE char *subject =
        has_multiple_groups ? xformat("%s, slowest of %d groups", test->name, sweep.group_count)
                            : xstrdup(test->name);
    chart_list_add_chart(charts, subject, test->metric->unit);
    for (int index = 0; index < sweep.item_count;)
        add_row_and_chart_point(table, charts, select_slowest_group(&sweep, &index),
                                has_multiple_groups);
}

void print_sweep_section(const struct render_context *context)
{
    const struct report *report = context->report;
    CLEANUP(table_free) struct table table = table_create(SWEEP_COLUMNS);
    CLEANUP(chart_list_free) struct chart_list charts = {};
    bool is_added[TEST_COUNT] = {};
    for (int i = 0; i < report->result_count; i++)
        if (is_sweep_result(&report->results[i]) && !is_added[report->results[i].test]) {
            is_added[report->results[i].test] = true;
            add_sweep(&table, &charts, report, i);
        }
    if (charts.count > 0)
        render_heading(context->renderer, "Collectives by message size");
    else if (report->node_count > 1 && report_count_flagged(report) > 0)
        render_paragraph(context->renderer, "The check ended before the collectives.");
    render_charts(context->renderer, &charts);
    table_move_unit_to_heading(&table, UNIT_COLUMN);
    render_table(context->renderer, &table);
}
