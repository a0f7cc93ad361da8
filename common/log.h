/* Levelled logging to standard error, one write for each message. */
#pragma once

#include "common/alloc.h"

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_COUNT };

/* The prefix of each level in a program whose parent reads its log, such as "error: ". The plugin
 * parses them with this table, which needs no linking. */
static const char *const LOG_LEVEL_PREFIXES[LOG_LEVEL_COUNT] = {"error: ", "warning: ", "info: "};

/* Makes messages start with "PROGRAM: " in place of their level's prefix, for a program that a
 * person runs; warnings keep their prefix after it. `program` must outlive the last message. */
void log_set_program(const char *program);

/* Logs a message at `level`, and adds the newline. Flushes standard output first, so that the order
 * holds when both streams go to one file. */
void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

/* An operation has failed. */
#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
/* The operation continues, but the administrator may have to act. */
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
/* A normal event. */
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)
