/* Copies and frees a struct by its schema. */
#include <jansson.h>
#include <string.h>

#include "common/schema_field.h"

static void free_fields(const struct schema *schema, void *object);

void free_field_value(const struct field *field, void *member)
{
    if (field->type == FIELD_POINTER && *(void **)member)
        free_fields(field->schema, *(void **)member);
    if (field->type == FIELD_POINTER || field->type == FIELD_STRING)
        free_pointer(member);
    else if (field->type == FIELD_STRINGS)
        strings_free(member);
    else if (field->type == FIELD_OBJECT)
        free_fields(field->schema, member);
    else if (field->type == FIELD_CUSTOM && field->codec->free)
        field->codec->free(member);
}

static void free_fields(const struct schema *schema, void *object)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        if (!has_field(schema, field, object))
            continue;
        if (!field->is_array) {
            free_field_value(field, get_member(object, field->offset));
            continue;
        }
        for (int index = 0; index < *get_item_count(field, object); index++)
            free_field_value(field, get_item(field, object, index));
        free(*get_items(field, object));
    }
}

void schema_free(const struct schema *schema, void *object)
{
    free_fields(schema, object);
    memset(object, 0, schema->size);
}

/* A codec has no copy function, so a member that owns memory is encoded and decoded. */
static void copy_custom_value(const struct field *field, const void *member, void *copy)
{
    memset(copy, 0, field->size);
    json_auto_t *value = field->codec->encode(member);
    struct error error;
    if (value)
        field->codec->decode(value, copy, &error);
}

/* `copy` is a bytewise copy of `member`, and gets its own copy of all that `member` owns. */
static void copy_value(const struct field *field, const void *member, void *copy)
{
    if (field->type == FIELD_STRING && *(char *const *)member) {
        *(char **)copy = xstrdup(*(char *const *)member);
    } else if (field->type == FIELD_POINTER && *(void *const *)member) {
        *(void **)copy = xcalloc(1, field->schema->size);
        schema_copy(field->schema, *(void *const *)member, *(void **)copy);
    } else if (field->type == FIELD_STRINGS) {
        *(struct strings *)copy = strings_copy(member);
    } else if (field->type == FIELD_OBJECT) {
        schema_copy(field->schema, member, copy);
    } else if (field->type == FIELD_CUSTOM && field->codec->free) {
        copy_custom_value(field, member, copy);
    }
}

void schema_copy(const struct schema *schema, const void *object, void *copy)
{
    memcpy(copy, object, schema->size);
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        if (!has_field(schema, field, object))
            continue;
        if (!field->is_array) {
            copy_value(field, get_member(object, field->offset), get_member(copy, field->offset));
            continue;
        }
        *get_items(field, copy) = nullptr;
        *get_item_count(field, copy) = 0;
        for (int index = 0; index < *get_item_count(field, object); index++) {
            const void *item = get_item(field, object, index);
            copy_value(field, item, memcpy(push_item(field, copy), item, field->size));
        }
    }
}
