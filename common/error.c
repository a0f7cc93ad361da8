#include "common/error.h"

#include <stdio.h>
#include <string.h>

/* Sets `error` to the formatted text, followed by ": " and `cause` unless that is null. */
PRINTF_LIKE(4, 0)
static void format_with_cause(struct error *error, int code, const char *cause, const char *format,
                              va_list args)
{
    /* The arguments may point into `error`, so it is overwritten last. */
    struct error result = {.code = code};
    vsnprintf(result.message, sizeof result.message, format, args);
    size_t length = strlen(result.message);
    if (cause)
        snprintf(result.message + length, sizeof result.message - length, ": %s", cause);
    *error = result;
}

void error_format(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_with_cause(error, 0, nullptr, format, args);
    va_end(args);
}

void error_format_code(struct error *error, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_with_cause(error, code, strerror(code), format, args);
    va_end(args);
}

void error_prepend(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_with_cause(error, error->code, error->message, format, args);
    va_end(args);
}
