#include "common/string_util.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *copy_nullable_text(const char *text)
{
    return text ? xstrdup(text) : nullptr;
}

void replace_text(char **text, const char *replacement)
{
    char *copy = xstrdup(replacement);
    free(*text);
    *text = copy;
}

/* Returns the length in bytes of the control character at `text`, or 0 if there is none. */
static size_t get_control_character_length(const char *text)
{
    if (isascii(*text))
        return iscntrl((unsigned char)*text) ? 1 : 0;
    /* UTF-8 sorts as its characters do: C1; line breaks and bidi overrides; bidi isolates. */
    static const char *const ranges[][2] = {
        {"\xC2\x80", "\xC2\x9F"},
        {"\xE2\x80\xA8", "\xE2\x80\xAE"}, // NOLINT(misc-misleading-bidirectional)
        {"\xE2\x81\xA6", "\xE2\x81\xA9"}, // NOLINT(misc-misleading-bidirectional)
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        size_t length = strlen(ranges[i][0]);
        if (strnlen(text, length) == length && memcmp(text, ranges[i][0], length) >= 0 &&
            memcmp(text, ranges[i][1], length) <= 0)
            return length;
    }
    return 0;
}

char *sanitize_text(char *text)
{
    char *output = text;
    for (const char *input = text; *input; output++) {
        size_t length = get_control_character_length(input);
        *output = *(length ? "?" : input);
        input += length ? length : 1;
    }
    *output = '\0';
    return text;
}

/* The 64-bit FNV-1a hash of the texts, each with its NUL. */
struct short_string compute_digest(const struct strings *texts)
{
    static constexpr uint64_t FNV_OFFSET_BASIS = 0xcbf29ce484222325U;
    static constexpr uint64_t FNV_PRIME = 0x100000001b3U;
    uint64_t hash = FNV_OFFSET_BASIS;
    for (int i = 0; i < texts->count; i++)
        for (size_t offset = 0, size = strlen(texts->items[i]) + 1; offset < size; offset++)
            hash = (hash ^ (unsigned char)texts->items[i][offset]) * FNV_PRIME;
    struct short_string digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64, hash);
    return digest;
}
