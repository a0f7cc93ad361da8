/* A Jansson object serves as the hash table. */
#include "common/name_index.h"

#include <jansson.h>

void name_index_set(struct name_index *index, const char *name, int value)
{
    if (!index->table)
        index->table = json_object();
    json_object_set_new_nocheck(index->table, name, json_integer(value));
}

int name_index_find(const struct name_index *index, const char *name)
{
    const json_t *value = json_object_get(index->table, name);
    return value ? (int)json_integer_value(value) : -1;
}

int name_index_count(const struct name_index *index)
{
    return (int)json_object_size(index->table);
}

void name_index_free(struct name_index *index)
{
    json_decref(index->table);
    index->table = nullptr;
}
