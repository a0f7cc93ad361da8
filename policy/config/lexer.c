/* The lexical rules that slurm.conf and an EnvFile share. */
#include "policy/config/lexer.h"

#include <ctype.h>
#include <string.h>

#include "common/string_util.h"

/* A character that editors and web pages insert, and its ASCII equivalent. */
struct substitution {
    const char *utf8;
    char ascii; /* NUL removes the character */
};

static const struct substitution *find_substitution(const char *text)
{
    static const struct substitution substitutions[] = {
        {"\uFEFF", '\0'}, {"\u200B", '\0'}, {"\u00A0", ' '},  {"\u202F", ' '},
        {"\u201C", '"'},  {"\u201D", '"'},  {"\u2018", '\''}, {"\u2019", '\''},
    };
    for (size_t i = 0; i < COUNT_OF(substitutions); i++)
        if (starts_with(text, substitutions[i].utf8))
            return &substitutions[i];
    return nullptr;
}

bool normalize_text(char *text, size_t size, struct error *error)
{
    if (strlen(text) != size)
        return error_set(error, "the file has NUL bytes: save it as UTF-8 text");
    /* An LF in the last byte is ignored, because many tools append one. */
    if (strchr(text, '\r') && !memchr(text, '\n', size - 1) && strcspn(text, "\r") + 2 < size)
        return error_set(error, "lines end in CR alone: save the file with LF or CRLF");
    /* Slurm does not end a line at a CR, so the rest of it would be ignored as a comment. */
    if (strstr(text, "\r#"))
        return error_set(error, "a line ends in CR alone: save the file with LF or CRLF");
    char *output = text;
    while (*text) {
        const struct substitution *substitution =
            isascii(*text) ? nullptr : find_substitution(text);
        if (!substitution) {
            *output++ = *text++;
            continue;
        }
        text += strlen(substitution->utf8);
        if (substitution->ascii)
            *output++ = substitution->ascii;
    }
    *output = '\0';
    return true;
}

char *skip_blanks(char *text)
{
    return text + strspn(text, BLANK_CHARACTERS);
}

char *read_quoted_value(char **cursor)
{
    char *input = *cursor;
    AUTO_FREE char *value = xcalloc(strlen(input) + 1, 1);
    char *output = value;
    char open_quote = '\0';
    for (; *input && (open_quote || !strchr(BLANK_CHARACTERS, *input)); input++) {
        /* An apostrophe inside a word, as in "it's", is no quote. */
        bool is_quote = *input == '"' || (*input == '\'' && (output == value || output[-1] == '='));
        if (*input == '\\' && (input[1] == '#' || input[1] == '"'))
            *output++ = *++input;
        else if (*input == open_quote)
            open_quote = '\0';
        else if (!open_quote && is_quote)
            open_quote = *input;
        else
            *output++ = *input;
    }
    *cursor = input;
    return open_quote ? nullptr : xstrdup(value);
}

bool starts_with_key_value(char *text)
{
    text = skip_blanks(text);
    size_t key_length = strcspn(text, BLANK_CHARACTERS "=");
    return key_length > 0 && *skip_blanks(text + key_length) == '=';
}

/* Appends to `*value` a unit that follows a number after a blank, as in "Size=256 MB". */
static void read_unit(char **cursor, char **value)
{
    char *word = skip_blanks(*cursor);
    size_t length = strcspn(word, BLANK_CHARACTERS);
    if (length == 0 || starts_with_key_value(word) || !isdigit((unsigned char)**value))
        return;
    xappend(value, " %.*s", (int)length, word);
    *cursor = word + length;
}

char *split_key_values(char *text, int max_count, struct key_value **pairs, int *count)
{
    while (*(text = skip_blanks(text)) && *count < max_count) {
        if (!starts_with_key_value(text))
            return text;
        char *cursor = skip_blanks(strchr(text, '=') + 1);
        char *value = read_quoted_value(&cursor);
        if (!value)
            return text;
        read_unit(&cursor, &value);
        *PUSH(*pairs, *count) =
            (struct key_value){xstrndup(text, strcspn(text, BLANK_CHARACTERS "=")), value};
        text = cursor;
    }
    return nullptr;
}

void key_values_free(struct key_value *pairs, int count)
{
    for (int i = 0; i < count; i++) {
        free(pairs[i].key);
        free(pairs[i].value);
    }
    free(pairs);
}
