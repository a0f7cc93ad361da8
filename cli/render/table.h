/* A table of text, independent of the renderer that lays it out. */
#pragma once

#include "common/alloc.h"

/* How far a measurement is below its expected value, in ascending order. */
enum severity {
    SEVERITY_NONE, /* there is nothing to compare it with */
    SEVERITY_NORMAL,
    SEVERITY_MINOR,
    SEVERITY_MAJOR,
    SEVERITY_CRITICAL,
    SEVERITY_FAILED, /* below its threshold, or a hard failure */
    SEVERITY_COUNT,
};

struct severity_style {
    double min_shortfall; /* as a fraction of the expected value */
    const char *marker;   /* identifies the severity without colour; "" for none */
    const char *legend;
};

/* Indexed by enum severity. */
extern const struct severity_style severity_styles[SEVERITY_COUNT];

/* Returns the severity of the measurement `value`. `expected` and `threshold` are in the same unit,
 * and 0 if there is none. */
enum severity classify_shortfall(double value, double expected, double threshold);

struct table_cell {
    char *text;
    enum severity severity;
};

struct table_column {
    char *heading;
    bool is_numeric; /* aligned to the right */
};

/* Add all columns first, and then the cells row by row. The caller frees a table with table_free().
 */
struct table {
    struct table_column *columns;
    int column_count;
    struct table_cell *cells;
    int cell_count;
};

/* Returns a table with the columns of `headings`, as in "Test|>Size": '|' separates them, and '>'
 * marks a numeric one. */
struct table table_create(const char *headings);

/* Returns a table of two columns without headings, for table_add_key_value(). */
struct table table_create_key_value(void);

/* Appends a column to `table`, and takes ownership of `heading`. */
void table_add_column(struct table *table, char *heading, bool is_numeric);

/* Appends a cell with formatted text to `table`. Returns the cell, so that the caller can set its
 * severity; the pointer is valid until the next cell is added. */
struct table_cell *table_add_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Like table_add_cell(), but takes ownership of `text`. */
struct table_cell *table_add_owned_cell(struct table *table, char *text);

/* Like table_add_cell(), with `value` as format_measurement() writes it. Empty unless `value` is
 * positive. */
struct table_cell *table_add_measurement(struct table *table, double value);

/* Appends a row with copies of `key` and `value` to `table`, unless `value` is null or empty. */
void table_add_key_value(struct table *table, const char *key, const char *value);

/* If all cells in `unit_column` of `table` have the same text, makes it the heading of the column
 * to the left, and empties them. Call it after the last row has been added. */
void table_move_unit_to_heading(struct table *table, int unit_column);

/* Returns the number of complete rows of `table`, without the headings. */
int table_get_row_count(const struct table *table);

/* Returns the cell of `table` at `row` and `column`, which count from 0. */
const struct table_cell *table_get_cell(const struct table *table, int row, int column);

/* Returns true if any cell in `column` of `table` has text. Renderers omit the other columns. */
bool table_column_is_used(const struct table *table, int column);

/* Returns false if `table` is a key-value table. */
bool table_has_headings(const struct table *table);

/* Returns true if any cell of `table` has `severity`. */
bool table_has_severity(const struct table *table, enum severity severity);

/* Frees all that `table` owns, and zeroes it. */
void table_free(struct table *table);
