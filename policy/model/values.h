/* Parsers and formatters for the values in directives and options. The plugin links this file, so
 * nothing here allocates, exits or depends on the locale when it parses.
 *
 * A parser that fails leaves its output unchanged, and sets `error` to a description of the valid
 * values, such as "give a whole number". The caller adds the name of the option or key. */
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "common/string_util.h"

enum level { LEVEL_OFF, LEVEL_QUICK, LEVEL_FULL };
enum on_fail { ON_FAIL_AUTO, ON_FAIL_REQUEUE, ON_FAIL_CANCEL, ON_FAIL_WARN };

/* Each list is indexed by its enum, and ends with null. */
extern const char *const level_names[];
extern const char *const on_fail_names[];

/* The integers from `low` to `high`, both included. */
struct range {
    int low, high;
};

/* The quantity that a test measures. A higher value is better. */
struct metric {
    const char *name;          /* in reports, such as "busbw" */
    const char *unit;          /* such as "GB/s" */
    const char *unit_alias;    /* another spelling of the unit that the parser accepts, or null */
    const char *threshold_key; /* the directive key that sets a threshold, such as "MinBusBW" */
    const char *value_syntax;  /* describes a valid value, after "give " in a parse error */
};

/* Bus bandwidth in GB/s, as nccl-tests defines it. */
extern const struct metric busbw_metric;

/* Returns the index of `text` in `names`, which ends with null, or -1. Ignores letter case. */
int find_name(const char *const *names, const char *text);

/* Returns true if `range` contains `value`. */
bool is_in_range(struct range range, int value);

/* Parses `text` as one of level_names. */
[[nodiscard]] bool parse_level(const char *text, enum level *level, struct error *error);

/* Parses `text` as one of on_fail_names. */
[[nodiscard]] bool parse_on_fail(const char *text, enum on_fail *on_fail, struct error *error);

/* Parses `text` as a size from 1 byte to 16 GiB. The suffixes K, M and G are powers of 1024. */
[[nodiscard]] bool parse_byte_count(const char *text, uint64_t *bytes, struct error *error);

/* Parses `text` as a size that a check can run: from 1 KiB to 16 GiB. Rounds it down to a whole
 * number of buffer elements. */
[[nodiscard]] bool parse_size(const char *text, uint64_t *bytes, struct error *error);

/* Parses `text` as a value of `metric` from 0 to 1,000,000, with or without the metric's unit. */
[[nodiscard]] bool parse_metric_value(const struct metric *metric, const char *text, double *value,
                                      struct error *error);

/* Parses `text` as a value of busbw_metric, in GB/s. */
[[nodiscard]] bool parse_busbw(const char *text, double *busbw, struct error *error);

/* Parses `text` as a duration of at most 365 days: seconds, or a number with s, m, h or d. */
[[nodiscard]] bool parse_seconds(const char *text, double *seconds, struct error *error);

/* Parses `text` as a percentage from 0 to 100, and stores it as a `fraction` from 0 to 1. */
[[nodiscard]] bool parse_percent(const char *text, double *fraction, struct error *error);

/* Parses `text` as an integer from 0 to 1,000,000. */
[[nodiscard]] bool parse_count(const char *text, int *count, struct error *error);

/* Parses `text` as "N", "N-M" or "N-", with N at least 1. "N-" sets `range->high` to INT_MAX. */
[[nodiscard]] bool parse_range(const char *text, struct range *range, struct error *error);

/* Returns `bytes` rounded down to a whole number of buffer elements, which are floats. */
static inline uint64_t round_down_to_elements(uint64_t bytes)
{
    return bytes / sizeof(float) * sizeof(float);
}

/* The smallest size that a check runs. */
enum { MIN_TEST_BYTES = 1024 };

/* Formats `bytes` with the largest of the suffixes K, M and G that divides it, as in "256M". */
struct short_string format_size(uint64_t bytes);

/* Formats `value` without a unit or an exponent: with three significant digits, but with all
 * digits before the decimal point and at most six after it. */
struct short_string format_measurement(double value);
