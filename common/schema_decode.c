/* Decodes and validates JSON by a struct's schema. */
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/file.h"
#include "common/schema_field.h"

/* A double represents every integer up to this one exactly. */
static constexpr double MAX_EXACT_INTEGER = 0x1p53;

struct decoder {
    struct error *error;
    char path[256]; /* of the invalid value, built from the inside out; "" for the root */
};

[[nodiscard]] static bool decode_object(struct decoder *decoder, const struct schema *schema,
                                        const json_t *value, void *object);

/* Inserts `segment`, a key or "[INDEX]", at the start of the path. Returns false. */
static bool prepend_path(struct decoder *decoder, const char *segment)
{
    const char *separator = *decoder->path && *decoder->path != '[' ? "." : "";
    AUTO_FREE char *path = xformat("%s%s%s", segment, separator, decoder->path);
    snprintf(decoder->path, sizeof decoder->path, "%s", path);
    return false;
}

/* Stores `number` in `member`, which is a number or an enum. */
static void set_integer(const struct field *field, void *member, int64_t number)
{
    if (field->type == FIELD_INT64 || field->type == FIELD_UINT64)
        *(int64_t *)member = number;
    else if (field->type == FIELD_UINT32)
        *(uint32_t *)member = (uint32_t)number;
    else
        *(int *)member = (int)number;
}

/* Also accepts a real without a fraction, such as 8.0, as JSON has only one type of number. */
[[nodiscard]] static bool decode_integer(const struct field *field, const json_t *value,
                                         void *member, struct error *error)
{
    double real = json_real_value(value);
    if (!json_is_number(value) || real != trunc(real) || fabs(real) > MAX_EXACT_INTEGER)
        return error_set(error, "expected an integer");
    long long number = json_is_real(value) ? (long long)real : json_integer_value(value);
    bool is_unsigned = field->type == FIELD_UINT32 || field->type == FIELD_UINT64;
    if ((is_unsigned && number < 0) || (field->type == FIELD_UINT32 && number > UINT32_MAX) ||
        (field->type == FIELD_INT && (number < INT_MIN || number > INT_MAX)))
        return error_set(error, "%lld is out of range", number);
    set_integer(field, member, number);
    return true;
}

/* Decodes a string, a text buffer or an enum. */
[[nodiscard]] static bool decode_text(const struct field *field, const json_t *value, void *member,
                                      struct error *error)
{
    const char *text = json_string_value(value);
    if (!text)
        return error_set(error, "expected a string");
    if (field->type == FIELD_STRING) {
        *(char **)member = xstrdup(text);
        return true;
    }
    if (field->type == FIELD_TEXT_BUFFER)
        return (size_t)snprintf(member, field->size, "%s", text) < field->size ||
               error_set(error, "expected at most %zu bytes", field->size - 1);
    for (int i = 0; get_enum_name(field, i); i++)
        if (strcmp(get_enum_name(field, i), text) == 0) {
            *(int *)member = i;
            return true;
        }
    return error_set(error, "unknown value \"%.64s\"", text);
}

[[nodiscard]] static bool decode_strings(const json_t *value, struct strings *list,
                                         struct error *error)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *text = json_string_value(json_array_get(value, i));
        if (!text)
            break;
        strings_add(list, xstrdup(text));
    }
    return (json_is_array(value) && (size_t)list->count == json_array_size(value)) ||
           error_set(error, "expected an array of strings");
}

[[nodiscard]] static bool decode_value(struct decoder *decoder, const struct field *field,
                                       const json_t *value, void *member)
{
    struct error *error = decoder->error;
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)member = json_is_true(value);
        return json_is_boolean(value) || error_set(error, "expected true or false");
    case FIELD_DOUBLE:
        *(double *)member = json_number_value(value);
        return json_is_number(value) || error_set(error, "expected a number");
    case FIELD_STRING:
    case FIELD_TEXT_BUFFER:
    case FIELD_ENUM:
        return decode_text(field, value, member, error);
    case FIELD_STRINGS:
        return decode_strings(value, member, error);
    case FIELD_OBJECT:
        return decode_object(decoder, field->schema, value, member);
    case FIELD_POINTER:
        *(void **)member = xcalloc(1, field->schema->size);
        return decode_object(decoder, field->schema, value, *(void **)member);
    case FIELD_CUSTOM:
        return field->codec->decode(value, member, error);
    default:
        return decode_integer(field, value, member, error);
    }
}

/* Undoes a failed decode of `member` if `field` skips invalid values. Returns true if it does. */
static bool skip_invalid_value(struct decoder *decoder, const struct field *field, void *member)
{
    if (!field->skips_invalid)
        return false;
    free_field_value(field, member);
    memset(member, 0, field->size);
    *decoder->path = '\0';
    return true;
}

[[nodiscard]] static bool decode_array(struct decoder *decoder, const struct field *field,
                                       const json_t *value, void *object)
{
    if (!json_is_array(value))
        return field->skips_invalid || error_set(decoder->error, "expected an array");
    for (size_t i = 0; i < json_array_size(value); i++) {
        void *item = push_item(field, object);
        if (decode_value(decoder, field, json_array_get(value, i), item))
            continue;
        if (!skip_invalid_value(decoder, field, item)) {
            AUTO_FREE char *segment = xformat("[%zu]", i);
            return prepend_path(decoder, segment);
        }
        (*get_item_count(field, object))--;
    }
    return true;
}

/* `value` is null if the key is missing. */
[[nodiscard]] static bool decode_field(struct decoder *decoder, const struct field *field,
                                       const json_t *value, void *object)
{
    void *member = get_member(object, field->offset);
    if (!value && (field->presence == FIELD_REQUIRED || field->presence == FIELD_NULLABLE))
        return error_set(decoder->error, "missing field");
    if (value && (!json_is_null(value) || field->presence == FIELD_REQUIRED)) {
        if (field->is_array)
            return decode_array(decoder, field, value, object);
        if (decode_value(decoder, field, value, member))
            return true;
        if (!skip_invalid_value(decoder, field, member))
            return false;
    }
    /* The member is zeroed already. */
    if (field->empty_value != 0 && field->type == FIELD_DOUBLE)
        *(double *)member = field->empty_value;
    else if (field->empty_value != 0)
        set_integer(field, member, (int64_t)field->empty_value);
    return true;
}

static bool decode_object(struct decoder *decoder, const struct schema *schema, const json_t *value,
                          void *object)
{
    if (!json_is_object(value))
        return error_set(decoder->error, "expected an object");
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        if (!has_field(schema, field, object))
            continue;
        if (!field->key) {
            if (!decode_object(decoder, field->schema, value, get_member(object, field->offset)))
                return false;
        } else if (!decode_field(decoder, field, json_object_get(value, field->key), object)) {
            return prepend_path(decoder, field->key);
        }
    }
    return !schema->validate || schema->validate(object, decoder->error);
}

bool schema_decode(const struct schema *schema, const json_t *value, void *object,
                   struct error *error)
{
    struct decoder decoder = {.error = error};
    memset(object, 0, schema->size);
    if (decode_object(&decoder, schema, value, object))
        return true;
    schema_free(schema, object);
    if (*decoder.path)
        error_prepend(error, "%s", decoder.path);
    return false;
}

bool schema_parse(const struct schema *schema, const char *text, size_t size, void *object,
                  struct error *error)
{
    json_error_t syntax_error;
    json_auto_t *value = json_loadb(text ? text : "", size, 0, &syntax_error);
    if (value)
        return schema_decode(schema, value, object, error);
    memset(object, 0, schema->size);
    return error_set(error, "line %d: %s", syntax_error.line, syntax_error.text);
}

bool schema_load_file(const struct schema *schema, const char *path, size_t max_bytes, void *object,
                      struct error *error)
{
    memset(object, 0, schema->size);
    AUTO_FREE char *text = nullptr;
    size_t size;
    if (!read_file(path, max_bytes, &text, &size, error))
        return false;
    return schema_parse(schema, text, size, object, error) ||
           error_wrap(error, "cannot parse %s", path);
}
