#include "common/alloc.h"

#include <stdio.h>
#include <string.h>

NEVER_NULL static void *check_allocation(void *memory)
{
    if (!memory) {
        fputs("nccl-check: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return check_allocation(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t size)
{
    return check_allocation(realloc(memory, size ? size : 1));
}

void *xmemdup(const void *memory, size_t size)
{
    void *copy = xcalloc(size, 1);
    return size ? memcpy(copy, memory, size) : copy;
}

char *xstrdup(const char *text)
{
    return check_allocation(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return check_allocation(strndup(text, length));
}

char *xvformat(const char *format, va_list args)
{
    char *text = nullptr;
    return check_allocation(vasprintf(&text, format, args) < 0 ? nullptr : text);
}

char *xformat(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    return text;
}

void xappend(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *tail = xvformat(format, args);
    va_end(args);
    size_t length = *text ? strlen(*text) : 0;
    size_t tail_size = strlen(tail) + 1;
    *text = xrealloc(*text, length + tail_size);
    memcpy(*text + length, tail, tail_size);
}

void *grow_array(void *items, size_t count, size_t item_size)
{
    /* The capacity is always the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        items = xrealloc(items, (count ? 2 * count : 1) * item_size);
    memset((char *)check_allocation(items) + count * item_size, 0, item_size);
    return items;
}
