/* The command line of the commands that read StateDir: show and history. */
#pragma once

#include "cli/command.h"
#include "cli/state/state_files.h"

/* The part of their --help text that lists the options. */
#define STATE_QUERY_OPTIONS_HELP                                                                   \
    "  -f, --file=FILE            Find StateDir in this slurm.conf (default: $SLURM_CONF, else\n"  \
    "                             " DEFAULT_SLURM_CONF ")\n"                                       \
    "  -p, --partition=PARTITION  Look only in this partition's StateDir\n"                        \
    "      --html                 Print one self-contained HTML page\n"                            \
    "      --json                 Print JSON\n"                                                    \
    "  -h, --help                 Print this text\n\n"

/* Parses `argc` and `argv`, resolves the directories, and returns the result of `handler`. Prints
 * `usage` for --help. Logs a usage error and returns EXIT_STATUS_BAD_INPUT without calling it. */
enum exit_status run_state_query(int argc, char **argv, const char *usage,
                                 enum exit_status (*handler)(const struct state_query *query));

/* Logs `message` at `level` with control characters replaced, as it may quote any file. */
void log_sanitized(enum log_level level, const char *message);

/* Logs the message of `error` with log_sanitized(). Returns EXIT_STATUS_BAD_INPUT. */
enum exit_status report_input_error(const struct error *error);
