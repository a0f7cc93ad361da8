/* Splits the bytes of a log into lines of printable ASCII. */
#include "policy/nccl_tests/line_reader.h"

#include <string.h>

#include "common/alloc.h"

enum { ESCAPE = 0x1b, BELL = 0x07, MIN_UTF8_CONTINUATION_BYTE = 0x80, MIN_UTF8_LEAD_BYTE = 0xc0 };

static bool is_between(char byte, int low, int high)
{
    return (unsigned char)(byte - low) <= high - low;
}

static bool is_printable(char byte)
{
    return is_between(byte, ' ', '~');
}

/* Returns the end of the ECMA-48 sequence whose escape character is just before `text`. */
static const char *skip_escape_sequence(const char *text, const char *end)
{
    if (text < end && *text == ']') {
        while (text < end && *text != BELL && *text != ESCAPE)
            text++;
        return text + (text < end && *text == BELL);
    }
    bool has_parameters = text < end && *text == '[';
    text += has_parameters;
    while (text < end && is_between(*text, ' ', has_parameters ? '?' : '/'))
        text++;
    return text + (text < end && is_printable(*text));
}

/* Removes escape sequences, and replaces each other unprintable character with one blank.
 * nccl-tests and NCCL write ASCII, so such a character comes from a paste: a byte order mark or a
 * space. */
static void replace_unprintable(struct line_reader *reader)
{
    const char *input = reader->text, *end = input + reader->length;
    char *output = reader->text;
    for (bool is_in_multibyte_character = false; input < end;) {
        char byte = *input++;
        bool is_continuation = is_in_multibyte_character &&
                               is_between(byte, MIN_UTF8_CONTINUATION_BYTE, MIN_UTF8_LEAD_BYTE - 1);
        is_in_multibyte_character = is_continuation || is_between(byte, MIN_UTF8_LEAD_BYTE, 0xff);
        reader->has_nul |= byte == '\0';
        if (byte == ESCAPE)
            input = skip_escape_sequence(input, end);
        else if (is_printable(byte))
            *output++ = byte;
        else if (!is_continuation)
            *output++ = ' ';
    }
    reader->length = (size_t)(output - reader->text);
}

static const char *find_line_end(struct line_reader *reader, const char *text, const char *end)
{
    for (; text < end; text++) {
        if (is_printable(*text))
            continue;
        if (*text == '\n' || *text == '\r')
            break;
        reader->has_unprintable = true;
    }
    return text;
}

static void append_text(struct line_reader *reader, const char *text, size_t length)
{
    if (reader->length + length >= reader->capacity) {
        reader->capacity = 2 * (reader->length + length) + 1;
        reader->text = xrealloc(reader->text, reader->capacity);
    }
    memcpy(reader->text + reader->length, text, length);
    reader->length += length;
}

static char *finish_line(struct line_reader *reader)
{
    if (reader->has_unprintable)
        replace_unprintable(reader);
    /* A paste from a terminal pads its lines, and NCCL's network name extends to the line's end. */
    while (reader->length > 0 && reader->text[reader->length - 1] == ' ')
        reader->length--;
    reader->text[reader->length] = '\0';
    reader->length = 0;
    reader->has_unprintable = false;
    reader->line_number++;
    return reader->text;
}

char *line_reader_read_line(struct line_reader *reader, const char **cursor, const char *end)
{
    if (*cursor == end || reader->is_too_long)
        return nullptr;
    const char *start = *cursor + (reader->follows_cr && **cursor == '\n');
    const char *line_end = find_line_end(reader, start, end);
    size_t added_length = (size_t)(line_end - start);
    if (added_length > MAX_LOG_LINE_BYTES - reader->length) {
        reader->line_number++;
        reader->is_too_long = true;
        return nullptr;
    }
    append_text(reader, start, added_length);
    reader->follows_cr = line_end < end && *line_end == '\r';
    *cursor = line_end + (line_end < end);
    if (line_end == end)
        return nullptr;
    return finish_line(reader);
}

void line_reader_free(struct line_reader *reader)
{
    free(reader->text);
    *reader = (struct line_reader){};
}
