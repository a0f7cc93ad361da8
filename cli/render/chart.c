/* Builds lists of charts. */
#include "cli/render/chart.h"

void chart_list_add_chart(struct chart_list *charts, const char *subject, const char *unit)
{
    *PUSH(charts->items, charts->count) =
        (struct chart){.title = xformat("%s, %s", subject, unit), .unit = unit};
}

void chart_list_add_point(struct chart_list *charts, struct chart_point point)
{
    struct chart *chart = &charts->items[charts->count - 1];
    *PUSH(chart->points, chart->point_count) = point;
}

void chart_list_free(struct chart_list *charts)
{
    for (int chart_index = 0; chart_index < charts->count; chart_index++) {
        struct chart *chart = &charts->items[chart_index];
        for (int i = 0; i < chart->point_count; i++)
            free(chart->points[i].label);
        free(chart->points);
        free(chart->title);
    }
    free(charts->items);
    *charts = (struct chart_list){};
}
