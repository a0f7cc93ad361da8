/* Builds and queries the matrix of per-node results. */
#include "cli/show/bandwidth_matrix.h"

#include <math.h>
#include <sys/param.h>

#include "cli/render/test_label.h"
#include "common/statistics.h"

/* Limits the passes over a report's results, as each size that is considered takes one. */
enum { MAX_SIZE_COUNT = 16 };
/* Subtracted from the score of a failed cell in matrix_find_worst_column(). */
static constexpr double FAILED_CELL_PENALTY = 1;

static bool is_cell_failed(const struct matrix_cell *cell)
{
    return cell->value > 0 ? cell->value < cell->threshold : is_hard_failure_outcome(cell->outcome);
}

int matrix_find_row(const struct bandwidth_matrix *matrix, const char *node_name)
{
    return name_index_find(&matrix->row_by_name, node_name);
}

static int get_column_offset(const struct test_result *result)
{
    return is_per_gpu_scope(get_test_scope(result->test)) ? result->rail_index : 0;
}

int matrix_find_column(const struct bandwidth_matrix *matrix, const struct test_result *result)
{
    const struct matrix_test *test = &matrix->tests[result->test];
    return test->column_count > 0 ? test->first_column + get_column_offset(result) : NO_INDEX;
}

static struct matrix_cell *get_mutable_cell(const struct bandwidth_matrix *matrix, int row,
                                            int column)
{
    return &matrix->cells[row * matrix->column_count + column];
}

const struct matrix_cell *matrix_get_cell(const struct bandwidth_matrix *matrix, int row,
                                          int column)
{
    return get_mutable_cell(matrix, row, column);
}

static double get_expected_value(const struct bandwidth_matrix *matrix, int row, int column)
{
    return fmax(matrix->tests[matrix->columns[column].test].median,
                matrix_get_cell(matrix, row, column)->baseline);
}

enum severity matrix_get_severity(const struct bandwidth_matrix *matrix, int row, int column)
{
    const struct matrix_cell *cell = matrix_get_cell(matrix, row, column);
    if (is_cell_failed(cell))
        return SEVERITY_FAILED;
    if (cell->value <= 0)
        return SEVERITY_NONE;
    return classify_shortfall(cell->value, get_expected_value(matrix, row, column), 0);
}

int matrix_find_worst_column(const struct bandwidth_matrix *matrix, int row, double *score)
{
    int worst_column = NO_INDEX;
    double worst_score = INFINITY;
    for (int column = 0; column < matrix->column_count; column++) {
        if (matrix_get_severity(matrix, row, column) == SEVERITY_NONE)
            continue;
        const struct matrix_cell *cell = matrix_get_cell(matrix, row, column);
        double ratio = cell->value > 0 ? cell->value / get_expected_value(matrix, row, column) : 0;
        double cell_score = is_cell_failed(cell) ? ratio - FAILED_CELL_PENALTY : ratio;
        if (cell_score < worst_score) {
            worst_score = cell_score;
            worst_column = column;
        }
    }
    if (score)
        *score = worst_score;
    return worst_column;
}

int matrix_get_slurm_gpu_index(const struct bandwidth_matrix *matrix, int row, int column)
{
    const struct inventory_entry *node = &matrix->report->nodes[row];
    int rail_index = matrix->columns[column].rail_index;
    if (!is_per_gpu_scope(get_test_scope(matrix->columns[column].test)) ||
        rail_index >= node->gpu_count)
        return NO_INDEX;
    return node->gpus[rail_index].slurm_index;
}

static char *format_gpu_label(const struct bandwidth_matrix *matrix, int column)
{
    int rail_index = matrix->columns[column].rail_index;
    int common_slurm_index = NO_INDEX;
    for (int row = 0; row < matrix->report->node_count; row++) {
        int slurm_index = matrix_get_slurm_gpu_index(matrix, row, column);
        if (slurm_index != NO_INDEX && common_slurm_index != NO_INDEX &&
            slurm_index != common_slurm_index)
            return xformat("#%d", rail_index + 1);
        common_slurm_index = MAX(common_slurm_index, slurm_index);
    }
    return xformat("%d", common_slurm_index == NO_INDEX ? rail_index : common_slurm_index);
}

char *matrix_format_column_name(const struct bandwidth_matrix *matrix, int column)
{
    AUTO_FREE char *gpu_label = format_gpu_label(matrix, column);
    return format_test_label(matrix->columns[column].test, gpu_label);
}

/* Retries with a disabled feature do not measure normal performance. */
static bool is_matrix_result(const struct test_result *result, enum test test)
{
    return result->test == test && result->disabled_feature == FEATURE_NONE;
}

/* A trial that failed at a smaller size never reached `bytes`, so its outcome counts too. */
static void update_cell(struct matrix_cell *cell, const struct test_result *result, uint64_t bytes)
{
    if (result->bytes == bytes && result->value > cell->value)
        *cell = (struct matrix_cell){result->value, result->threshold, result->baseline};
    else if (result->bytes <= bytes && cell->value == 0 && result->outcome != OUTCOME_OK &&
             !is_hard_failure_outcome(cell->outcome))
        cell->outcome = result->outcome;
}

/* Overwrites the cells of `test` with its results at `bytes`. Returns how many of them failed. */
static int fill_cells(struct bandwidth_matrix *matrix, enum test test, uint64_t bytes)
{
    const struct report *report = matrix->report;
    int first_column = matrix->tests[test].first_column;
    int end_column = first_column + matrix->tests[test].column_count;
    for (int row = 0; row < report->node_count; row++)
        for (int column = first_column; column < end_column; column++)
            *get_mutable_cell(matrix, row, column) = (struct matrix_cell){};
    for (int result_index = 0; result_index < report->result_count; result_index++) {
        const struct test_result *result = &report->results[result_index];
        for (int i = 0; is_matrix_result(result, test) && i < result->node_names.count; i++) {
            int row = matrix_find_row(matrix, result->node_names.items[i]);
            if (row != NO_INDEX)
                update_cell(get_mutable_cell(matrix, row, matrix_find_column(matrix, result)),
                            result, bytes);
        }
    }
    int failed_count = 0;
    for (int row = 0; row < report->node_count; row++)
        for (int column = first_column; column < end_column; column++)
            failed_count += is_cell_failed(matrix_get_cell(matrix, row, column));
    return failed_count;
}

/* Stores in `sizes` those at which `test` has a value, or else the largest that it attempted.
 * Returns their count, which is at least 1. */
static int list_sizes(const struct report *report, enum test test, uint64_t sizes[MAX_SIZE_COUNT])
{
    int size_count = 0;
    uint64_t max_bytes = 0;
    for (int i = 0; i < report->result_count; i++) {
        const struct test_result *result = &report->results[i];
        if (!is_matrix_result(result, test))
            continue;
        max_bytes = MAX(max_bytes, result->bytes);
        int size_index = 0;
        while (size_index < size_count && sizes[size_index] != result->bytes)
            size_index++;
        if (size_index == size_count && size_count < MAX_SIZE_COUNT && result->value > 0)
            sizes[size_count++] = result->bytes;
    }
    if (size_count == 0)
        sizes[size_count++] = max_bytes;
    return size_count;
}

/* Returns the size at which most cells of `test` fail, and among those the largest. */
static uint64_t select_size(struct bandwidth_matrix *matrix, enum test test)
{
    uint64_t sizes[MAX_SIZE_COUNT];
    int size_count = list_sizes(matrix->report, test, sizes);
    int max_failed_count = -1;
    uint64_t selected_bytes = sizes[0];
    for (int i = 0; size_count > 1 && i < size_count; i++) {
        int failed_count = fill_cells(matrix, test, sizes[i]);
        if (failed_count > max_failed_count ||
            (failed_count == max_failed_count && sizes[i] > selected_bytes)) {
            max_failed_count = failed_count;
            selected_bytes = sizes[i];
        }
    }
    return selected_bytes;
}

static void fill_test_columns(struct bandwidth_matrix *matrix, enum test test)
{
    struct matrix_test *summary = &matrix->tests[test];
    summary->bytes = select_size(matrix, test);
    fill_cells(matrix, test, summary->bytes);
    int row_count = matrix->report->node_count, value_count = 0;
    AUTO_FREE double *values =
        xcalloc((size_t)row_count * (size_t)summary->column_count, sizeof *values);
    for (int row = 0; row < row_count; row++)
        for (int i = 0; i < summary->column_count; i++) {
            const struct matrix_cell *cell =
                matrix_get_cell(matrix, row, summary->first_column + i);
            summary->threshold = fmax(summary->threshold, cell->threshold);
            if (cell->value > 0)
                values[value_count++] = cell->value;
        }
    summary->median = compute_median(values, value_count);
}

static void add_columns(struct bandwidth_matrix *matrix)
{
    for (int i = 0; i < matrix->report->result_count; i++) {
        const struct test_result *result = &matrix->report->results[i];
        struct matrix_test *summary = &matrix->tests[result->test];
        int required_count = get_column_offset(result) + 1;
        if (is_per_node_scope(get_test_scope(result->test)))
            summary->column_count = MAX(summary->column_count, required_count);
    }
    for (enum test test = 0; test < TEST_COUNT; test++) {
        if (matrix->tests[test].column_count > 0)
            matrix->tests[test].first_column = matrix->column_count;
        for (int rail_index = 0; rail_index < matrix->tests[test].column_count; rail_index++)
            *PUSH(matrix->columns, matrix->column_count) = (struct matrix_column){test, rail_index};
    }
}

struct bandwidth_matrix create_bandwidth_matrix(const struct report *report)
{
    struct bandwidth_matrix matrix = {.report = report};
    for (int row = 0; row < report->node_count; row++)
        name_index_set(&matrix.row_by_name, report->nodes[row].name, row);
    add_columns(&matrix);
    matrix.cells =
        xcalloc((size_t)report->node_count * (size_t)matrix.column_count, sizeof *matrix.cells);
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (matrix.tests[test].column_count > 0)
            fill_test_columns(&matrix, test);
    return matrix;
}

void matrix_free(struct bandwidth_matrix *matrix)
{
    name_index_free(&matrix->row_by_name);
    free(matrix->columns);
    free(matrix->cells);
}
