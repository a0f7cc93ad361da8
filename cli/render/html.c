/* Renders a page as one HTML file that needs no script and no network. */
#include <stdio.h>
#include <sys/param.h>

#include "cli/render/html_text.h"
#include "cli/render/renderer.h"
#include "cli/render/svg_chart.h"

/* The table rows in one block of a heat map, which is as wide as the page. */
enum { HEAT_MAP_BLOCK_ROW_COUNT = 64 };

/* The classes s1 to s5 are the values of enum severity. They differ in lightness as well as hue. */
static const char style_sheet[] =
    "*{print-color-adjust:exact;-webkit-print-color-adjust:exact}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1b2228;background:#fff;"
    "max-width:1120px;margin:24px auto;padding:0 20px;overflow-wrap:anywhere}\n"
    "h1{font-size:21px;margin:0 0 16px;padding:12px 16px;background:#eceff2}\n"
    "h1.ok{background:#dcebf7}h1.warning{background:#fde5b0}\n"
    "h1.error{background:#6e0f1f;color:#fff}\n"
    "h2{font-size:17px;margin:32px 0 8px;padding-bottom:4px;border-bottom:1px solid #c8d0d7}\n"
    "p{margin:8px 0;color:#444f59}\n"
    ".table{overflow-x:auto;margin:10px 0}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:3px 10px;text-align:left;vertical-align:top;overflow-wrap:break-word}\n"
    "th{font-weight:600;color:#444f59;white-space:nowrap}\n"
    "thead th{border-bottom:1px solid #8794a0}\n"
    "thead+tbody td{border:1px solid #fff;border-bottom-color:#e6eaee}\n"
    ".numeric{text-align:right;white-space:nowrap}\n"
    ".s1{background:#e3edf5}.s2{background:#fbd98e}.s3{background:#f09a45}\n"
    ".s4{background:#b8480f;color:#fff}.s5{background:#4d0815;color:#fff;font-weight:700}\n"
    ".legend{font-size:13px}.legend>span{margin-right:16px;white-space:nowrap}\n"
    ".legend b{display:inline-block;width:22px;height:17px;margin-right:5px;"
    "text-align:center;line-height:17px;vertical-align:middle}\n"
    ".legend svg{vertical-align:middle;margin-right:5px}\n"
    ".heat-map{font-size:10px;line-height:12px}.heat-map th{padding:0 5px 0 0;font-weight:400}\n"
    ".heat-map td,.heat-map thead+tbody td{min-width:15px;height:12px;padding:0;text-align:center;"
    "border:1px solid #fff}\n"
    ".heat-map thead th{padding:0;border:0;vertical-align:bottom}\n"
    ".heat-map thead span{writing-mode:vertical-rl;transform:rotate(180deg);padding:3px 1px}\n"
    ".heat-map thead .marked{font-weight:700;color:#000;background:#fbd98e}\n"
    ".charts{display:flex;flex-wrap:wrap;gap:8px 20px}\n"
    "figure{margin:0;max-width:100%}figure svg{max-width:100%;height:auto}\n"
    "figcaption{font-weight:600;font-size:14px}\n"
    "svg text{font-size:11px;fill:#444f59}svg path{fill:none}.grid{stroke:#dde3e8}\n"
    ".measurement{stroke:#1565a8;stroke-width:1.8}\n"
    ".threshold{stroke:#1b2228;stroke-width:2;stroke-dasharray:6 3}\n"
    ".baseline{stroke:#66727d;stroke-width:2;stroke-dasharray:2 3}\n"
    "svg .dot{fill:#1565a8}svg .degraded{fill:#fff;stroke:#b8480f;stroke-width:2}\n"
    "svg .failed{stroke:#4d0815;stroke-width:2.5}\n";

static void begin_page(const char *title, enum page_status status)
{
    static const char *const status_classes[] = {[PAGE_STATUS_NEUTRAL] = "neutral",
                                                 [PAGE_STATUS_OK] = "ok",
                                                 [PAGE_STATUS_WARNING] = "warning",
                                                 [PAGE_STATUS_ERROR] = "error"};
    puts("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" "
         "content=\"default-src 'none'; style-src 'unsafe-inline'\">");
    html_print_element("title", title);
    printf("<style>\n%s</style>\n</head>\n<body>\n<h1 class=\"%s\">", style_sheet,
           status_classes[status]);
    html_print_text(title);
    puts("</h1>");
}

static void print_heading(const char *text)
{
    html_print_element("h2", text);
}

static void print_paragraph(const char *text)
{
    html_print_element("p", text);
}

static void print_legend(const struct table *table)
{
    bool has_entries = false;
    for (enum severity severity = SEVERITY_NORMAL; severity < SEVERITY_COUNT; severity++) {
        if (!table_has_severity(table, severity))
            continue;
        printf("%s<span><b class=\"s%d\">%s</b>%s</span> ",
               has_entries ? "" : "<p class=\"legend\">", (int)severity,
               severity_styles[severity].marker, severity_styles[severity].legend);
        has_entries = true;
    }
    if (has_entries)
        puts("</p>");
}

static void print_cell(const char *tag, const struct table_cell *cell, bool is_numeric)
{
    const char *marker = severity_styles[cell->severity].marker;
    printf("<%s class=\"s%d%s\">%s%s", tag, (int)cell->severity, is_numeric ? " numeric" : "",
           marker, *marker ? " " : "");
    html_print_text(cell->text);
    printf("</%s>", tag);
}

static void print_table(const struct table *table)
{
    bool has_headings = table_has_headings(table);
    AUTO_FREE bool *is_used = xcalloc((size_t)table->column_count, sizeof *is_used);
    printf("<div class=\"table\"><table>%s", has_headings ? "<thead><tr>" : "");
    for (int column = 0; column < table->column_count; column++) {
        is_used[column] = table_column_is_used(table, column);
        if (is_used[column] && has_headings)
            print_cell("th", &(struct table_cell){table->columns[column].heading},
                       table->columns[column].is_numeric);
    }
    puts(has_headings ? "</tr></thead><tbody>" : "<tbody>");
    for (int row = 0; row < table_get_row_count(table); row++) {
        fputs("<tr>", stdout);
        for (int column = 0; column < table->column_count; column++)
            if (is_used[column])
                print_cell(column == 0 && !has_headings ? "th" : "td",
                           table_get_cell(table, row, column), table->columns[column].is_numeric);
        puts("</tr>");
    }
    puts("</tbody></table></div>");
    print_legend(table);
}

static bool has_marked_cell(const struct table *table, int row)
{
    for (int column = 0; column < table->column_count; column++)
        if (*severity_styles[table_get_cell(table, row, column)->severity].marker)
            return true;
    return false;
}

static void print_heat_map_cell(const struct table *table, int row, int column)
{
    const struct table_cell *cell = table_get_cell(table, row, column);
    AUTO_FREE char *tooltip =
        xformat("%s, %s: %s", table_get_cell(table, row, 0)->text, table->columns[column].heading,
                *cell->text ? cell->text : "no result");
    printf("<td class=\"s%d\" title=\"", (int)cell->severity);
    html_print_text(tooltip);
    printf("\">%s</td>", severity_styles[cell->severity].marker);
}

/* Prints the rows from `first_row` up to `end_row` transposed, so that many fit across the page. */
static void print_heat_map_block(const struct table *table, int first_row, int end_row)
{
    fputs("<div class=\"table\"><table class=\"heat-map\"><thead><tr><th></th>", stdout);
    for (int row = first_row; row < end_row; row++) {
        fputs(has_marked_cell(table, row) ? "<th class=\"marked\">" : "<th>", stdout);
        html_print_element("span", table_get_cell(table, row, 0)->text);
        fputs("</th>", stdout);
    }
    puts("</tr></thead><tbody>");
    for (int column = 1; column < table->column_count; column++) {
        if (!table->columns[column].is_numeric || !table_column_is_used(table, column))
            continue;
        fputs("<tr>", stdout);
        html_print_element("th", table->columns[column].heading);
        for (int row = first_row; row < end_row; row++)
            print_heat_map_cell(table, row, column);
        puts("</tr>");
    }
    puts("</tbody></table></div>");
}

static void print_heat_map(const struct table *table)
{
    print_legend(table);
    int row_count = table_get_row_count(table);
    for (int row = 0; row < row_count; row += HEAT_MAP_BLOCK_ROW_COUNT)
        print_heat_map_block(table, row, MIN(row + HEAT_MAP_BLOCK_ROW_COUNT, row_count));
}

static void end_page(void)
{
    puts("</body>\n</html>");
}

const struct renderer html_renderer = {
    .begin_page = begin_page,
    .print_heading = print_heading,
    .print_paragraph = print_paragraph,
    .print_table = print_table,
    .end_page = end_page,
    .print_heat_map = print_heat_map,
    .print_charts = svg_print_charts,
};
