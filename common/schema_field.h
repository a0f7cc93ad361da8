/* What the encoder, the decoder and the memory management of common/schema.h share. */
#pragma once

#include "common/schema.h"

/* Returns the address of the member at `offset` in `object`. It drops const as strchr() does. */
static inline void *get_member(const void *object, size_t offset)
{
    return (char *)object + offset;
}

/* Returns true if `object` has `field` of `schema`: the field is in every variant, or in that of
 * the object's tag. */
static inline bool has_field(const struct schema *schema, const struct field *field,
                             const void *object)
{
    if (!field->variants)
        return true;
    const unsigned *tag = get_member(object, schema->fields[0].offset);
    return *tag < 64 && (field->variants & VARIANT(*tag));
}

/* Returns the name of the enumerator `value` of `field`, or null for the one after the last. */
static inline const char *get_enum_name(const struct field *field, int value)
{
    size_t stride = field->name_stride ? field->name_stride : sizeof *field->names;
    return *(const char **)get_member(field->names, (size_t)value * stride);
}

/* Returns the address of the pointer to the items of `field`, an array. */
static inline void **get_items(const struct field *field, const void *object)
{
    return get_member(object, field->offset);
}

/* Returns the address of the number of items in `field`, an array. */
static inline int *get_item_count(const struct field *field, const void *object)
{
    return get_member(object, field->count_offset);
}

/* Returns the address of the item at `index` in `field`, an array. */
static inline void *get_item(const struct field *field, const void *object, int index)
{
    return get_member(*get_items(field, object), (size_t)index * field->size);
}

/* Appends a zeroed item to `field`, an array, and returns its address. */
static inline void *push_item(const struct field *field, void *object)
{
    void **items = get_items(field, object);
    int *count = get_item_count(field, object);
    *items = grow_array(*items, (size_t)*count, field->size);
    return get_item(field, object, (*count)++);
}

/* Frees all that `member` owns. It is the value of `field`, or one item if that is an array. */
void free_field_value(const struct field *field, void *member);
