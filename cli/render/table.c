/* Builds and queries tables of text. */
#include "cli/render/table.h"

#include <string.h>

#include "policy/model/values.h"

const struct severity_style severity_styles[SEVERITY_COUNT] = {
    [SEVERITY_NONE] = {0, "", ""},
    [SEVERITY_NORMAL] = {0, "", "as expected"},
    [SEVERITY_MINOR] = {0.05, "", "5% or more below expected"},
    [SEVERITY_MAJOR] = {0.15, "*", "15% or more below expected"},
    [SEVERITY_CRITICAL] = {0.30, "**", "30% or more below expected"},
    [SEVERITY_FAILED] = {1, "!", "failed"},
};

enum severity classify_shortfall(double value, double expected, double threshold)
{
    if (value < threshold)
        return SEVERITY_FAILED;
    if (expected <= 0)
        return SEVERITY_NONE;
    double shortfall = 1 - value / expected;
    enum severity severity = SEVERITY_CRITICAL;
    while (severity > SEVERITY_NORMAL && shortfall < severity_styles[severity].min_shortfall)
        severity--;
    return severity;
}

void table_add_column(struct table *table, char *heading, bool is_numeric)
{
    struct table_column *column = PUSH(table->columns, table->column_count);
    column->heading = heading;
    column->is_numeric = is_numeric;
}

struct table table_create(const char *headings)
{
    struct table table = {};
    CLEANUP(strings_free) struct strings names = strings_split(headings, "|");
    for (int i = 0; i < names.count; i++) {
        bool is_numeric = names.items[i][0] == '>';
        table_add_column(&table, xstrdup(names.items[i] + is_numeric), is_numeric);
    }
    return table;
}

struct table table_create_key_value(void)
{
    struct table table = {};
    table_add_column(&table, xstrdup(""), false);
    table_add_column(&table, xstrdup(""), false);
    return table;
}

struct table_cell *table_add_owned_cell(struct table *table, char *text)
{
    struct table_cell *cell = PUSH(table->cells, table->cell_count);
    cell->text = text;
    return cell;
}

struct table_cell *table_add_cell(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    return table_add_owned_cell(table, text);
}

struct table_cell *table_add_measurement(struct table *table, double value)
{
    return table_add_owned_cell(table, xstrdup(value > 0 ? format_measurement(value).text : ""));
}

void table_add_key_value(struct table *table, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    table_add_owned_cell(table, xstrdup(key));
    table_add_owned_cell(table, xstrdup(value));
}

void table_move_unit_to_heading(struct table *table, int unit_column)
{
    int row_count = table_get_row_count(table);
    if (row_count == 0)
        return;
    const char *unit = table_get_cell(table, 0, unit_column)->text;
    for (int row = 1; row < row_count; row++)
        if (strcmp(table_get_cell(table, row, unit_column)->text, unit) != 0)
            return;
    replace_text(&table->columns[unit_column - 1].heading, unit);
    for (int row = 0; row < row_count; row++)
        table->cells[row * table->column_count + unit_column].text[0] = '\0';
}

int table_get_row_count(const struct table *table)
{
    return table->cell_count / table->column_count;
}

const struct table_cell *table_get_cell(const struct table *table, int row, int column)
{
    return &table->cells[row * table->column_count + column];
}

bool table_column_is_used(const struct table *table, int column)
{
    for (int row = 0; row < table_get_row_count(table); row++)
        if (*table_get_cell(table, row, column)->text)
            return true;
    return false;
}

bool table_has_headings(const struct table *table)
{
    return *table->columns[0].heading != '\0';
}

bool table_has_severity(const struct table *table, enum severity severity)
{
    for (int i = 0; i < table->cell_count; i++)
        if (table->cells[i].severity == severity)
            return true;
    return false;
}

void table_free(struct table *table)
{
    for (int i = 0; i < table->column_count; i++)
        free(table->columns[i].heading);
    for (int i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->columns);
    free(table->cells);
    *table = (struct table){};
}
