/* Formatting helpers that work with any renderer. */
#include "cli/render/renderer.h"

#include <time.h>

void render_heading(const struct renderer *renderer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvformat(format, args);
    va_end(args);
    renderer->print_heading(text);
}

void render_paragraph(const struct renderer *renderer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvformat(format, args);
    va_end(args);
    renderer->print_paragraph(text);
}

void render_table(const struct renderer *renderer, const struct table *table)
{
    if (table->cell_count > 0)
        renderer->print_table(table);
}

void render_charts(const struct renderer *renderer, const struct chart_list *charts)
{
    if (renderer->print_charts && charts->count > 0)
        renderer->print_charts(charts);
}

struct short_string format_local_time(int64_t time, const char *format)
{
    struct short_string result = {""};
    struct tm local_time;
    if (time > 0 && time < UINT32_MAX && localtime_r(&(time_t){time}, &local_time))
        strftime(result.text, sizeof result.text, format, &local_time);
    return result;
}
