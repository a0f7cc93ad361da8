/* Usage errors, exit statuses and JSON output of the subcommands. */
#include "cli/command.h"

#include <stdio.h>

#include "common/string_util.h"

enum exit_status print_help_hint(const char *program)
{
    fprintf(stderr, "Try '%s --help'.\n", program);
    return EXIT_STATUS_BAD_INPUT;
}

enum exit_status report_usage_error(const char *program, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvformat(format, args);
    va_end(args);
    log_error("%s", sanitize_text(message));
    return print_help_hint(program);
}

enum exit_status handle_help_option(int option, const char *usage, const char *program)
{
    if (option != 'h')
        return print_help_hint(program);
    fputs(usage, stdout);
    return EXIT_STATUS_PASS;
}

enum exit_status get_verdict_exit_status(enum verdict_kind verdict)
{
    if (verdict == VERDICT_PASS)
        return EXIT_STATUS_PASS;
    return verdict == VERDICT_FAIL ? EXIT_STATUS_FAIL : EXIT_STATUS_UNKNOWN;
}

void print_json(const struct schema *schema, const void *object)
{
    AUTO_FREE char *text = schema_format(schema, object, JSON_OUTPUT_STYLE);
    puts(text);
}
