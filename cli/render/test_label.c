/* The names of tests in tables and charts. */
#include "cli/render/test_label.h"

#include <string.h>

char *format_test_label(enum test test, const char *gpu_label)
{
    const char *title = get_test(test)->title;
    if (get_test_scope(test) == SCOPE_RAIL)
        return xformat("%s %s", title, gpu_label);
    if (get_test_scope(test) == SCOPE_GPU)
        return xformat("%s on GPU %s", title, gpu_label);
    return xstrdup(title);
}

void append_nondefault_unit(char **heading, enum test test)
{
    const char *unit = get_test(test)->metric->unit;
    if (strcmp(unit, busbw_metric.unit) != 0)
        xappend(heading, " (%s)", unit);
}
