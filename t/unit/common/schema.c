/* Tests the encoder, decoder, copy and destructor that a schema provides. */
#include "common/schema.h"
#include "t/unit/lib/support.h"

enum element_type { ELEMENT_CIRCLE, ELEMENT_LABEL };
static const char *const element_type_names[] = {"circle", "label", nullptr};

struct element {
    enum element_type type;
    union {
        double radius;
        char *text;
    };
};

struct drawing {
    int layer, parent_index;
    uint32_t id;
    bool is_hidden;
    char code[4];
    char *title;
    struct strings tags;
    struct element *elements;
    struct element *selected;
    double *weights;
    int element_count, weight_count;
};

#define SCHEMA_STRUCT struct element
static const struct schema element_schema = SCHEMA(ENUM_FIELD("type", type, element_type_names),
           FIELD("radius", radius, .variants = VARIANT(ELEMENT_CIRCLE)),
           FIELD("text", text, .variants = VARIANT(ELEMENT_LABEL)));
#undef SCHEMA_STRUCT

static bool validate_drawing(const void *object, struct error *error)
{
    const struct drawing *drawing = object;
    return drawing->layer >= 0 || error_set(error, "layer %d is negative", drawing->layer);
}

#define SCHEMA_STRUCT struct drawing
static const struct schema drawing_schema = VALIDATED_SCHEMA(
    validate_drawing, FIELD("layer", layer),
    FIELD("parent", parent_index, .presence = FIELD_NULLABLE, .empty_value = -1),
    FIELD("id", id, .presence = FIELD_OPTIONAL),
    FIELD("hidden", is_hidden, .presence = FIELD_OPTIONAL),
    TEXT_BUFFER_FIELD("code", code, .presence = FIELD_OPTIONAL),
    FIELD("title", title, .presence = FIELD_OPTIONAL),
    FIELD("tags", tags, .presence = FIELD_OPTIONAL),
    ARRAY_FIELD("elements", elements, element_count, &element_schema, .presence = FIELD_DEFAULTED),
    POINTER_FIELD("selected", selected, &element_schema, .presence = FIELD_OPTIONAL),
    VALUE_ARRAY_FIELD("weights", weights, weight_count, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

/* Returns `text` with double quotes in place of single ones. The caller frees it. */
static char *convert_quotes(const char *text)
{
    char *json = xstrdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}

static bool parse_drawing(const char *text, struct drawing *drawing, struct error *error)
{
    AUTO_FREE char *json = convert_quotes(text);
    return schema_parse(&drawing_schema, json, strlen(json), drawing, error);
}

static void assert_formats_as(const struct drawing *drawing, const char *expected)
{
    AUTO_FREE char *text = schema_format(&drawing_schema, drawing, (struct json_style){});
    AUTO_FREE char *expected_json = convert_quotes(expected);
    assert_string_equal(text, expected_json);
}

TEST(test_copy_of_decoded_struct_encodes_to_the_input)
{
    const char *text =
        "{'layer':2,'parent':0,'id':4294967295,'hidden':true,'code':'abc','title':'t',"
        "'tags':['a','b'],'elements':[{'type':'circle','radius':1.5},{'type':'label','text':'x'}],"
        "'selected':{'type':'label','text':'y'},'weights':[0.5,2.0,3.0]}";
    struct drawing drawing, copy;
    struct error error;
    assert_true(parse_drawing(text, &drawing, &error));
    schema_copy(&drawing_schema, &drawing, &copy);
    schema_free(&drawing_schema, &drawing);
    assert_null(drawing.elements);
    assert_formats_as(&copy, text);
    schema_free(&drawing_schema, &copy);
}

TEST(test_empty_fields_follow_their_presence)
{
    struct drawing drawing;
    struct error error;
    assert_true(
        parse_drawing("{'layer':0.0,'parent':null,'title':null,'new':1}", &drawing, &error));
    assert_int_equal(drawing.parent_index, -1);
    assert_formats_as(&drawing, "{'layer':0,'parent':null,'elements':[]}");
}

TEST(test_invalid_bytes_are_replaced)
{
    char title[] = "a\xff";
    assert_formats_as(&(struct drawing){.title = title},
                      "{'layer':0,'parent':0,'title':'a?','elements':[]}");
}

TEST(test_error_names_the_invalid_field)
{
    static const char *const cases[][2] = {
        {"[]", "expected an object"},
        {"{'parent':1}", "layer: missing field"},
        {"{'layer':1}", "parent: missing field"},
        {"{'layer':null}", "layer: expected an integer"},
        {"{'layer':1.5}", "layer: expected an integer"},
        {"{'layer':2147483648}", "layer: 2147483648 is out of range"},
        {"{'layer':-1,'parent':1,'title':'t'}", "layer -1 is negative"},
        {"{'layer':1,'parent':1,'id':-1}", "id: -1 is out of range"},
        {"{'layer':1,'parent':1,'hidden':1}", "hidden: expected true or false"},
        {"{'layer':1,'parent':1,'code':'abcd'}", "code: expected at most 3 bytes"},
        {"{'layer':1,'parent':1,'tags':['a',1]}", "tags: expected an array of strings"},
        {"{'layer':1,'parent':1,'weights':[1,'x']}", "weights[1]: expected a number"},
        {"{'layer':1,'parent':1,'selected':{'type':'label'}}", "selected.text: missing field"},
        {"{'layer':1,'parent':1,'elements':[{'type':'label','text':''},{'type':'x'}]}",
         "elements[1].type: unknown value \"x\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct drawing drawing;
        struct error error;
        assert_false(parse_drawing(cases[i][0], &drawing, &error));
        assert_string_equal(error.message, cases[i][1]);
        assert_null(drawing.title);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_copy_of_decoded_struct_encodes_to_the_input),
        cmocka_unit_test(test_empty_fields_follow_their_presence),
        cmocka_unit_test(test_invalid_bytes_are_replaced),
        cmocka_unit_test(test_error_names_the_invalid_field),
    };
    return RUN_TESTS(tests);
}
