/* Encodes a struct as JSON by its schema. */
#include <math.h>

#include "common/json.h"
#include "common/schema_field.h"
#include "common/string_util.h"

/* Returns `member`, which is a bool, a number or an enum, as a double. */
static double get_scalar(const struct field *field, const void *member)
{
    switch (field->type) {
    case FIELD_BOOL:
        return *(const bool *)member;
    case FIELD_UINT32:
        return *(const uint32_t *)member;
    case FIELD_INT64:
    case FIELD_UINT64:
        return (double)*(const int64_t *)member;
    case FIELD_DOUBLE:
        return *(const double *)member;
    default:
        return *(const int *)member;
    }
}

static bool is_field_empty(const struct field *field, const void *object)
{
    const void *member = get_member(object, field->offset);
    if (field->is_empty)
        return field->is_empty(object);
    if (field->is_array)
        return *get_item_count(field, object) == 0;
    switch (field->type) {
    case FIELD_STRING:
    case FIELD_POINTER:
        return !*(void *const *)member;
    case FIELD_STRINGS:
        return ((const struct strings *)member)->count == 0;
    case FIELD_TEXT_BUFFER:
        return !*(const char *)member;
    case FIELD_OBJECT:
    case FIELD_CUSTOM: /* its encoder decides */
        return false;
    default:
        return get_scalar(field, member) == field->empty_value;
    }
}

static json_t *encode_enum(const struct field *field, int value)
{
    for (int i = 0; get_enum_name(field, i); i++)
        if (i == value)
            return json_string_nocheck(get_enum_name(field, i));
    return nullptr;
}

static json_t *encode_strings(const struct strings *list)
{
    json_t *array = json_array();
    for (int i = 0; i < list->count; i++)
        json_array_append_new(array, create_json_string(list->items[i]));
    return array;
}

/* Returns a new reference, or null for a value that JSON writes as null. */
static json_t *encode_value(const struct field *field, const void *member)
{
    switch (field->type) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)member);
    case FIELD_INT:
        return json_integer(*(const int *)member);
    case FIELD_UINT32:
        return json_integer(*(const uint32_t *)member);
    case FIELD_INT64:
    case FIELD_UINT64:
        return json_integer(*(const int64_t *)member);
    case FIELD_DOUBLE:
        return json_real(isfinite(*(const double *)member) ? *(const double *)member : 0);
    case FIELD_STRING: {
        const char *text = *(char *const *)member;
        return create_json_string(field->presence == FIELD_REQUIRED ? or_empty(text) : text);
    }
    case FIELD_STRINGS:
        return encode_strings(member);
    case FIELD_TEXT_BUFFER:
        return create_json_string(member);
    case FIELD_ENUM:
        return encode_enum(field, *(const int *)member);
    case FIELD_OBJECT:
        return schema_encode(field->schema, member);
    case FIELD_POINTER: {
        const void *target = *(void *const *)member;
        return target ? schema_encode(field->schema, target) : nullptr;
    }
    case FIELD_CUSTOM:
        return field->codec->encode(member);
    }
    return nullptr;
}

static json_t *encode_field(const struct field *field, const void *object)
{
    if ((field->presence == FIELD_NULLABLE || field->presence == FIELD_OPTIONAL) &&
        is_field_empty(field, object))
        return nullptr;
    if (!field->is_array)
        return encode_value(field, get_member(object, field->offset));
    json_t *array = json_array();
    for (int i = 0; i < *get_item_count(field, object); i++) {
        json_t *item = encode_value(field, get_item(field, object, i));
        json_array_append_new(array, item ? item : json_null());
    }
    return array;
}

static void add_fields(json_t *target, const struct schema *schema, const void *object)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        if (!has_field(schema, field, object))
            continue;
        if (!field->key) {
            add_fields(target, field->schema, get_member(object, field->offset));
            continue;
        }
        json_t *value = encode_field(field, object);
        if (value || field->presence != FIELD_OPTIONAL ||
            (field->is_empty && !field->is_empty(object)))
            json_object_set_new_nocheck(target, field->key, value ? value : json_null());
    }
}

json_t *schema_encode(const struct schema *schema, const void *object)
{
    json_t *value = json_object();
    add_fields(value, schema, object);
    return value;
}

char *schema_format(const struct schema *schema, const void *object, struct json_style style)
{
    json_auto_t *value = schema_encode(schema, object);
    size_t layout = style.indent ? JSON_INDENT((size_t)style.indent) : JSON_COMPACT;
    char *text = json_dumps(value, layout | JSON_REAL_PRECISION((size_t)style.precision));
    return text ? text : xstrdup("");
}
