/* Prints a page on standard output. A command describes its content once, and a renderer lays it
 * out as text or HTML. Every renderer escapes the text, so it may come from any file. */
#pragma once

#include <stdint.h>

#include "cli/render/chart.h"
#include "common/string_util.h"

/* Selects the colour of a page's title. */
enum page_status { PAGE_STATUS_NEUTRAL, PAGE_STATUS_OK, PAGE_STATUS_WARNING, PAGE_STATUS_ERROR };

struct renderer {
    /* Starts a page with `title`, in the colour of `status`. Call it first. */
    void (*begin_page)(const char *title, enum page_status status);
    /* Starts a section with the heading `text`. */
    void (*print_heading)(const char *text);
    /* Prints `text` as one paragraph. */
    void (*print_paragraph)(const char *text);
    /* Prints `table`, which the caller keeps. */
    void (*print_table)(const struct table *table);
    /* Ends the page. Call it last. */
    void (*end_page)(void);

    /* These two are null in a renderer that cannot draw. A heat map shows only the severities of
     * the numeric columns, for a table with too many rows to print. */
    void (*print_heat_map)(const struct table *table);
    void (*print_charts)(const struct chart_list *charts);
};

extern const struct renderer terminal_renderer, html_renderer;

/* Prints a section heading with formatted text through `renderer`. */
void render_heading(const struct renderer *renderer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints a paragraph with formatted text through `renderer`. */
void render_paragraph(const struct renderer *renderer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints `table` through `renderer`, unless it has no cells. */
void render_table(const struct renderer *renderer, const struct table *table);

/* Prints `charts` through `renderer`, unless there are none or it cannot draw. */
void render_charts(const struct renderer *renderer, const struct chart_list *charts);

#define TIME_FORMAT_WITH_SECONDS "%F %T"
#define TIME_FORMAT_WITH_MINUTES "%F %R"

/* Formats `time`, in seconds since the epoch, as local time with the strftime() `format`. Returns
 * "" unless `time` is positive and fits 32 bits. */
struct short_string format_local_time(int64_t time, const char *format);
