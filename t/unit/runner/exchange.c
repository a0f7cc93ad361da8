/* The envelope of the messages between runners, over a transport that loops back. */
#include "runner/exchange.h"
#include "common/string_util.h"
#include "runner/protocol/round_messages.h"
#include "runner/protocol/version.h"
#include "t/unit/lib/support.h"

static char *last_text;

static bool store_text(const char *text, struct error *)
{
    replace_text(&last_text, text);
    return true;
}

static bool load_text(struct bytes *data, struct error *)
{
    bytes_append(data, last_text, strlen(last_text));
    return true;
}

static const struct runner_transport loopback = {.send_broadcast = store_text,
                                                 .receive_broadcast = load_text};
static const struct exchange exchange = {&loopback, .rank = 3};

static void assert_rejected(int protocol_version, const char *message, const char *expected)
{
    AUTO_FREE char *text = xformat("{\"protocol\":%d,\"message\":%s}", protocol_version, message);
    replace_text(&last_text, text);
    struct round_request request;
    struct error error;
    assert_false(exchange_receive_broadcast(&exchange, &round_request_schema, &request, &error));
    assert_contains(error.message, expected);
}

TEST(a_message_arrives_unchanged)
{
    struct round_request request = {ROUND_RESTART_WORKERS, .disabled_feature = FEATURE_GDR};
    CLEANUP(round_request_free) struct round_request received = {};
    struct error error;
    assert_true(exchange_send_broadcast(&exchange, &round_request_schema, &request, &error));
    assert_true(exchange_receive_broadcast(&exchange, &round_request_schema, &received, &error));
    assert_int_equal(received.disabled_feature, FEATURE_GDR);
}

TEST(another_version_is_reported_whether_or_not_its_message_decodes)
{
    assert_rejected(PROTOCOL_VERSION + 1, "{\"type\":\"end\"}", "tasks 3 and 0 have different");
    assert_rejected(PROTOCOL_VERSION - 1, "[]", "tasks 3 and 0 have different");
}

TEST(an_invalid_message_of_this_version_is_an_error)
{
    assert_rejected(PROTOCOL_VERSION, "{\"type\":\"other\"}", "message.type: unknown value");
    assert_rejected(PROTOCOL_VERSION, "{", "cannot decode the message from task 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_arrives_unchanged),
        cmocka_unit_test(another_version_is_reported_whether_or_not_its_message_decodes),
        cmocka_unit_test(an_invalid_message_of_this_version_is_an_error),
    };
    return RUN_TESTS(tests);
}
