/* The project's error convention. A function that can fail is [[nodiscard]], returns bool, and on
 * failure fills the `struct error` that is its last parameter. A message has the form
 * "cannot VERB OBJECT VALUE: CALL: CAUSE". Nothing here allocates or exits. */
#pragma once

#include "common/alloc.h"

struct error {
    int code; /* the errno value of a failed system call, or 0 */
    char message[1024];
};

/* Sets the message of `error`, truncated to fit, and clears its code. The arguments may point into
 * `error`. */
void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Like error_format(), but appends ": " and the description of `code`, an errno value, and stores
 * `code`. */
void error_format_code(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Inserts the formatted text and ": " before the message of `error`, and keeps its code. */
void error_prepend(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same three as expressions that are false: `return error_set(error, ...);` */
#define error_set(...) (error_format(__VA_ARGS__), false)
#define error_set_code(...) (error_format_code(__VA_ARGS__), false)
#define error_wrap(...) (error_prepend(__VA_ARGS__), false)
