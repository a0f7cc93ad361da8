/* Serialization of structs as JSON. A schema lists a struct's fields once, and from it come the
 * encoder, the validating decoder, the deep copy and the destructor:
 *
 *     #define SCHEMA_STRUCT struct gpu
 *     const struct schema gpu_schema = SCHEMA(
 *         FIELD("index", index),
 *         FIELD("nic", nic, .presence = FIELD_NULLABLE),
 *         ENUM_FIELD("outcome", outcome, outcome_names),
 *         ARRAY_FIELD("links", links, link_count, &link_schema));
 *     #undef SCHEMA_STRUCT
 *
 * Keys are written in the order of the fields. The decoder ignores keys that the schema lacks, so
 * that a later release may add some. A struct owns all that its described members point to. */
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "common/string_list.h"

struct json_t;

enum field_type {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_UINT32,
    FIELD_INT64,
    FIELD_UINT64, /* at most INT64_MAX */
    FIELD_DOUBLE,
    FIELD_STRING,      /* char *, allocated */
    FIELD_STRINGS,     /* struct strings */
    FIELD_TEXT_BUFFER, /* char[] */
    FIELD_ENUM,        /* written as its name */
    FIELD_OBJECT,      /* a struct that is a member */
    FIELD_POINTER,     /* a pointer to an allocated struct */
    FIELD_CUSTOM,
};

/* How a field is written when it is empty. Empty is false, null, a list without items, "" in a
 * text buffer, or the field's `empty_value` in a number or an enum. A FIELD_OBJECT never is. */
enum field_presence {
    FIELD_REQUIRED,  /* as it is, a null string as ""; the decoder requires the key */
    FIELD_NULLABLE,  /* as null; the decoder requires the key */
    FIELD_OPTIONAL,  /* not at all; the decoder reads a missing key or null as empty */
    FIELD_DEFAULTED, /* as it is, a null pointer as null; decoded like FIELD_OPTIONAL */
};

/* The functions of a FIELD_CUSTOM. `member` is the member's address. */
struct field_codec {
    /* Returns a new reference, or null if the member is empty. */
    struct json_t *(*encode)(const void *member);
    /* `member` is zeroed before, and is passed to free() even after a failure. */
    bool (*decode)(const struct json_t *value, void *member, struct error *error);
    /* Null if the member owns no memory. */
    void (*free)(void *member);
};

struct field {
    const char *key; /* null: the fields of this FIELD_OBJECT are written into its parent */
    enum field_type type;
    enum field_presence presence;
    size_t offset, size; /* of the member; for an array, `size` is that of one item */
    double empty_value;  /* 0 unless set, as with `.empty_value = NO_INDEX` */
    /* If set, it decides in place of the member's value whether the field is empty. `object` is
     * the enclosing struct. An optional field that it finds not empty is written, even as null. */
    bool (*is_empty)(const void *object);
    /* For a tagged union, whose first field is the tag, an enum: the VARIANT() bits of the tags
     * that have this field. 0 is all of them. */
    uint64_t variants;
    /* An invalid value is read as empty, and an invalid item of an array is dropped. For data that
     * other programs may have changed, and whose valid parts still matter. */
    bool skips_invalid;
    bool is_array;            /* the member points to items that PUSH() has grown */
    size_t count_offset;      /* of the int that counts them */
    const char *const *names; /* of a FIELD_ENUM, by value; ends with null */
    size_t name_stride; /* bytes between names that are a column of a table; 0 for a plain array */
    const struct schema *schema;
    const struct field_codec *codec;
};

struct schema {
    size_t size; /* of the struct */
    const struct field *fields;
    size_t field_count;
    /* Checks what the types cannot express, once all fields are decoded. May be null. */
    bool (*validate)(const void *object, struct error *error);
};

#define VARIANT(tag) (UINT64_C(1) << (tag))

#define SCHEMA_MEMBER(member) (((SCHEMA_STRUCT *)nullptr)->member)
#define SCHEMA_TYPE_OF(value)                                                                      \
    _Generic(&(value),                                                                             \
        bool *: FIELD_BOOL,                                                                        \
        int *: FIELD_INT,                                                                          \
        uint32_t *: FIELD_UINT32,                                                                  \
        int64_t *: FIELD_INT64,                                                                    \
        uint64_t *: FIELD_UINT64,                                                                  \
        double *: FIELD_DOUBLE,                                                                    \
        char **: FIELD_STRING,                                                                     \
        struct strings *: FIELD_STRINGS)
#define SCHEMA_FIELD(field_key, member, field_type, ...)                                           \
    {.key = (field_key),                                                                           \
     .type = (field_type),                                                                         \
     .offset = offsetof(SCHEMA_STRUCT, member),                                                    \
     .size = sizeof(typeof(SCHEMA_MEMBER(member))),                                                \
     __VA_ARGS__}
#define SCHEMA_ARRAY(field_key, member, count_member, field_type, ...)                             \
    {.key = (field_key),                                                                           \
     .type = (field_type),                                                                         \
     .offset = offsetof(SCHEMA_STRUCT, member),                                                    \
     .size = sizeof(typeof(*SCHEMA_MEMBER(member))),                                               \
     .is_array = true,                                                                             \
     .count_offset =                                                                               \
         _Generic(SCHEMA_MEMBER(count_member), int: offsetof(SCHEMA_STRUCT, count_member)),        \
     __VA_ARGS__}

/* Each of these describes `member` of SCHEMA_STRUCT; `member` may be a path such as job.id. Further
 * arguments set members of struct field: .presence, .empty_value, .is_empty,
 * .variants and .skips_invalid. */

/* A bool, int, uint32_t, int64_t (time_t), uint64_t, double, char * or struct strings. */
#define FIELD(key, member, ...)                                                                    \
    SCHEMA_FIELD(key, member, SCHEMA_TYPE_OF(SCHEMA_MEMBER(member)), __VA_ARGS__)
/* A char array. A longer text is an error. */
#define TEXT_BUFFER_FIELD(key, member, ...)                                                        \
    SCHEMA_FIELD(key, member, FIELD_TEXT_BUFFER, __VA_ARGS__)
/* An enum of the size of an int. An unknown name is an error. */
#define ENUM_FIELD(key, member, enum_names, ...)                                                   \
    SCHEMA_FIELD(key, member, FIELD_ENUM, .names = (enum_names), __VA_ARGS__)
#define OBJECT_FIELD(key, member, member_schema, ...)                                              \
    SCHEMA_FIELD(key, member, FIELD_OBJECT, .schema = (member_schema), __VA_ARGS__)
#define POINTER_FIELD(key, member, member_schema, ...)                                             \
    SCHEMA_FIELD(key, member, FIELD_POINTER, .schema = (member_schema), __VA_ARGS__)
#define CUSTOM_FIELD(key, member, member_codec, ...)                                               \
    SCHEMA_FIELD(key, member, FIELD_CUSTOM, .codec = (member_codec), __VA_ARGS__)
/* An array of structs. */
#define ARRAY_FIELD(key, member, count_member, item_schema, ...)                                   \
    SCHEMA_ARRAY(key, member, count_member, FIELD_OBJECT, .schema = (item_schema), __VA_ARGS__)
/* An array of any type that FIELD() takes. */
#define VALUE_ARRAY_FIELD(key, member, count_member, ...)                                          \
    SCHEMA_ARRAY(key, member, count_member, SCHEMA_TYPE_OF(*SCHEMA_MEMBER(member)), __VA_ARGS__)
/* An array whose items `item_codec` converts. An empty item is written as null. */
#define CUSTOM_ARRAY_FIELD(key, member, count_member, item_codec, ...)                             \
    SCHEMA_ARRAY(key, member, count_member, FIELD_CUSTOM, .codec = (item_codec), __VA_ARGS__)

/* Initializers of a schema at file scope, with and without a `validate` function. */
#define VALIDATED_SCHEMA(validator, ...)                                                           \
    {.size = sizeof(SCHEMA_STRUCT),                                                                \
     .fields = (const struct field[]){__VA_ARGS__},                                                \
     .field_count = sizeof((const struct field[]){__VA_ARGS__}) / sizeof(struct field),            \
     .validate = (validator)}
#define SCHEMA(...) VALIDATED_SCHEMA(nullptr, __VA_ARGS__)

/* The layout of JSON text. */
struct json_style {
    int indent;    /* spaces for each level; 0 writes one line without blanks */
    int precision; /* significant digits of a double; 0 writes enough to read it back exactly */
};

/* Returns `object` as JSON text without a final newline. The caller frees it. Bytes that are not
 * UTF-8 become '?', and a double that is not finite becomes 0. */
NEVER_NULL char *schema_format(const struct schema *schema, const void *object,
                               struct json_style style);

/* Parses `size` bytes of `text` into `object`, which it overwrites; the caller frees it with
 * schema_free(). On failure `object` is zeroed, and `error` has the path of the invalid field, as
 * in "tests[3].busbw: expected a number". */
[[nodiscard]] bool schema_parse(const struct schema *schema, const char *text, size_t size,
                                void *object, struct error *error);

/* Reads the file at `path` as read_file() does, and parses it as schema_parse() does. */
[[nodiscard]] bool schema_load_file(const struct schema *schema, const char *path, size_t max_bytes,
                                    void *object, struct error *error);

/* Overwrites `copy` with a deep copy of `object`. Members that `schema` omits are copied bytewise.
 */
void schema_copy(const struct schema *schema, const void *object, void *copy);

/* Frees all that the fields of `object` own, and zeroes it. Does not free `object` itself. */
void schema_free(const struct schema *schema, void *object);

/* For serializers that work on Jansson's values. */

/* Returns a new reference to `object` as a JSON object. */
struct json_t *schema_encode(const struct schema *schema, const void *object);

/* Decodes `value`, which may be null, into `object` as schema_parse() does. */
[[nodiscard]] bool schema_decode(const struct schema *schema, const struct json_t *value,
                                 void *object, struct error *error);
