/* What the subcommands of nccl-check share: exit statuses, usage errors and JSON output. They write
 * diagnostics with common/log.h. */
#pragma once

#include <float.h>

#include "common/log.h"
#include "common/schema.h"
#include "policy/report/verdict.h"

/* The values are the documented exit statuses. */
enum exit_status {
    EXIT_STATUS_PASS = 0,
    EXIT_STATUS_FAIL = 1,
    EXIT_STATUS_BAD_INPUT = 2, /* invalid usage or input, or Slurm rejects a job */
    EXIT_STATUS_UNKNOWN = 3,
};

/* A subcommand. To add one, declare it below and list it in main.c. */
struct command {
    const char *name;
    const char *summary; /* its line in `nccl-check --help` */
    /* argv[0] is "nccl-check NAME", so that getopt's messages contain both words. */
    enum exit_status (*run)(int argc, char **argv);
};

extern const struct command calibrate_command, config_command, doctor_command, history_command,
    judge_command, recheck_command, run_command, scan_command, show_command;

/* The layout of the output of --json. */
static constexpr struct json_style JSON_OUTPUT_STYLE = {.indent = 2, .precision = DBL_DIG};

/* Prints "Try 'PROGRAM --help'." for `program` on standard error. Returns EXIT_STATUS_BAD_INPUT. */
enum exit_status print_help_hint(const char *program);

/* Logs the formatted message, with control characters replaced, and then calls print_help_hint()
 * for `program`. Returns EXIT_STATUS_BAD_INPUT. */
enum exit_status report_usage_error(const char *program, const char *format, ...) PRINTF_LIKE(2, 3);

/* Handles a getopt result that ends the command. If `option` is 'h', prints `usage` and returns
 * EXIT_STATUS_PASS. Otherwise getopt has reported an error: calls print_help_hint() for `program`.
 */
enum exit_status handle_help_option(int option, const char *usage, const char *program);

/* Returns the exit status for `verdict`. A skipped check gives EXIT_STATUS_UNKNOWN. */
enum exit_status get_verdict_exit_status(enum verdict_kind verdict);

/* Prints `object`, a struct that `schema` describes, and a newline on standard output. main()
 * reports a write error. */
void print_json(const struct schema *schema, const void *object);
