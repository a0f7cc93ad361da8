/* The sections of a report's page that list single results: the evidence against each flagged node
 * and for each finding, and the remaining failures. */
#include <math.h>
#include <string.h>

#include "cli/show/sections.h"
#include "policy/report/result_text.h"

enum {
    MAX_DETAILED_NODE_COUNT = 5, /* further flagged nodes get one row each */
    MAX_RESULT_ROW_COUNT = 20,
};

/* The first columns of both tables, which add_result_cells() fills. */
#define RESULT_COLUMNS ">Round|Test|>Size|>Result|Unit"
enum { UNIT_COLUMN = 4 };

static char *format_result_test(const struct bandwidth_matrix *matrix,
                                const struct test_result *result)
{
    int column = matrix_find_column(matrix, result);
    char *text = column == NO_INDEX ? xstrdup(get_test(result->test)->name)
                                    : matrix_format_column_name(matrix, column);
    if (result->disabled_feature != FEATURE_NONE)
        xappend(&text, " without %s", feature_names[result->disabled_feature]);
    return text;
}

static enum severity get_result_severity(const struct bandwidth_matrix *matrix,
                                         const struct test_result *result)
{
    if (result->outcome != OUTCOME_OK)
        return is_hard_failure_outcome(result->outcome) ? SEVERITY_FAILED : SEVERITY_NONE;
    const struct matrix_test *test = &matrix->tests[result->test];
    double median = result->bytes == test->bytes ? test->median : 0;
    return classify_shortfall(result->value, fmax(median, result->baseline), result->threshold);
}

static void add_result_cells(struct table *table, const struct bandwidth_matrix *matrix,
                             const struct test_result *result)
{
    table_add_cell(table, "%d", result->round_number);
    table_add_owned_cell(table, format_result_test(matrix, result));
    table_add_cell(table, "%s", format_size(result->bytes).text);
    struct table_cell *cell = result->outcome == OUTCOME_OK
                                  ? table_add_measurement(table, result->value)
                                  : table_add_cell(table, "%s", get_outcome_text(result->outcome));
    cell->severity = get_result_severity(matrix, result);
    table_add_cell(table, "%s", get_test(result->test)->metric->unit);
}

/* `result_count` includes the results that MAX_RESULT_ROW_COUNT excludes from `table`. */
static void print_result_table(const struct renderer *renderer, struct table *table,
                               int result_count)
{
    table_move_unit_to_heading(table, UNIT_COLUMN);
    render_table(renderer, table);
    if (result_count > MAX_RESULT_ROW_COUNT)
        render_paragraph(renderer, "--json has %d more such results.",
                         result_count - MAX_RESULT_ROW_COUNT);
}

/* The peer's best result shows which node of a slow pair is faulty. */
static void add_peer_cells(struct table *table, const struct bandwidth_matrix *matrix,
                           const struct test_result *result, const char *node_name)
{
    CLEANUP(strings_free) struct strings peers = {};
    for (int i = 0; i < result->node_names.count; i++)
        if (strcmp(result->node_names.items[i], node_name) != 0)
            strings_add(&peers, xstrdup(result->node_names.items[i]));
    table_add_owned_cell(table, format_name_list(&peers));
    int column = matrix_find_column(matrix, result);
    int row = peers.count == 1 ? matrix_find_row(matrix, peers.items[0]) : NO_INDEX;
    bool has_cell = row != NO_INDEX && column != NO_INDEX;
    table_add_measurement(table, has_cell ? matrix_get_cell(matrix, row, column)->value : 0);
}

/* Returns the column that shows the fault of `flagged`: the worst of its flagged GPU, or else the
 * node's worst. Returns NO_INDEX if all are normal. */
static int find_evidence_column(const struct bandwidth_matrix *matrix,
                                const struct flagged_entry *flagged)
{
    int row = matrix_find_row(matrix, flagged->node_name);
    if (row == NO_INDEX)
        return NO_INDEX;
    int gpu_column = NO_INDEX;
    enum severity max_severity = SEVERITY_NORMAL;
    for (int column = 0; flagged->slurm_gpu_index != NO_INDEX && column < matrix->column_count;
         column++)
        if (matrix_get_slurm_gpu_index(matrix, row, column) == flagged->slurm_gpu_index &&
            matrix_get_severity(matrix, row, column) > max_severity) {
            max_severity = matrix_get_severity(matrix, row, column);
            gpu_column = column;
        }
    if (gpu_column != NO_INDEX)
        return gpu_column;
    int column = matrix_find_worst_column(matrix, row, nullptr);
    return column != NO_INDEX && matrix_get_severity(matrix, row, column) > SEVERITY_NORMAL
               ? column
               : NO_INDEX;
}

static bool is_failure_or_retry(const struct test_result *result)
{
    return result->outcome != OUTCOME_OK || result->disabled_feature != FEATURE_NONE;
}

static bool is_evidence(const struct bandwidth_matrix *matrix, const struct test_result *result,
                        int evidence_column)
{
    int column = matrix_find_column(matrix, result);
    if (column == NO_INDEX)
        return is_failure_or_retry(result);
    return column == evidence_column &&
           (is_failure_or_retry(result) || result->bytes == matrix->tests[result->test].bytes);
}

static void print_evidence_results(const struct render_context *context,
                                   const struct flagged_entry *flagged)
{
    const struct bandwidth_matrix *matrix = &context->matrix;
    int evidence_column = find_evidence_column(matrix, flagged), result_count = 0;
    CLEANUP(table_free)
    struct table table =
        table_create(RESULT_COLUMNS "|>Threshold|>Baseline|Peer|>Peer's best|Detail");
    for (int i = 0; i < context->report->result_count; i++) {
        const struct test_result *result = &context->report->results[i];
        if (!is_evidence(matrix, result, evidence_column) ||
            !strings_contain(&result->node_names, flagged->node_name) ||
            result_count++ >= MAX_RESULT_ROW_COUNT)
            continue;
        add_result_cells(&table, matrix, result);
        table_add_measurement(&table, result->threshold);
        table_add_measurement(&table, result->baseline);
        add_peer_cells(&table, matrix, result, flagged->node_name);
        table_add_cell(&table, "%s", or_empty(result->detail));
    }
    print_result_table(context->renderer, &table, result_count);
}

/* Allocates "GPU 5 (UUID), NIC mlx5_5, switch s2", or the known parts of it. */
static char *describe_location(const struct report *report, const struct flagged_entry *flagged)
{
    if (flagged->slurm_gpu_index == NO_INDEX)
        return xstrdup(or_empty(flagged->nic_name));
    char *text = xformat("GPU %d", flagged->slurm_gpu_index);
    const struct inventory_entry *node = report_find_node(report, flagged->node_name);
    struct gpu_entry gpu = {};
    for (int i = 0; node && i < node->gpu_count; i++)
        if (node->gpus[i].slurm_index == flagged->slurm_gpu_index)
            gpu = node->gpus[i];
    if (*or_empty(gpu.uuid))
        xappend(&text, " (%s)", gpu.uuid);
    if (*or_empty(flagged->nic_name))
        xappend(&text, ", NIC %s", flagged->nic_name);
    if (*or_empty(flagged->nic_name) && *or_empty(gpu.switch_name))
        xappend(&text, ", switch %s", gpu.switch_name);
    return text;
}

/* Adds a row for each failure that the node of `flagged` had not resolved before this check. */
static void add_prior_failure_rows(struct table *table, const struct report *report,
                                   const struct flagged_entry *flagged)
{
    const struct inventory_entry *node = report_find_node(report, flagged->node_name);
    if (!node || !node->prior)
        return;
    int start_count = node->prior->failed_start_count;
    if (start_count > 0) {
        AUTO_FREE char *text =
            xformat("did not start in %d check%s", start_count, get_plural_suffix(start_count));
        table_add_key_value(table, "Earlier", text);
    }
    for (int i = 0; i < node->prior->failure_count; i++) {
        const struct prior_failure *failure = &node->prior->failures[i];
        if (failure->check_count == 0 || (failure->stage == STAGE_START && start_count > 0))
            continue;
        AUTO_FREE char *text =
            xformat("failed %s in %d check%s since %s", get_stage(failure->stage)->name,
                    failure->check_count, get_plural_suffix(failure->check_count),
                    format_local_time(failure->first_time, TIME_FORMAT_WITH_SECONDS).text);
        table_add_key_value(table, "Earlier", text);
    }
}

static void print_flagged_node(const struct render_context *context, int flagged_index)
{
    const struct flagged_entry *flagged = report_get_flagged(context->report, flagged_index);
    render_heading(context->renderer, "%s %s: %s", flagged->node_name,
                   get_flagged_status_text(context->report, flagged_index),
                   flagged->cause.description);
    AUTO_FREE char *location = describe_location(context->report, flagged);
    CLEANUP(table_free) struct table table = table_create_key_value();
    table_add_key_value(&table, "Cause", flagged->cause.id);
    table_add_key_value(&table, "Location", location);
    table_add_key_value(&table, "Evidence", flagged->evidence);
    if (flagged->threshold_miss.is_never_met) {
        AUTO_FREE char *miss = describe_missed_threshold(&flagged->threshold_miss);
        table_add_key_value(&table, "Threshold", miss);
    }
    add_prior_failure_rows(&table, context->report, flagged);
    table_add_key_value(&table, "Rule", flagged->rule_id);
    table_add_key_value(&table, "Reason", flagged->reason);
    table_add_key_value(&table, "Not drained", flagged->skip_reason);
    table_add_key_value(&table, "Remediation", flagged->cause.remediation);
    render_table(context->renderer, &table);
    print_evidence_results(context, flagged);
}

/* If a node was requested, only that one is printed in detail. */
void print_evidence_section(const struct render_context *context)
{
    const struct report *report = context->report;
    int requested_index = name_index_find(&context->flagged_index_by_name, context->node_name);
    CLEANUP(table_free) struct table table = table_create("Node|Status|Cause|Reason");
    for (int i = 0; i < report_count_flagged(report); i++) {
        if (requested_index == NO_INDEX ? i < MAX_DETAILED_NODE_COUNT : i == requested_index) {
            print_flagged_node(context, i);
            continue;
        }
        const struct flagged_entry *flagged = report_get_flagged(report, i);
        table_add_cell(&table, "%s", flagged->node_name);
        table_add_cell(&table, "%s", get_flagged_status_text(report, i));
        table_add_cell(&table, "%s", flagged->cause.id);
        table_add_cell(&table, "%s", flagged->reason);
    }
    if (table_get_row_count(&table) > 0)
        render_heading(context->renderer, "Other flagged nodes");
    render_table(context->renderer, &table);
}

/* Returns the switch of the node at `position` in `result`, a result of a rail, or "" if that is
 * unknown. */
static const char *get_result_switch_name(const struct bandwidth_matrix *matrix,
                                          const struct test_result *result, int position)
{
    int row = position < result->node_names.count
                  ? matrix_find_row(matrix, result->node_names.items[position])
                  : NO_INDEX;
    if (row == NO_INDEX || result->rail_index >= matrix->report->nodes[row].gpu_count)
        return "";
    return or_empty(matrix->report->nodes[row].gpus[result->rail_index].switch_name);
}

/* Prints the rail results that cross the uplinks of any of `switch_names`. */
static void print_crossing_results(const struct render_context *context,
                                   const struct strings *switch_names)
{
    const struct bandwidth_matrix *matrix = &context->matrix;
    CLEANUP(table_free) struct table table = table_create(RESULT_COLUMNS "|>Threshold|From|To");
    int result_count = 0;
    for (int i = 0; i < context->report->result_count; i++) {
        const struct test_result *result = &context->report->results[i];
        if (result->test != TEST_RAIL || result->bytes != matrix->tests[TEST_RAIL].bytes)
            continue;
        const char *first = get_result_switch_name(matrix, result, 0);
        const char *second = get_result_switch_name(matrix, result, 1);
        if (!*first || !*second || strcmp(first, second) == 0 ||
            !(strings_contain(switch_names, first) || strings_contain(switch_names, second)) ||
            result_count++ >= MAX_RESULT_ROW_COUNT)
            continue;
        add_result_cells(&table, matrix, result);
        table_add_measurement(&table, result->threshold);
        table_add_cell(&table, "%s on %s", result->node_names.items[0], first);
        table_add_cell(&table, "%s on %s", result->node_names.items[1], second);
    }
    print_result_table(context->renderer, &table, result_count);
}

void print_findings_section(const struct render_context *context)
{
    for (int i = 0; i < context->report->finding_count; i++) {
        const struct finding_entry *finding = &context->report->findings[i];
        render_heading(context->renderer, "Finding: %s", finding->cause.description);
        AUTO_FREE char *node_names = format_name_list(&finding->node_names);
        AUTO_FREE char *switch_names = format_name_list(&finding->switch_names);
        CLEANUP(table_free) struct table table = table_create_key_value();
        table_add_key_value(&table, "Cause", finding->cause.id);
        table_add_key_value(&table, "Owner", owner_names[finding->owner]);
        table_add_key_value(&table, "Nodes", node_names);
        table_add_key_value(&table, "Switches", switch_names);
        for (int j = 0; j < finding->details.count && j < MAX_RESULT_ROW_COUNT; j++)
            table_add_key_value(&table, "Evidence", finding->details.items[j]);
        table_add_key_value(&table, "Remediation", finding->cause.remediation);
        render_table(context->renderer, &table);
        if (finding->switch_names.count > 0)
            print_crossing_results(context, &finding->switch_names);
    }
}

static bool has_flagged_node(const struct render_context *context, const struct test_result *result)
{
    for (int i = 0; i < result->node_names.count; i++)
        if (name_index_find(&context->flagged_index_by_name, result->node_names.items[i]) !=
            NO_INDEX)
            return true;
    return false;
}

void print_failures_section(const struct render_context *context)
{
    CLEANUP(table_free) struct table table = table_create(RESULT_COLUMNS "|Nodes|Detail");
    int result_count = 0;
    for (int i = 0; i < context->report->result_count; i++) {
        const struct test_result *result = &context->report->results[i];
        if (!is_failure_or_retry(result) || has_flagged_node(context, result) ||
            result_count++ >= MAX_RESULT_ROW_COUNT)
            continue;
        add_result_cells(&table, &context->matrix, result);
        table_add_owned_cell(&table, format_name_list(&result->node_names));
        table_add_cell(&table, "%s", or_empty(result->detail));
    }
    if (result_count > 0)
        render_heading(context->renderer, "%s and retries",
                       report_count_flagged(context->report) > 0 ? "Other failures" : "Failures");
    print_result_table(context->renderer, &table, result_count);
}
