/* Draws charts as inline SVG. */
#include "cli/render/svg_chart.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/render/html_text.h"
#include "policy/model/values.h"

/* In pixels. */
enum {
    CHART_WIDTH = 356,
    CHART_HEIGHT = 190,
    MARGIN_LEFT = 48,
    MARGIN_RIGHT = 8,
    MARGIN_TOP = 10,
    MARGIN_BOTTOM = 24,
    POINT_PADDING = 16, /* between a margin and the outermost point */
    CHARACTER_WIDTH = 7,
    X_LABEL_BASELINE = CHART_HEIGHT - 7,
    Y_LABEL_RIGHT = MARGIN_LEFT - 5,
    Y_LABEL_BASELINE_OFFSET = 4,
    LEGEND_ICON_WIDTH = 24,
    LEGEND_ICON_HEIGHT = 12,
};

enum {
    MAX_GRID_STEP_COUNT = 5,
    MAX_DOT_COUNT = 48, /* a chart with more points marks only the degraded and failed ones */
};

/* If all of a chart's values are below this, its y axis ends at 1. */
static constexpr double MIN_AXIS_VALUE = 1e-9;

struct point_symbol {
    const char *css_class;
    const char *path; /* SVG path commands, relative to the point */
};

static const struct point_symbol dot_symbol = {"dot", "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"};
static const struct point_symbol degraded_symbol = {"degraded", "m-5-4h10l-5 9z"};
static const struct point_symbol failed_symbol = {"failed", "m-4-4l8 8m0-8l-8 8"};

struct line {
    const char *name;    /* its CSS class, and its text in the legend */
    size_t value_offset; /* in struct chart_point */
    /* Pixels to either side of a point without neighbours, which would otherwise be invisible. */
    int isolated_half_width;
};

/* In drawing order. */
static const struct line lines[] = {
    {"baseline", offsetof(struct chart_point, baseline), POINT_PADDING},
    {"threshold", offsetof(struct chart_point, threshold), POINT_PADDING},
    {"measurement", offsetof(struct chart_point, value), 0},
};

/* A chart with the scale of its y axis. */
struct plot {
    const struct chart *chart;
    double grid_step; /* in the chart's unit */
    int grid_step_count;
};

/* The y axis starts at 0, so that a degradation appears in its true proportion. */
static struct plot create_plot(const struct chart *chart)
{
    static const double step_factors[] = {1, 2, 5, 10};
    double max_value = 0;
    for (int i = 0; i < chart->point_count; i++) {
        const struct chart_point *point = &chart->points[i];
        max_value = fmax(max_value, fmax(point->value, fmax(point->threshold, point->baseline)));
    }
    if (max_value < MIN_AXIS_VALUE)
        max_value = 1;
    double magnitude = pow(10, floor(log10(max_value / MAX_GRID_STEP_COUNT)));
    size_t factor_index = 0;
    while (factor_index + 1 < COUNT_OF(step_factors) &&
           step_factors[factor_index] * magnitude * MAX_GRID_STEP_COUNT < max_value)
        factor_index++;
    double grid_step = step_factors[factor_index] * magnitude;
    return (struct plot){chart, grid_step, (int)ceil(max_value / grid_step)};
}

static double get_pixel_x(const struct plot *plot, int point_index)
{
    const struct chart_point *points = plot->chart->points;
    double span = points[plot->chart->point_count - 1].x - points[0].x;
    double fraction = span > 0 ? (points[point_index].x - points[0].x) / span : 0.5;
    return MARGIN_LEFT + POINT_PADDING +
           fraction * (CHART_WIDTH - MARGIN_LEFT - MARGIN_RIGHT - 2 * POINT_PADDING);
}

static double get_pixel_y(const struct plot *plot, double value)
{
    double fraction = value / plot->grid_step / plot->grid_step_count;
    return CHART_HEIGHT - MARGIN_BOTTOM - fraction * (CHART_HEIGHT - MARGIN_TOP - MARGIN_BOTTOM);
}

static void draw_grid(const struct plot *plot)
{
    for (int i = 0; i <= plot->grid_step_count; i++) {
        double y = get_pixel_y(plot, i * plot->grid_step);
        printf("<path class=\"grid\" d=\"M%d %.1fH%d\"/>"
               "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>\n",
               MARGIN_LEFT, y, CHART_WIDTH - MARGIN_RIGHT, Y_LABEL_RIGHT,
               y + Y_LABEL_BASELINE_OFFSET, i * plot->grid_step);
    }
}

/* Draws as many labels as fit, from the right, because the last one is the most important. */
static void draw_x_labels(const struct plot *plot)
{
    double max_right_edge = INFINITY;
    const char *previous_label = "";
    for (int i = plot->chart->point_count; i-- > 0;) {
        const char *label = plot->chart->points[i].label;
        double half_width = (double)strlen(label) * CHARACTER_WIDTH / 2;
        double x = fmin(get_pixel_x(plot, i), CHART_WIDTH - half_width);
        if (x + half_width > max_right_edge || strcmp(label, previous_label) == 0)
            continue;
        printf("<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">", x, X_LABEL_BASELINE);
        html_print_text(label);
        puts("</text>");
        max_right_edge = x - half_width - CHARACTER_WIDTH;
        previous_label = label;
    }
}

/* Returns 0 if `point_index` is outside `chart`. */
static double get_line_value(const struct line *line, const struct chart *chart, int point_index)
{
    double value = 0;
    if (point_index >= 0 && point_index < chart->point_count)
        memcpy(&value, (const char *)&chart->points[point_index] + line->value_offset,
               sizeof value);
    return value;
}

static void draw_line(const struct plot *plot, const struct line *line)
{
    printf("<path class=\"%s\" d=\"", line->name);
    for (int i = 0; i < plot->chart->point_count; i++) {
        double value = get_line_value(line, plot->chart, i);
        if (value <= 0)
            continue;
        bool has_previous = get_line_value(line, plot->chart, i - 1) > 0;
        printf("%c%.1f %.1f", has_previous ? 'L' : 'M', get_pixel_x(plot, i),
               get_pixel_y(plot, value));
        if (!has_previous && get_line_value(line, plot->chart, i + 1) <= 0)
            printf("m%d 0h%d", -line->isolated_half_width, 2 * line->isolated_half_width);
    }
    puts("\"/>");
}

static const struct point_symbol *get_point_symbol(const struct chart_point *point)
{
    if (point->severity == SEVERITY_FAILED)
        return &failed_symbol;
    return point->severity >= SEVERITY_MAJOR ? &degraded_symbol : &dot_symbol;
}

static void draw_point(const struct plot *plot, int point_index)
{
    const struct chart *chart = plot->chart;
    const struct chart_point *point = &chart->points[point_index];
    const struct point_symbol *symbol = get_point_symbol(point);
    if (symbol == &dot_symbol && (point->value <= 0 || chart->point_count > MAX_DOT_COUNT))
        return;
    AUTO_FREE char *tooltip =
        point->value > 0
            ? xformat("%s: %s %s", point->label, format_measurement(point->value).text, chart->unit)
            : xformat("%s: no result", point->label);
    printf("<path class=\"%s\" d=\"M%.1f %.1f%s\">", symbol->css_class,
           get_pixel_x(plot, point_index), get_pixel_y(plot, point->value), symbol->path);
    html_print_element("title", tooltip);
    puts("</path>");
}

static void draw_chart(const struct chart *chart)
{
    struct plot plot = create_plot(chart);
    fputs("<figure>", stdout);
    html_print_element("figcaption", chart->title);
    printf("<svg role=\"img\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" aria-label=\"",
           CHART_WIDTH, CHART_HEIGHT, CHART_WIDTH, CHART_HEIGHT);
    html_print_text(chart->title);
    puts("\">");
    draw_grid(&plot);
    draw_x_labels(&plot);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        draw_line(&plot, &lines[i]);
    for (int i = 0; i < chart->point_count; i++)
        draw_point(&plot, i);
    puts("</svg></figure>");
}

/* `symbol` is drawn relative to the centre of the icon. */
static void print_legend_entry(const struct point_symbol *symbol, const char *text)
{
    printf(
        "<span><svg width=\"%d\" height=\"%d\"><path class=\"%s\" d=\"M%d %d%s\"/></svg>%s</span> ",
        LEGEND_ICON_WIDTH, LEGEND_ICON_HEIGHT, symbol->css_class, LEGEND_ICON_WIDTH / 2,
        LEGEND_ICON_HEIGHT / 2, symbol->path, text);
}

static void print_legend(const struct chart_list *charts)
{
    bool has_line[COUNT_OF(lines)] = {}, has_degraded = false, has_failed = false;
    for (const struct chart *chart = charts->items; chart < charts->items + charts->count; chart++)
        for (int i = 0; i < chart->point_count; i++) {
            for (size_t line_index = 0; line_index < COUNT_OF(lines); line_index++)
                has_line[line_index] |= get_line_value(&lines[line_index], chart, i) > 0;
            has_degraded |= get_point_symbol(&chart->points[i]) == &degraded_symbol;
            has_failed |= get_point_symbol(&chart->points[i]) == &failed_symbol;
        }
    AUTO_FREE char *line_path = xformat("m%d 0h%d", -LEGEND_ICON_WIDTH / 2, LEGEND_ICON_WIDTH);
    fputs("<p class=\"legend\">", stdout);
    for (size_t i = COUNT_OF(lines); i-- > 0;)
        if (has_line[i])
            print_legend_entry(&(struct point_symbol){lines[i].name, line_path}, lines[i].name);
    if (has_degraded)
        print_legend_entry(&degraded_symbol, severity_styles[SEVERITY_MAJOR].legend);
    if (has_failed)
        print_legend_entry(&failed_symbol, severity_styles[SEVERITY_FAILED].legend);
    puts("</p>");
}

void svg_print_charts(const struct chart_list *charts)
{
    print_legend(charts);
    puts("<div class=\"charts\">");
    for (int i = 0; i < charts->count; i++)
        if (charts->items[i].point_count > 0)
            draw_chart(&charts->items[i]);
    puts("</div>");
}
