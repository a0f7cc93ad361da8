/* Renders a page as plain text. Lines are never wrapped, so that grep finds every phrase. */
#include <stdio.h>
#include <sys/param.h>

#include "cli/render/renderer.h"

enum {
    COLUMN_GAP = 2,
    /* A longer cell extends its own row only, and does not widen the other rows. */
    MAX_COLUMN_WIDTH = 48,
    HEADING_ROW = -1,
};

struct column_layout {
    bool is_used;
    int text_width, marker_width;
};

static bool is_utf8_continuation_byte(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static int count_characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += !is_utf8_continuation_byte(*text);
    return count;
}

static void print_text(const char *text)
{
    AUTO_FREE char *sanitized = sanitize_text(xstrdup(text));
    fputs(sanitized, stdout);
}

static void print_line(const char *prefix, const char *text)
{
    fputs(prefix, stdout);
    print_text(text);
    putchar('\n');
}

static void begin_page(const char *title, enum page_status)
{
    print_line("", title);
}

static void print_heading(const char *text)
{
    print_line("\n", text);
}

static void print_paragraph(const char *text)
{
    print_line("  ", text);
}

static struct column_layout compute_column_layout(const struct table *table, int column)
{
    struct column_layout layout = {.is_used = table_column_is_used(table, column),
                                   .text_width = count_characters(table->columns[column].heading)};
    for (int row = 0; row < table_get_row_count(table); row++) {
        const struct table_cell *cell = table_get_cell(table, row, column);
        int text_width = count_characters(cell->text);
        int marker_width = count_characters(severity_styles[cell->severity].marker);
        layout.text_width = MAX(layout.text_width, MIN(text_width, MAX_COLUMN_WIDTH));
        layout.marker_width = MAX(layout.marker_width, marker_width);
    }
    return layout;
}

/* Padding is deferred until text follows it, so that no line ends in a blank. */
static void print_padded_text(const char *text, int *pending_padding)
{
    if (!*text)
        return;
    printf("%*s", *pending_padding, "");
    print_text(text);
    *pending_padding = 0;
}

static void print_row(const struct table *table, const struct column_layout *layouts, int row)
{
    int pending_padding = 0;
    for (int i = 0; i < table->column_count; i++) {
        if (!layouts[i].is_used)
            continue;
        const struct table_column *column = &table->columns[i];
        struct table_cell cell = row == HEADING_ROW ? (struct table_cell){column->heading}
                                                    : *table_get_cell(table, row, i);
        const char *marker = severity_styles[cell.severity].marker;
        int padding = MAX(0, layouts[i].text_width - count_characters(cell.text));
        pending_padding += COLUMN_GAP + (column->is_numeric ? padding : 0);
        print_padded_text(cell.text, &pending_padding);
        print_padded_text(marker, &pending_padding);
        pending_padding +=
            layouts[i].marker_width - count_characters(marker) + (column->is_numeric ? 0 : padding);
    }
    putchar('\n');
}

static void print_legend(const struct table *table)
{
    bool has_entries = false;
    for (enum severity severity = SEVERITY_FAILED; severity > SEVERITY_NONE; severity--) {
        const struct severity_style *style = &severity_styles[severity];
        if (!*style->marker || !table_has_severity(table, severity))
            continue;
        printf("%s%s %s", has_entries ? ", " : "  (", style->marker, style->legend);
        has_entries = true;
    }
    if (has_entries)
        puts(")");
}

static void print_table(const struct table *table)
{
    AUTO_FREE struct column_layout *layouts = xcalloc((size_t)table->column_count, sizeof *layouts);
    for (int column = 0; column < table->column_count; column++)
        layouts[column] = compute_column_layout(table, column);
    if (table_has_headings(table)) {
        putchar('\n');
        print_row(table, layouts, HEADING_ROW);
    }
    for (int row = 0; row < table_get_row_count(table); row++)
        print_row(table, layouts, row);
    print_legend(table);
}

static void end_page(void)
{
}

const struct renderer terminal_renderer = {
    .begin_page = begin_page,
    .print_heading = print_heading,
    .print_paragraph = print_paragraph,
    .print_table = print_table,
    .end_page = end_page,
};
