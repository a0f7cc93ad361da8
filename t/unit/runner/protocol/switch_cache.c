/* The names of discovered switches, which come from untrusted devices. */
#include "t/unit/lib/support.h"

#include "runner/protocol/switch_cache.h"

static bool is_valid_name(const char *name)
{
    AUTO_FREE char *text = xformat("{\"nics\":[{\"nic\":\"eth0\",\"switch\":\"%s\"}]}", name);
    CLEANUP(switch_cache_free) struct switch_cache cache = {};
    struct error error;
    return schema_parse(&switch_cache_schema, text, strlen(text), &cache, &error);
}

static char *combine_names(const char *names)
{
    CLEANUP(strings_free) struct strings list = strings_split(names, " ");
    return combine_switch_names(&list);
}

TEST(any_description_gives_a_valid_name)
{
    AUTO_FREE char *long_text = repeat_text("x ", 1000);
    const char *const texts[] = {"", "\033[2J\n<b>\"a\"", "\xff\xfe", "a@b+c,d", long_text};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_FREE char *name = format_switch_name(texts[i], texts[i]);
        assert_true(is_valid_name(name));
    }
}

TEST(ids_that_differ_only_in_replaced_characters_stay_distinct)
{
    AUTO_FREE char *first = format_switch_name("leaf", "a/1");
    AUTO_FREE char *second = format_switch_name("leaf", "a 1");
    assert_string_not_equal(first, second);
}

TEST(decoder_rejects_unsafe_names)
{
    AUTO_FREE char *long_name = repeat_text("x", MAX_SWITCH_NAME_LENGTH + 1);
    assert_false(is_valid_name(long_name));
    assert_false(is_valid_name(""));
    assert_false(is_valid_name("<b>"));
}

TEST(combined_name_depends_only_on_the_set_of_switches)
{
    AUTO_FREE char *pair = combine_names("a@1 b@2");
    AUTO_FREE char *same_pair = combine_names("b@2 a@1 b@2");
    AUTO_FREE char *other_pair = combine_names("a@1 b@3");
    AUTO_FREE char *single = combine_names("a@1 a@1");
    assert_string_equal(pair, same_pair);
    assert_string_not_equal(pair, other_pair);
    assert_true(is_valid_name(pair));
    assert_string_equal(single, "a@1");
    assert_null(combine_names(""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_description_gives_a_valid_name),
        cmocka_unit_test(ids_that_differ_only_in_replaced_characters_stay_distinct),
        cmocka_unit_test(decoder_rejects_unsafe_names),
        cmocka_unit_test(combined_name_depends_only_on_the_set_of_switches),
    };
    return RUN_TESTS(tests);
}
