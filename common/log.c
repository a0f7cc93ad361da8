#include "common/log.h"

#include <stdio.h>

#include "common/string_util.h"

static const char *program_name;

void log_set_program(const char *program)
{
    program_name = program;
}

void log_message(enum log_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvformat(format, args);
    va_end(args);
    bool has_level_prefix = !program_name || level == LOG_LEVEL_WARNING;
    fflush(stdout);
    fprintf(stderr, "%s%s%s%s\n", or_empty(program_name), program_name ? ": " : "",
            has_level_prefix ? LOG_LEVEL_PREFIXES[level] : "", text);
}
