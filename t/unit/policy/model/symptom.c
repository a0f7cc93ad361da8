/* Symptom sets and their serialization. */
#include "t/unit/lib/support.h"

#include "policy/model/symptom.h"

struct message {
    symptom_set symptoms;
};

#define SCHEMA_STRUCT struct message
static const struct schema message_schema = SCHEMA(SYMPTOM_SET_FIELD("symptoms", symptoms));
#undef SCHEMA_STRUCT

static symptom_set create_full_set(void)
{
    symptom_set set = {};
    for (enum symptom symptom = SYMPTOM_NONE + 1; symptom < SYMPTOM_COUNT; symptom++)
        symptom_set_add(&set, symptom);
    return set;
}

static void assert_encoding(symptom_set set, const char *expected)
{
    AUTO_FREE char *text =
        schema_format(&message_schema, &(struct message){set}, (struct json_style){});
    assert_string_equal(text, expected);
}

static void assert_decoding_fails(const char *text, const char *expected_error)
{
    struct message message;
    struct error error;
    assert_false(schema_parse(&message_schema, text, strlen(text), &message, &error));
    assert_contains(error.message, expected_error);
}

TEST(each_symptom_has_a_unique_name)
{
    for (enum symptom symptom = SYMPTOM_NONE + 1; symptom < SYMPTOM_COUNT; symptom++) {
        assert_non_null(get_symptom_name(symptom));
        assert_int_equal(find_symptom(get_symptom_name(symptom)), symptom);
    }
}

TEST(each_symptom_is_stored_independently)
{
    for (enum symptom added = SYMPTOM_NONE + 1; added < SYMPTOM_COUNT; added++)
        for (enum symptom symptom = SYMPTOM_NONE; symptom < SYMPTOM_COUNT; symptom++)
            assert_int_equal(symptom_set_contains(SYMPTOM_SET(added), symptom), symptom == added);
    assert_true(symptom_set_is_empty(SYMPTOM_SET(SYMPTOM_NONE)));
}

TEST(set_operations_cover_the_first_and_last_symptom)
{
    const enum symptom first = SYMPTOM_NONE + 1, last = SYMPTOM_COUNT - 1;
    symptom_set left = SYMPTOM_SET(first, SYMPTOM_SLOW), right = SYMPTOM_SET(SYMPTOM_SLOW, last);
    assert_true(
        symptom_set_equals(symptom_set_union(left, right), SYMPTOM_SET(first, SYMPTOM_SLOW, last)));
    assert_true(
        symptom_set_equals(symptom_set_intersection(left, right), SYMPTOM_SET(SYMPTOM_SLOW)));
    assert_true(symptom_set_equals(symptom_set_difference(right, left), SYMPTOM_SET(last)));
    assert_true(symptom_set_contains_any(left, right));
    assert_false(symptom_set_contains_any(left, SYMPTOM_SET(last)));
    assert_false(symptom_set_contains_all(left, right));
    assert_false(symptom_set_equals(left, SYMPTOM_SET(first)));
}

TEST(set_is_encoded_as_an_array_of_names)
{
    assert_encoding((symptom_set){}, "{\"symptoms\":[]}");
    assert_encoding(SYMPTOM_SET(SYMPTOM_GPU_MISSING), "{\"symptoms\":[\"gpu-missing\"]}");
}

TEST(all_symptoms_survive_a_round_trip)
{
    AUTO_FREE char *text =
        schema_format(&message_schema, &(struct message){create_full_set()}, (struct json_style){});
    struct message message;
    struct error error;
    assert_true(schema_parse(&message_schema, text, strlen(text), &message, &error));
    assert_true(symptom_set_equals(message.symptoms, create_full_set()));
}

TEST(invalid_encodings_are_errors)
{
    assert_decoding_fails("{\"symptoms\":[\"ecc\",\"eccc\"]}", "unknown symptom \"eccc\"");
    assert_decoding_fails("{\"symptoms\":[\"ecc\",3]}", "expected a symptom name at index 1");
    assert_decoding_fails("{\"symptoms\":32}", "expected an array of symptom names");
    assert_decoding_fails("{}", "symptoms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_symptom_has_a_unique_name),
        cmocka_unit_test(each_symptom_is_stored_independently),
        cmocka_unit_test(set_operations_cover_the_first_and_last_symptom),
        cmocka_unit_test(set_is_encoded_as_an_array_of_names),
        cmocka_unit_test(all_symptoms_survive_a_round_trip),
        cmocka_unit_test(invalid_encodings_are_errors),
    };
    return RUN_TESTS(tests);
}
