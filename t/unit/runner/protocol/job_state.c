/* Tests the decoders of the epilog state and the probe request. */
#include "runner/protocol/epilog_state.h"
#include "runner/protocol/probe_request.h"
#include "t/unit/lib/support.h"

static bool parse_epilog_state(const char *text, struct epilog_state *state, struct error *error)
{
    return schema_parse(&epilog_state_schema, text, strlen(text), state, error);
}

TEST(test_epilog_state_of_an_older_release_is_read)
{
    CLEANUP(epilog_state_free) struct epilog_state state = {};
    struct error error;
    assert_true(parse_epilog_state(
        "{\"partition\": \"gpu\", \"restarts\": 2, \"node_count\": 16, \"gpus\": [\"0\", \"3\"]}",
        &state, &error));
    assert_string_equal(state.partition, "gpu");
    assert_int_equal(state.restart_count, 2);
    assert_int_equal(state.node_count, 16);
    assert_strings(&state.gpus, "0|3");
}

TEST(test_incomplete_epilog_state_is_an_error)
{
    struct epilog_state state;
    struct error error;
    assert_false(parse_epilog_state("{\"partition\": \"gpu\", \"restarts\": 0, \"node_count\": 1}",
                                    &state, &error));
    assert_contains(error.message, "gpus");
}

static struct probe_request format_and_parse(struct probe_request sent)
{
    AUTO_FREE char *text = format_probe_request(&sent);
    struct probe_request received;
    struct error error;
    assert_true(parse_probe_request(text, &received, &error));
    assert_int_equal(received.may_drain, sent.may_drain);
    return received;
}

TEST(test_probe_request_distinguishes_empty_thresholds_from_none)
{
    assert_null(format_and_parse((struct probe_request){.may_drain = true}).thresholds);
    CLEANUP(probe_request_free)
    struct probe_request request =
        format_and_parse((struct probe_request){.thresholds = &(struct threshold_list){}});
    assert_true(request.thresholds && request.thresholds->count == 0);
}

TEST(test_invalid_probe_request_may_not_drain)
{
    const char *const texts[] = {"", "{}", "{\"may_drain\":1}",
                                 "{\"may_drain\":true,\"floors\":7}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct probe_request request = {.may_drain = true};
        struct error error;
        assert_false(parse_probe_request(texts[i], &request, &error));
        assert_false(request.may_drain);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_epilog_state_of_an_older_release_is_read),
        cmocka_unit_test(test_incomplete_epilog_state_is_an_error),
        cmocka_unit_test(test_probe_request_distinguishes_empty_thresholds_from_none),
        cmocka_unit_test(test_invalid_probe_request_may_not_drain),
    };
    return RUN_TESTS(tests);
}
