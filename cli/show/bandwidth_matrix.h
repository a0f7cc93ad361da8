/* The results of a report's per-node tests as a matrix. A row is a node, in the order of the
 * inventory. A test has one column, or one for each GPU if it has a result for each. */
#pragma once

#include "cli/render/table.h"
#include "common/name_index.h"
#include "policy/report/report.h"

/* A node's best result in one column, because noise or a faulty peer can only lower a result.
 * Values are in the unit of the test's metric, and 0 if there is none. */
struct matrix_cell {
    double value, threshold, baseline;
    enum outcome outcome; /* why there is no value; OUTCOME_OK if there is one or no test ran */
};

struct matrix_column {
    enum test test;
    int rail_index; /* as in struct test_result */
};

/* What the columns of one test share. It is zeroed if the matrix does not have the test. */
struct matrix_test {
    int first_column, column_count;
    uint64_t bytes; /* the size of the cells: that at which most fail, and then the largest */
    double median;
    double threshold; /* the highest of its cells */
};

struct bandwidth_matrix {
    const struct report *report;
    struct name_index row_by_name;
    struct matrix_column *columns;
    int column_count;
    struct matrix_cell *cells; /* row by row */
    struct matrix_test tests[TEST_COUNT];
};

/* Returns the matrix of `report`, which must outlive it. The caller frees it with matrix_free(). */
struct bandwidth_matrix create_bandwidth_matrix(const struct report *report);

/* Frees all that `matrix` owns. */
void matrix_free(struct bandwidth_matrix *matrix);

/* Returns the row of `node_name` in `matrix`, or NO_INDEX if it has none or `node_name` is null. */
int matrix_find_row(const struct bandwidth_matrix *matrix, const char *node_name);

/* Returns the column of `matrix` for `result`, one of its report's, or NO_INDEX for a collective.
 */
int matrix_find_column(const struct bandwidth_matrix *matrix, const struct test_result *result);

/* Returns the cell of `matrix` at `row` and `column`, which must be valid indexes. */
const struct matrix_cell *matrix_get_cell(const struct bandwidth_matrix *matrix, int row,
                                          int column);

/* Returns the severity of that cell, relative to the higher of its test's median and its baseline.
 */
enum severity matrix_get_severity(const struct bandwidth_matrix *matrix, int row, int column);

/* Returns the column of `matrix` in which `row` is furthest below its expected value, or NO_INDEX
 * if it has no result. Unless `score` is null, sets it to the ratio of the value to the expected
 * one, minus 1 if the cell failed; INFINITY if there is no result. */
int matrix_find_worst_column(const struct bandwidth_matrix *matrix, int row, double *score);

/* Returns Slurm's index of the GPU of the cell at `row` and `column` of `matrix`, or NO_INDEX if
 * the column is not per GPU or the node has fewer GPUs. */
int matrix_get_slurm_gpu_index(const struct bandwidth_matrix *matrix, int row, int column);

/* Returns the name of `column` of `matrix`: "rail 5" by Slurm's GPU index as in a drain reason, or
 * "rail #2" by position if that index differs between nodes. The caller frees it. */
char *matrix_format_column_name(const struct bandwidth_matrix *matrix, int column);
