/* Prints the state of all nodes: their latest degradations, and then their latest measurements. */
#include "cli/history/cluster_page.h"

#include <string.h>

#include "cli/render/test_label.h"

enum {
    MAX_INTERVAL_ROW_COUNT = 20,
    MAX_TABLE_NODE_COUNT = 32, /* a larger cluster gets a heat map instead */
    /* The table can have a column for each test and GPU: see get_column_index(). */
    MAX_COLUMN_COUNT = TEST_COUNT * MAX_GPUS_PER_NODE,
};

/* A node with its last degraded interval. */
struct interval_row {
    const struct node_summary *node;
    const struct degraded_interval *interval;
};

/* Ongoing intervals come first, then those that flagged the node, and then the most recent. */
static int compare_interval_rows(const void *left, const void *right)
{
    const struct interval_row *left_row = left, *right_row = right;
    const struct degraded_interval *first = left_row->interval, *second = right_row->interval;
    if ((first->end_time == 0) != (second->end_time == 0))
        return first->end_time == 0 ? -1 : 1;
    if ((first->flag_status == FLAG_STATUS_NONE) != (second->flag_status == FLAG_STATUS_NONE))
        return first->flag_status == FLAG_STATUS_NONE ? 1 : -1;
    if (first->start_time != second->start_time)
        return first->start_time > second->start_time ? -1 : 1;
    return strverscmp(left_row->node->node_name, right_row->node->node_name);
}

static void print_intervals(const struct renderer *renderer, const struct cluster_summary *cluster)
{
    AUTO_FREE struct interval_row *rows = xcalloc((size_t)cluster->node_count, sizeof *rows);
    int row_count = 0;
    for (int i = 0; i < cluster->node_count; i++) {
        const struct node_summary *node = &cluster->nodes[i];
        if (node->intervals.count > 0)
            rows[row_count++] =
                (struct interval_row){node, &node->intervals.items[node->intervals.count - 1]};
    }
    if (row_count == 0)
        return;
    qsort(rows, (size_t)row_count, sizeof *rows, compare_interval_rows);
    enum { LEADING_COLUMN_COUNT = 2 };
    CLEANUP(table_free) struct table table = table_create("Node|>Count|" INTERVAL_COLUMNS);
    for (int i = 0; i < row_count && i < MAX_INTERVAL_ROW_COUNT; i++) {
        table_add_cell(&table, "%s", rows[i].node->node_name);
        table_add_cell(&table, "%d", rows[i].node->intervals.count);
        add_interval_cells(&table, rows[i].interval);
    }
    table_move_unit_to_heading(&table, LEADING_COLUMN_COUNT + INTERVAL_UNIT_COLUMN);
    render_heading(renderer, "Latest degradation of each node");
    render_table(renderer, &table);
    if (row_count > MAX_INTERVAL_ROW_COUNT)
        render_paragraph(renderer, "%d more nodes have degradations; --json has all.",
                         row_count - MAX_INTERVAL_ROW_COUNT);
}

/* Returns an index below MAX_COLUMN_COUNT for the test and GPU of `key`, or NO_INDEX if the table
 * has no column for it. */
static int get_column_index(const struct measurement_key *key)
{
    enum scope scope = get_test_scope(key->test);
    int gpu_index = is_per_gpu_scope(scope) ? key->slurm_gpu_index : 0;
    if (!is_per_node_scope(scope) || get_stage(get_test(key->test)->stage)->is_concurrent ||
        gpu_index < 0 || gpu_index >= MAX_GPUS_PER_NODE)
        return NO_INDEX;
    return (int)key->test * MAX_GPUS_PER_NODE + gpu_index;
}

/* Stores each latest measurement of `node` in `measurements` at its column index, unless that
 * element has one of a larger size. */
static void
assign_measurements_to_columns(const struct node_summary *node,
                               const struct timed_measurement *measurements[MAX_COLUMN_COUNT])
{
    for (int i = 0; i < node->latest_measurements.count; i++) {
        const struct timed_measurement *item = &node->latest_measurements.items[i];
        int column_index = get_column_index(&item->measurement.key);
        if (column_index != NO_INDEX &&
            (!measurements[column_index] ||
             item->measurement.key.bytes >= measurements[column_index]->measurement.key.bytes))
            measurements[column_index] = item;
    }
}

static void add_measurement_cell(struct table *table, const struct node_summary *node,
                                 const struct timed_measurement *item)
{
    /* A rail that hangs has no measurement, and an older one would make it appear healthy. */
    if (!item || (node->flag_status != FLAG_STATUS_NONE && item->time < node->time)) {
        table_add_measurement(table, 0);
        return;
    }
    const struct measurement *measurement = &item->measurement;
    double expected = measurement->baseline > 0 ? measurement->baseline : measurement->peer_median;
    table_add_measurement(table, measurement->value)->severity =
        classify_shortfall(measurement->value, expected, measurement->threshold);
}

/* The table has a column for each element of `cluster_measurements` that is not null. */
static void add_node_row(struct table *table, const struct node_summary *node,
                         const struct timed_measurement *const *cluster_measurements)
{
    const struct timed_measurement *measurements[MAX_COLUMN_COUNT] = {};
    assign_measurements_to_columns(node, measurements);
    table_add_cell(table, "%s", node->node_name);
    table_add_cell(table, "%s", format_local_time(node->time, TIME_FORMAT_WITH_MINUTES).text);
    for (int column_index = 0; column_index < MAX_COLUMN_COUNT; column_index++)
        if (cluster_measurements[column_index])
            add_measurement_cell(table, node, measurements[column_index]);
    table_add_owned_cell(table, format_flag_status(node->flag_status, node->cause_id))->severity =
        node->flag_status == FLAG_STATUS_NONE ? SEVERITY_NONE : SEVERITY_FAILED;
}

static struct table create_measurement_table(const struct cluster_summary *cluster)
{
    const struct timed_measurement *cluster_measurements[MAX_COLUMN_COUNT] = {};
    for (int i = 0; i < cluster->node_count; i++)
        assign_measurements_to_columns(&cluster->nodes[i], cluster_measurements);
    struct table table = table_create("Node|Last check");
    for (int column_index = 0; column_index < MAX_COLUMN_COUNT; column_index++) {
        if (!cluster_measurements[column_index])
            continue;
        const struct measurement_key *key = &cluster_measurements[column_index]->measurement.key;
        char *heading = format_series_name(key);
        append_nondefault_unit(&heading, key->test);
        table_add_column(&table, heading, true);
    }
    table_add_column(&table, xstrdup("Status"), false);
    for (int i = 0; i < cluster->node_count; i++)
        add_node_row(&table, &cluster->nodes[i], cluster_measurements);
    return table;
}

static void print_measurements(const struct renderer *renderer,
                               const struct cluster_summary *cluster)
{
    render_heading(renderer, "Latest measurements, %s", busbw_metric.unit);
    bool is_large = cluster->node_count > MAX_TABLE_NODE_COUNT;
    if (is_large && !renderer->print_heat_map) {
        render_paragraph(renderer, "--html has a heat map of all %d nodes.", cluster->node_count);
        return;
    }
    CLEANUP(table_free) struct table table = create_measurement_table(cluster);
    if (is_large)
        renderer->print_heat_map(&table);
    else
        render_table(renderer, &table);
}

static void print_title(const struct renderer *renderer, const struct cluster_summary *cluster)
{
    int flagged_count = 0, degraded_count = 0;
    for (int i = 0; i < cluster->node_count; i++) {
        if (cluster->nodes[i].flag_status != FLAG_STATUS_NONE)
            flagged_count++;
        else if (has_ongoing_interval(&cluster->nodes[i].intervals))
            degraded_count++;
    }
    AUTO_FREE char *title =
        xformat("%d node%s: %d flagged, %d degraded but not flagged", cluster->node_count,
                get_plural_suffix(cluster->node_count), flagged_count, degraded_count);
    renderer->begin_page(title, flagged_count > 0    ? PAGE_STATUS_ERROR
                                : degraded_count > 0 ? PAGE_STATUS_WARNING
                                                     : PAGE_STATUS_OK);
}

void print_cluster_page(const struct renderer *renderer, const struct cluster_summary *cluster)
{
    print_title(renderer, cluster);
    print_intervals(renderer, cluster);
    print_measurements(renderer, cluster);
    renderer->end_page();
}
