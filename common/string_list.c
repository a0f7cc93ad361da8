#include "common/string_list.h"

#include <string.h>

void strings_add(struct strings *list, char *text)
{
    *PUSH(list->items, list->count) = text;
}

int strings_find(const struct strings *list, const char *text)
{
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return i;
    return -1;
}

bool strings_contain(const struct strings *list, const char *text)
{
    return strings_find(list, text) >= 0;
}

struct strings strings_copy(const struct strings *list)
{
    struct strings copy = {};
    for (int i = 0; i < list->count; i++)
        strings_add(&copy, xstrdup(list->items[i]));
    return copy;
}

struct strings strings_split(const char *text, const char *separators)
{
    struct strings list = {};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        strings_add(&list, xstrndup(text, length));
        text += length;
    }
    return list;
}

char *strings_join(const struct strings *list, const char *separator)
{
    char *text = xstrdup("");
    for (int i = 0; i < list->count; i++)
        xappend(&text, "%s%s", i ? separator : "", list->items[i]);
    return text;
}

void strings_free(struct strings *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){};
}
