/* Splits the bytes of a log, in chunks of any size, into lines of printable ASCII. Text from such a
 * line therefore cannot control a terminal. */
#pragma once

#include <stddef.h>

enum { MAX_LOG_LINE_BYTES = 1 << 20 };

/* It starts zeroed. */
struct line_reader {
    char *text; /* the line that is being collected */
    size_t length, capacity;
    long line_number;     /* of the line that was returned last, from 1 */
    bool has_unprintable; /* in `text` */
    bool follows_cr;      /* the last byte was a carriage return */
    bool is_too_long;     /* line `line_number` exceeds MAX_LOG_LINE_BYTES; no more are returned */
    bool has_nul;         /* in any line so far */
};

/* Consumes the bytes from `*cursor` to the next line terminator (LF, CRLF or CR), and advances
 * `*cursor`. Returns that line without trailing blanks; `reader` owns it until the next call.
 * Returns null once all bytes before `end` are consumed, or if a line is too long. */
char *line_reader_read_line(struct line_reader *reader, const char **cursor, const char *end);

/* Frees the buffer of `reader`, and zeroes it. */
void line_reader_free(struct line_reader *reader);
