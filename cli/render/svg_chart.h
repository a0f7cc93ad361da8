/* Draws charts as inline SVG, with the classes of the style sheet in html.c. */
#pragma once

#include "cli/render/chart.h"

/* Prints a legend, and then each of `charts` that has points, on standard output. */
void svg_print_charts(const struct chart_list *charts);
