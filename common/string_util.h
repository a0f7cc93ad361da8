/* Small operations on strings. */
#pragma once

#include "common/string_list.h"

/* A string that is returned by value, so that several fit in one printf() without allocation. */
struct short_string {
    char text[32];
};

/* Returns `text`, or "" if it is null. */
static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Returns the suffix of a regular noun after the number `count`: "" or "s". */
static inline const char *get_plural_suffix(int count)
{
    return count == 1 ? "" : "s";
}

/* Returns the value of the environment variable `name`, or "" if it is not set. */
static inline const char *get_variable(const char *name)
{
    return or_empty(getenv(name));
}

/* Returns true if `text` starts with `prefix`. */
bool starts_with(const char *text, const char *prefix);

/* Returns true if `text` ends with `suffix`. */
bool ends_with(const char *text, const char *suffix);

/* Returns a copy of `text`, which the caller frees, or null if `text` is null. */
char *copy_nullable_text(const char *text);

/* Frees `*text`, which may be null, and sets it to a copy of `replacement`. */
void replace_text(char **text, const char *replacement);

/* Replaces with '?' each character of `text` that could break a line, control a terminal or
 * reverse the text direction. Works in place, and returns `text`. */
char *sanitize_text(char *text);

/* Returns a digest of `texts` as 16 hexadecimal digits. It detects changes, not forgery. History
 * files store it, so the algorithm must not change. */
struct short_string compute_digest(const struct strings *texts);
