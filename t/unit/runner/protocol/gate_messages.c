/* Tests the decoders of the gate's messages, and their compatibility with protocol version 1. */
#include <errno.h>

#include "runner/protocol/gate_messages.h"
#include "runner/protocol/version.h"
#include "t/unit/lib/support.h"

enum { NODE_COUNT = 8 };

/* As a gate of version 1 sends it. */
static const char VERSION_1_VERDICT[] =
    "{\"type\":\"verdict\",\"verdict\":\"fail\",\"refuses_tasks\":true,\"speaker\":1,"
    "\"kept\":\"101 n[1,3]\",\"lines\":\"nccl-check: FAIL\",\"first_rank\":1,\"entries\":[],"
    "\"from\":0,\"protocol\":1}";

static bool parse_text(const char *text, struct gate_message *message, struct error *error)
{
    return parse_gate_message(&(struct bytes){(char *)text, strlen(text)}, NODE_COUNT, message,
                              error);
}

/* `fields` is the JSON of all fields but "protocol". */
static void assert_invalid(const char *fields, const char *expected_error)
{
    AUTO_FREE char *text = xformat("{%s,\"protocol\":%d}", fields, PROTOCOL_VERSION);
    struct gate_message message;
    struct error error;
    assert_false(parse_text(text, &message, &error));
    assert_int_not_equal(error.code, EPROTONOSUPPORT);
    assert_contains(error.message, expected_error);
}

static struct gate_message encode_and_parse(struct gate_message sent)
{
    sent.sender_rank = NODE_COUNT - 1;
    sent.protocol_version = PROTOCOL_VERSION;
    AUTO_FREE char *text = schema_format(&gate_message_schema, &sent, MESSAGE_STYLE);
    struct gate_message received;
    struct error error;
    assert_true(parse_text(text, &received, &error));
    assert_int_equal(received.type, sent.type);
    assert_int_equal(received.sender_rank, sent.sender_rank);
    return received;
}

TEST(test_messages_survive_encoding)
{
    assert_true(encode_and_parse((struct gate_message){GATE_MESSAGE_JOIN, .join = {true}})
                    .join.has_cached_pass);
    struct gate_pending pending =
        encode_and_parse((struct gate_message){GATE_MESSAGE_PENDING, .pending = {0x12, true}})
            .pending;
    assert_int_equal(pending.pending_mask, 0x12);
    assert_true(pending.is_running);

    CLEANUP(gate_message_free)
    struct gate_message failure =
        encode_and_parse((struct gate_message){GATE_MESSAGE_FAILURE, .failure_text = "n2: lost"});
    assert_string_equal(failure.failure_text, "n2: lost");

    CLEANUP(strings_free) struct strings environment = strings_split("A=1 B=2", " ");
    CLEANUP(gate_message_free)
    struct gate_message start = encode_and_parse((struct gate_message){
        GATE_MESSAGE_START, .start = {"secret", environment, 55, 75, 62.5, 3, 25}});
    assert_string_equal(start.start.pmix_namespace, "secret");
    assert_strings(&start.start.environment, "A=1|B=2");
    assert_doubles_equal(start.start.rounds_seconds, 55);
    assert_doubles_equal(start.start.action_seconds, 75);
    assert_doubles_equal(start.start.overdue_seconds, 62.5);
    assert_int_equal(start.start.ticket, 3);
    assert_doubles_equal(start.start.queue_seconds, 25);
}

TEST(test_invalid_message_is_an_error)
{
    assert_invalid("\"type\":\"unheard-of\",\"from\":1", "type");
    assert_invalid("\"from\":1", "type");
    assert_invalid("\"type\":\"ping\"", "from");
    assert_invalid("\"type\":\"ping\",\"from\":8", "rank 8");
    assert_invalid("\"type\":\"ping\",\"from\":-1", "rank -1");
    assert_invalid("\"type\":\"join\",\"from\":1", "has_cached_pass");
    assert_invalid("\"type\":\"failure\",\"from\":1", "cause");
    assert_invalid("\"type\":\"verdict\",\"from\":0,\"verdict\":\"pass\"", "refuses_tasks");
    assert_invalid("\"type\":\"verdict\",\"from\":0,\"verdict\":\"pass\",\"refuses_tasks\":false,"
                   "\"speaker\":3,\"kept\":null,\"lines\":\"\",\"first_rank\":1",
                   "speaker");
}

TEST(test_other_version_is_reported_with_its_sender)
{
    const char *const texts[] = {
        "{\"type\":\"join\",\"is_fresh\":false,\"from\":5,\"protocol\":1}",
        "{\"type\":\"trouble\",\"cause\":\"n6: lost\",\"from\":5,\"protocol\":1}",
        "{\"type\":\"join\",\"from\":5}",
        "{\"type\":\"future\",\"from\":5,\"protocol\":1000}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct gate_message message;
        struct error error;
        assert_false(parse_text(texts[i], &message, &error));
        assert_int_equal(error.code, EPROTONOSUPPORT);
        assert_int_equal(message.sender_rank, 5);
    }
}

TEST(test_verdict_of_version_1_is_accepted)
{
    CLEANUP(gate_message_free) struct gate_message message = {};
    struct error error;
    assert_true(parse_text(VERSION_1_VERDICT, &message, &error));
    const struct job_result *result = &message.verdict.result;
    assert_int_equal(message.type, GATE_MESSAGE_VERDICT);
    assert_string_equal(result->verdict, "fail");
    assert_true(result->blocks_tasks);
    assert_int_equal(result->output_step, OUTPUT_STEP_BATCH_SCRIPT);
    assert_string_equal(result->remaining_nodes, "101 n[1,3]");
    assert_string_equal(result->output_text, "nccl-check: FAIL");
}

TEST(test_verdict_has_the_keys_of_version_1)
{
    struct job_result result = {"unknown", false, OUTPUT_STEP_FIRST, nullptr, "text"};
    struct gate_message message = {GATE_MESSAGE_VERDICT, 0, 2, .verdict = {result, 1}};
    AUTO_FREE char *text = schema_format(&gate_message_schema, &message, MESSAGE_STYLE);
    assert_string_equal(text, "{\"type\":\"verdict\",\"from\":0,\"protocol\":2,"
                              "\"verdict\":\"unknown\",\"refuses_tasks\":false,\"speaker\":2,"
                              "\"kept\":null,\"lines\":\"text\",\"first_rank\":1}");
}

/* Returns true if `text` is valid for `schema`, one of the PMIx server's. */
static bool is_message_valid(const struct schema *schema, const char *text)
{
    AUTO_FREE void *message = xcalloc(1, schema->size);
    struct error error;
    bool is_parsed = schema_parse(schema, text, strlen(text), message, &error);
    schema_free(schema, message);
    return is_parsed;
}

TEST(test_server_messages_are_validated)
{
    const struct schema *request = &server_request_schema, *event = &server_event_schema;
    assert_true(is_message_valid(request, "{\"type\":\"end_fence\"}"));
    assert_true(is_message_valid(
        request, "{\"type\":\"register\",\"namespace\":\"x\",\"rank\":1,\"rank_count\":2}"));
    assert_false(is_message_valid(
        request, "{\"type\":\"register\",\"namespace\":\"x\",\"rank\":2,\"rank_count\":2}"));
    assert_false(is_message_valid(request, "{\"type\":\"register\",\"rank\":1,\"rank_count\":2}"));
    assert_false(is_message_valid(request, "{\"type\":\"gather\"}"));
    assert_true(is_message_valid(event, "{\"type\":\"ready\",\"environment\":[\"A=1\"]}"));
    assert_false(is_message_valid(event, "{\"type\":\"ready\"}"));
    assert_false(is_message_valid(event, "{}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages_survive_encoding),
        cmocka_unit_test(test_invalid_message_is_an_error),
        cmocka_unit_test(test_other_version_is_reported_with_its_sender),
        cmocka_unit_test(test_verdict_of_version_1_is_accepted),
        cmocka_unit_test(test_verdict_has_the_keys_of_version_1),
        cmocka_unit_test(test_server_messages_are_validated),
    };
    return RUN_TESTS(tests);
}
