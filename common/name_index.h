/* A hash map from names to non-negative integers, mostly array indexes. A zeroed map is empty. */
#pragma once

struct name_index {
    struct json_t *table;
};

/* Maps a copy of `name` to `value`, in place of any earlier value. */
void name_index_set(struct name_index *index, const char *name, int value);

/* Returns the value of `name`, or -1 if `index` has none or `name` is null. */
int name_index_find(const struct name_index *index, const char *name);

/* Returns the number of names in `index`. */
int name_index_count(const struct name_index *index);

/* Frees the entries, and leaves `index` empty. */
void name_index_free(struct name_index *index);
