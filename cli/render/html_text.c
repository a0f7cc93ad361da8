/* Escapes text for HTML. */
#include "cli/render/html_text.h"

#include <stdio.h>
#include <string.h>

#include "common/string_util.h"

void html_print_text(const char *text)
{
    AUTO_FREE char *sanitized = sanitize_text(xstrdup(text));
    for (const char *cursor = sanitized; *cursor; cursor++)
        if (strchr("<>&\"'", *cursor))
            printf("&#%d;", *cursor);
        else
            putchar(*cursor);
}

void html_print_element(const char *tag, const char *text)
{
    printf("<%s>", tag);
    html_print_text(text);
    printf("</%s>\n", tag);
}
