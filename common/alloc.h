/* Allocation that aborts when memory runs out, and scope-based cleanup. The plugin must never exit,
 * so it may use the macros here but none of the functions that allocate. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Calls destructor(&variable) when the variable leaves its scope, so initialize it:
 *     CLEANUP(strings_free) struct strings names = {}; */
#define CLEANUP(destructor) [[gnu::cleanup(destructor)]]

/* Frees the pointer variable at `address`. */
static inline void free_pointer(void *address)
{
    free(*(void **)address);
}

/* Frees a pointer variable when it leaves its scope: AUTO_FREE char *text = xformat(...); */
#define AUTO_FREE CLEANUP(free_pointer)

/* Yields the value of `variable`, a pointer or a struct, and zeroes the variable. This moves
 * ownership out of one that has AUTO_FREE or CLEANUP. */
#define STEAL(variable)                                                                            \
    ({                                                                                             \
        typeof(variable) *stolen_address = &(variable), stolen_value = *stolen_address;            \
        *stolen_address = (typeof(variable)){};                                                    \
        stolen_value;                                                                              \
    })

/* The caller frees the result of each of these functions. */

/* Allocates `count` zeroed items of `size` bytes. `count` may be 0. */
NEVER_NULL void *xcalloc(size_t count, size_t size);

/* Resizes `memory`, which may be null, to `size` bytes. */
NEVER_NULL void *xrealloc(void *memory, size_t size);

/* Copies `size` bytes of `memory`, which may be null if `size` is 0. */
NEVER_NULL void *xmemdup(const void *memory, size_t size);

/* Copies `text`, which must not be null. */
NEVER_NULL char *xstrdup(const char *text);

/* Copies at most `length` bytes of `text`, and terminates the copy. */
NEVER_NULL char *xstrndup(const char *text, size_t length);

/* Formats `args` as vprintf() does. */
NEVER_NULL char *xvformat(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* Formats its arguments as printf() does. */
NEVER_NULL char *xformat(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends formatted text to `*text`, which is allocated or null, and may move. */
void xappend(char **text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns `items`, which has `count` items of `item_size` bytes, with a zeroed item after them.
 * `items` must be null or a result of this function, as its capacity is derived from `count`. */
NEVER_NULL void *grow_array(void *items, size_t count, size_t item_size);

/* Appends a zeroed item to the array `items`, increments `count`, and yields the item's address. */
#define PUSH(items, count)                                                                         \
    ((items) = grow_array((items), (size_t)(count), sizeof *(items)), &(items)[(count)++])
