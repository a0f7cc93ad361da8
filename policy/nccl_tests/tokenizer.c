/* Splits a line into tokens, and matches them with patterns. */
#include "policy/nccl_tests/tokenizer.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum { MAX_DIGIT_COUNT = 18 };

static bool is_separator(char character)
{
    static const bool separators[UCHAR_MAX + 1] = {
        [' '] = true, ['#'] = true, [':'] = true, ['>'] = true, [']'] = true,
        ['|'] = true, ['`'] = true, ['*'] = true, ['"'] = true,
    };
    return separators[(unsigned char)character];
}

void tokenize_line(struct token_list *tokens, const char *text, const char *end)
{
    for (tokens->count = 0; tokens->count < MAX_LINE_TOKEN_COUNT;) {
        while (text < end && is_separator(*text))
            text++;
        if (text == end)
            return;
        const char *start = text;
        while (text < end && !is_separator(*text))
            text++;
        tokens->items[tokens->count++] = (struct log_token){start, (size_t)(text - start)};
    }
}

struct log_token get_token(const struct token_list *tokens, int index)
{
    return index < tokens->count ? tokens->items[index] : (struct log_token){"", 0};
}

bool token_equals(struct log_token token, const char *text)
{
    return strlen(text) == token.length && memcmp(token.text, text, token.length) == 0;
}

bool parse_token_count(struct log_token token, uint64_t *count)
{
    if (token.length == 0 || token.length > MAX_DIGIT_COUNT)
        return false;
    uint64_t value = 0;
    for (size_t i = 0; i < token.length; i++) {
        if (!isdigit((unsigned char)token.text[i]))
            return false;
        value = value * 10 + (uint64_t)(token.text[i] - '0');
    }
    *count = value;
    return true;
}

bool match_tokens(const struct token_list *tokens, int index, const char *pattern)
{
    for (; *pattern; index++) {
        struct log_token token = get_token(tokens, index);
        size_t length = strcspn(pattern, " ");
        uint64_t count;
        if (*pattern == '%' ? !parse_token_count(token, &count)
                            : token.length != length || memcmp(token.text, pattern, length) != 0)
            return false;
        pattern += length + (pattern[length] == ' ');
    }
    return true;
}

int find_tokens(const struct token_list *tokens, const char *pattern)
{
    for (int i = 0; i < tokens->count; i++)
        if (*tokens->items[i].text == *pattern && match_tokens(tokens, i, pattern))
            return i;
    return -1;
}
