/* Splits a line of a log into tokens. The lines of nccl-tests are recognized by their tokens and
 * not by columns, because launchers, loggers and pastes add arbitrary prefixes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_LINE_TOKEN_COUNT = 96 };

struct log_token {
    const char *text; /* points into the line, and is not terminated */
    size_t length;
};

struct token_list {
    struct log_token items[MAX_LINE_TOKEN_COUNT];
    int count;
};

/* Overwrites `tokens` with the first MAX_LINE_TOKEN_COUNT tokens from `text` up to `end`. The
 * separators are blanks and the punctuation of comments, labels and Markdown. */
void tokenize_line(struct token_list *tokens, const char *text, const char *end);

/* Returns the item of `tokens` at `index`, or an empty token if `index` is past the last. */
struct log_token get_token(const struct token_list *tokens, int index);

/* Returns true if `token` equals `text`. */
bool token_equals(struct log_token token, const char *text);

/* Returns true and sets `*count` if `token` is a decimal integer of at most 18 digits, which fits
 * into a JSON integer. */
bool parse_token_count(struct log_token token, uint64_t *count);

/* Returns true if the `tokens` from `index` on match `pattern`: tokens that single blanks separate,
 * where % matches any count. */
bool match_tokens(const struct token_list *tokens, int index, const char *pattern);

/* Returns the first index at which `pattern`, which must not start with %, matches `tokens`, or
 * -1. */
int find_tokens(const struct token_list *tokens, const char *pattern);
