/* Parsers and formatters for the values in directives and options. */
#include "policy/model/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/clock.h"

enum { KIBIBYTE = 1 << 10, MEBIBYTE = 1 << 20, GIBIBYTE = 1 << 30 };
enum { MAX_DIGIT_COUNT = 24 };

static constexpr double MAX_SIZE_BYTES = 16.0 * GIBIBYTE;
static constexpr double MAX_DURATION_SECONDS = 365.0 * SECONDS_PER_DAY;
static constexpr double MAX_METRIC_VALUE = 1e6;
static constexpr double MAX_COUNT = 1e6;

const char *const level_names[] = {"off", "quick", "full", nullptr};
const char *const on_fail_names[] = {"auto", "requeue", "cancel", "warn", nullptr};

const struct metric busbw_metric = {
    .name = "busbw",
    .unit = "GB/s",
    .unit_alias = "GBps",
    .threshold_key = "MinBusBW",
    .value_syntax = "GB/s, as nccl-tests prints it, such as 42.5",
};

/* A suffix of a number, and the factor that it stands for. A list ends with a null suffix. */
struct unit {
    const char *suffix;
    double factor;
};

int find_name(const char *const *names, const char *text)
{
    for (int i = 0; names[i]; i++)
        if (strcasecmp(names[i], text) == 0)
            return i;
    return -1;
}

bool is_in_range(struct range range, int value)
{
    return range.low <= value && value <= range.high;
}

/* Reads an unsigned decimal number and the blanks after it. Returns the rest of `text`, or null if
 * it starts with no such number. strtod() is unsuitable: it also accepts signs, hexadecimal and
 * "nan", and uses the locale of the program that loaded the plugin. */
static const char *read_decimal(const char *text, double *value)
{
    double significand = 0, divisor = 1;
    int digit_count = 0;
    bool is_after_point = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !is_after_point); text++) {
        if (*text == '.') {
            is_after_point = true;
            continue;
        }
        significand = significand * 10 + (*text - '0');
        divisor *= is_after_point ? 10 : 1;
        digit_count++;
    }
    if (digit_count == 0 || digit_count > MAX_DIGIT_COUNT)
        return nullptr;
    *value = significand / divisor;
    return text + strspn(text, " \t");
}

/* Reads all of `text` as a number and one suffix of `units`, in any letter case. */
static bool read_quantity(const char *text, const struct unit *units, double *value)
{
    const char *suffix = read_decimal(text, value);
    for (const struct unit *unit = units; suffix && unit->suffix; unit++)
        if (strcasecmp(unit->suffix, suffix) == 0) {
            *value *= unit->factor;
            return true;
        }
    return false;
}

bool parse_level(const char *text, enum level *level, struct error *error)
{
    int index = find_name(level_names, text);
    if (index < 0)
        return error_set(error, "give quick, full or off");
    *level = (enum level)index;
    return true;
}

bool parse_on_fail(const char *text, enum on_fail *on_fail, struct error *error)
{
    int index = find_name(on_fail_names, text);
    if (index < 0)
        return error_set(error, "give auto, requeue, cancel or warn");
    *on_fail = (enum on_fail)index;
    return true;
}

bool parse_byte_count(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct unit units[] = {
        {"", 1},           {"B", 1},         {"K", KIBIBYTE},   {"KB", KIBIBYTE},
        {"KiB", KIBIBYTE}, {"M", MEBIBYTE},  {"MB", MEBIBYTE},  {"MiB", MEBIBYTE},
        {"G", GIBIBYTE},   {"GB", GIBIBYTE}, {"GiB", GIBIBYTE}, {},
    };
    double value;
    if (!read_quantity(text, units, &value) || value < 1 || value > MAX_SIZE_BYTES)
        return error_set(error, "give a size from 1 to 16G, such as 256M");
    *bytes = (uint64_t)value;
    return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    uint64_t value;
    if (!parse_byte_count(text, &value, error) || value < MIN_TEST_BYTES)
        return error_set(error, "give a size from 1K to 16G, such as 256M");
    *bytes = round_down_to_elements(value);
    return true;
}

/* The comparison is case-sensitive, because Gb/s is one eighth of GB/s. */
static bool is_metric_unit(const struct metric *metric, const char *text)
{
    return strcmp(text, metric->unit) == 0 ||
           (metric->unit_alias && strcmp(text, metric->unit_alias) == 0);
}

bool parse_metric_value(const struct metric *metric, const char *text, double *value,
                        struct error *error)
{
    double number;
    const char *suffix = read_decimal(text, &number);
    if (!suffix || number > MAX_METRIC_VALUE || (*suffix && !is_metric_unit(metric, suffix)))
        return error_set(error, "give %s", metric->value_syntax);
    *value = number;
    return true;
}

bool parse_busbw(const char *text, double *busbw, struct error *error)
{
    return parse_metric_value(&busbw_metric, text, busbw, error);
}

bool parse_seconds(const char *text, double *seconds, struct error *error)
{
    static const struct unit units[] = {
        {"", 1},
        {"s", 1},
        {"sec", 1},
        {"seconds", 1},
        {"m", SECONDS_PER_MINUTE},
        {"min", SECONDS_PER_MINUTE},
        {"minutes", SECONDS_PER_MINUTE},
        {"h", SECONDS_PER_HOUR},
        {"hours", SECONDS_PER_HOUR},
        {"d", SECONDS_PER_DAY},
        {"days", SECONDS_PER_DAY},
        {},
    };
    double value;
    if (!read_quantity(text, units, &value) || value > MAX_DURATION_SECONDS)
        return error_set(error, "give seconds, or a number with s, m, h or d");
    *seconds = value;
    return true;
}

bool parse_percent(const char *text, double *fraction, struct error *error)
{
    static const struct unit units[] = {{"", 1}, {"%", 1}, {}};
    double percent;
    /* "0.15" without a percent sign is rejected, because it more likely means 15% than 0.15%. */
    if (!read_quantity(text, units, &percent) || percent > 100 ||
        (percent > 0 && percent < 1 && !strchr(text, '%')))
        return error_set(error, "give a percentage, such as 15%%");
    *fraction = percent / 100;
    return true;
}

/* Reads an unsigned integer as read_decimal() reads a number. */
static const char *read_count(const char *text, int *count)
{
    double value;
    const char *rest = read_decimal(text, &value);
    if (!rest || value > MAX_COUNT || strchr(text, '.'))
        return nullptr;
    *count = (int)value;
    return rest;
}

bool parse_count(const char *text, int *count, struct error *error)
{
    int value;
    const char *rest = read_count(text, &value);
    if (!rest || *rest)
        return error_set(error, "give a whole number");
    *count = value;
    return true;
}

bool parse_range(const char *text, struct range *range, struct error *error)
{
    struct range parsed = {};
    const char *rest = read_count(text, &parsed.low);
    parsed.high = parsed.low;
    if (rest && *rest == '-') {
        parsed.high = INT_MAX;
        rest += 1 + strspn(rest + 1, " \t");
        if (*rest)
            rest = read_count(rest, &parsed.high);
    }
    if (!rest || *rest || parsed.low < 1 || parsed.high < parsed.low)
        return error_set(error, "give a count or a range, such as 8, 3-64 or 3-");
    *range = parsed;
    return true;
}

struct short_string format_size(uint64_t bytes)
{
    static const char *const suffixes[] = {"", "K", "M", "G"};
    size_t power = 0;
    for (; power + 1 < COUNT_OF(suffixes) && bytes >= KIBIBYTE && bytes % KIBIBYTE == 0; power++)
        bytes /= KIBIBYTE;
    struct short_string string;
    snprintf(string.text, sizeof string.text, "%" PRIu64 "%s", bytes, suffixes[power]);
    return string;
}

struct short_string format_measurement(double value)
{
    /* "%.3g" would print an exponent from 1000 up and below 0.0001. */
    const char *format = value >= 100 ? "%.0f" : value >= 1e-4 ? "%.3g" : "%.6f";
    struct short_string string;
    snprintf(string.text, sizeof string.text, format, value);
    return string;
}
