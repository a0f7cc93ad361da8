/* Line charts of measurements with their thresholds and baselines, independent of the renderer. */
#pragma once

#include "cli/render/table.h"

struct chart_point {
    double x;
    char *label;                       /* of `x` on the axis */
    double value, threshold, baseline; /* in the chart's unit; 0 is none */
    enum severity severity;
};

struct chart {
    char *title;
    const char *unit;
    struct chart_point *points; /* in ascending order of `x` */
    int point_count;
};

/* A zeroed list is empty. */
struct chart_list {
    struct chart *items;
    int count;
};

/* Appends a chart without points to `charts`. Its title is `subject` followed by `unit`, which must
 * outlive the list. */
void chart_list_add_chart(struct chart_list *charts, const char *subject, const char *unit);

/* Appends `point` to the last chart of `charts`, and takes ownership of `point.label`. */
void chart_list_add_point(struct chart_list *charts, struct chart_point point);

/* Frees the charts, and leaves `charts` empty. */
void chart_list_free(struct chart_list *charts);
