/* A growable list of strings that it owns. A zeroed list is empty. */
#pragma once

#include "common/alloc.h"

struct strings {
    char **items;
    int count;
};

/* Appends `text` to `list`, and takes ownership of it. */
void strings_add(struct strings *list, char *text);

/* Returns the index of the first item of `list` that equals `text`, or -1. */
int strings_find(const struct strings *list, const char *text);

/* Returns true if an item of `list` equals `text`. */
bool strings_contain(const struct strings *list, const char *text);

/* Returns a deep copy of `list`. The caller frees it. */
struct strings strings_copy(const struct strings *list);

/* Returns the non-empty parts of `text` between any characters of `separators`. The caller frees
 * the list. */
struct strings strings_split(const char *text, const char *separators);

/* Returns the items of `list` with `separator` between them. The caller frees the string. */
NEVER_NULL char *strings_join(const struct strings *list, const char *separator);

/* Frees the items, and leaves `list` empty. */
void strings_free(struct strings *list);
