/* The lexical rules that slurm.conf and an EnvFile share. */
#pragma once

#include "common/error.h"

/* White space within a line. */
#define BLANK_CHARACTERS " \t\r\v\f"

struct key_value {
    char *key, *value;
};

/* Removes byte order marks and zero-width spaces from the `size` bytes of `text`, and replaces
 * no-break spaces and curly quotes with ASCII, in place. `text` must have a NUL after those bytes.
 * Fails if it has a NUL among them, or lines that end in CR alone. */
[[nodiscard]] bool normalize_text(char *text, size_t size, struct error *error);

/* Returns the first character of `text` that is not one of BLANK_CHARACTERS. */
char *skip_blanks(char *text);

/* Reads the word at `*cursor`, which may be quoted in whole or in part, and advances `*cursor` past
 * it. Returns the word without its quotes, which the caller frees, or null if a quote is not
 * closed. */
char *read_quoted_value(char **cursor);

/* Returns true if `text` starts with a key and "=", with optional blanks before each. */
bool starts_with_key_value(char *text);

/* Appends the Key=Value pairs of `text` to `*pairs`, an array that PUSH() grows, until `*count`
 * reaches `max_count`. Returns the position in `text` of the first syntax error, or null. */
char *split_key_values(char *text, int max_count, struct key_value **pairs, int *count);

/* Frees the `count` items of `pairs`, and the array. */
void key_values_free(struct key_value *pairs, int count);
