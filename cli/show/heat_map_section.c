/* The section of a report's page that has the matrix of per-node results. */
#include <math.h>

#include "cli/render/test_label.h"
#include "cli/show/sections.h"

enum {
    MAX_TABLE_NODE_COUNT = 32, /* a larger job gets a table of its worst nodes, and a heat map */
    WORST_NODE_COUNT = 10,
};

struct ranked_row {
    int row;
    bool has_priority; /* the node is flagged, or was requested */
    double score;      /* from matrix_find_worst_column() */
};

static int compare_worst_first(const void *left, const void *right)
{
    const struct ranked_row *first = left, *second = right;
    if (first->has_priority != second->has_priority)
        return first->has_priority ? -1 : 1;
    if (first->score != second->score)
        return first->score < second->score ? -1 : 1;
    return first->row - second->row;
}

static int find_flagged_index(const struct render_context *context, int row)
{
    return name_index_find(&context->flagged_index_by_name, context->report->nodes[row].name);
}

/* Returns the number of matrix columns from `column` on that share one column of the table. A test
 * whose rails run together gets one column for all, so that the table fits a terminal. */
static int count_merged_columns(const struct bandwidth_matrix *matrix, int column)
{
    enum test test = matrix->columns[column].test;
    return get_stage(get_test(test)->stage)->is_concurrent ? matrix->tests[test].column_count : 1;
}

/* Returns the worst for `row` among the columns that count_merged_columns() merges with `first`. */
static int select_merged_column(const struct bandwidth_matrix *matrix, int row, int first)
{
    int worst = first;
    for (int column = first + 1; column < first + count_merged_columns(matrix, first); column++) {
        enum severity severity = matrix_get_severity(matrix, row, column);
        enum severity worst_severity = matrix_get_severity(matrix, row, worst);
        if (severity > worst_severity ||
            (severity == worst_severity && matrix_get_cell(matrix, row, column)->value <
                                               matrix_get_cell(matrix, row, worst)->value))
            worst = column;
    }
    return worst;
}

static struct table create_empty_table(const struct bandwidth_matrix *matrix)
{
    struct table table = table_create("Node");
    for (int column = 0; column < matrix->column_count;
         column += count_merged_columns(matrix, column)) {
        enum test test = matrix->columns[column].test;
        char *heading = count_merged_columns(matrix, column) > 1
                            ? xstrdup(get_test(test)->name)
                            : matrix_format_column_name(matrix, column);
        append_nondefault_unit(&heading, test);
        table_add_column(&table, heading, true);
    }
    table_add_column(&table, xstrdup("Status"), false);
    return table;
}

static void add_node_row(struct table *table, const struct render_context *context, int row)
{
    const struct bandwidth_matrix *matrix = &context->matrix;
    table_add_cell(table, "%s", context->report->nodes[row].name);
    for (int first = 0; first < matrix->column_count;
         first += count_merged_columns(matrix, first)) {
        int column = select_merged_column(matrix, row, first);
        const struct matrix_cell *result = matrix_get_cell(matrix, row, column);
        struct table_cell *cell =
            result->outcome == OUTCOME_OK
                ? table_add_measurement(table, result->value)
                : table_add_cell(table, "%s", get_outcome_text(result->outcome));
        cell->severity = matrix_get_severity(matrix, row, column);
    }
    int flagged_index = find_flagged_index(context, row);
    if (flagged_index == NO_INDEX)
        table_add_cell(table, "%s", "");
    else
        table_add_cell(table, "%s (%s)", get_flagged_status_text(context->report, flagged_index),
                       report_get_flagged(context->report, flagged_index)->cause.id);
}

static struct table create_full_table(const struct render_context *context)
{
    struct table table = create_empty_table(&context->matrix);
    for (int row = 0; row < context->report->node_count; row++)
        add_node_row(&table, context, row);
    return table;
}

static struct table create_worst_nodes_table(const struct render_context *context)
{
    int row_count = context->report->node_count;
    AUTO_FREE struct ranked_row *ranking = xcalloc((size_t)row_count, sizeof *ranking);
    for (int row = 0; row < row_count; row++) {
        ranking[row] = (struct ranked_row){row, find_flagged_index(context, row) != NO_INDEX};
        matrix_find_worst_column(&context->matrix, row, &ranking[row].score);
    }
    int requested_row = matrix_find_row(&context->matrix, context->node_name);
    if (requested_row != NO_INDEX)
        ranking[requested_row] = (struct ranked_row){requested_row, true, -INFINITY};
    qsort(ranking, (size_t)row_count, sizeof *ranking, compare_worst_first);
    struct table table = create_empty_table(&context->matrix);
    for (int i = 0; i < WORST_NODE_COUNT; i++)
        add_node_row(&table, context, ranking[i].row);
    return table;
}

static void print_test_summary(const struct render_context *context, enum test test)
{
    const struct matrix_test *summary = &context->matrix.tests[test];
    if (summary->median <= 0)
        return;
    AUTO_FREE char *threshold =
        summary->threshold > 0
            ? xformat("threshold %s", format_measurement(summary->threshold).text)
            : xstrdup("no threshold");
    bool is_merged = count_merged_columns(&context->matrix, summary->first_column) > 1;
    render_paragraph(context->renderer, "%s at %s: median %s %s, %s%s",
                     is_merged ? get_test(test)->name : get_test(test)->title,
                     format_size(summary->bytes).text, format_measurement(summary->median).text,
                     get_test(test)->metric->unit, threshold,
                     is_merged ? "; its column has each node's worst GPU" : "");
}

void print_heat_map_section(const struct render_context *context)
{
    const struct renderer *renderer = context->renderer;
    int node_count = context->report->node_count;
    if (node_count == 0 || context->matrix.column_count == 0)
        return;
    render_heading(renderer, "Results by node, %s", busbw_metric.unit);
    render_paragraph(
        renderer,
        "Each node's best result, compared with the threshold, the median and its baseline.");
    for (enum test test = 0; test < TEST_COUNT; test++)
        print_test_summary(context, test);
    bool is_large = node_count > MAX_TABLE_NODE_COUNT;
    if (is_large)
        render_paragraph(renderer, "These are the worst %d of %d nodes%s", WORST_NODE_COUNT,
                         node_count,
                         renderer->print_heat_map ? "." : "; --html has a heat map of all.");
    CLEANUP(table_free)
    struct table table = is_large ? create_worst_nodes_table(context) : create_full_table(context);
    render_table(renderer, &table);
    if (is_large && renderer->print_heat_map) {
        render_heading(renderer, "All %d nodes", node_count);
        CLEANUP(table_free) struct table full_table = create_full_table(context);
        renderer->print_heat_map(&full_table);
    }
}
