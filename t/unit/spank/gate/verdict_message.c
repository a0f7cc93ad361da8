/* Tests that each node gets the job's result and its own history entry. */
#include "t/unit/lib/support.h"

/* The gate is a program, so there is no library to link. */
#include "spank/gate/verdict_message.c" // NOLINT(bugprone-suspicious-include)

/* More than one message covers. */
enum { NODE_COUNT = 300 };

/* By rank: how many messages have arrived, and the job id of the entry, or 0 without one. */
static int received_counts[NODE_COUNT];
static uint32_t received_job_ids[NODE_COUNT];

/* A mock that delivers at once. */
void transport_send_to_ranks(const struct gate_transport *, struct range ranks,
                             struct gate_message message, const struct bytes *payload, double)
{
    for (int rank = ranks.low; rank <= ranks.high; rank++) {
        CLEANUP(gate_message_free) struct gate_message copy = {};
        schema_copy(&gate_message_schema, &message, &copy);
        CLEANUP(node_verdict_free)
        struct node_verdict verdict = extract_node_verdict(&copy.verdict, payload, rank);
        assert_string_equal(verdict.result.output_text, "nccl-check: PASS");
        received_counts[rank]++;
        received_job_ids[rank] = verdict.history.entry ? verdict.history.entry->job_id : 0;
    }
}

static void send_entries(const struct node_entry_list *entries)
{
    memset(received_counts, 0, sizeof received_counts);
    struct job_context job = {.nodes.count = NODE_COUNT};
    struct job_result result = {"pass", .output_text = "nccl-check: PASS"};
    send_verdict(&(struct gate_transport){&job}, &result, entries);
    for (int rank = 0; rank < NODE_COUNT; rank++)
        assert_int_equal(received_counts[rank], rank == 0 ? 0 : 1);
}

TEST(test_each_node_gets_its_own_entry)
{
    AUTO_FREE struct history_entry *entries = xcalloc(NODE_COUNT, sizeof *entries);
    struct node_entry items[NODE_COUNT];
    /* The job id identifies the entry. Every third node has none. */
    for (int rank = 0; rank < NODE_COUNT; rank++) {
        entries[rank] = (struct history_entry){.time = 1, .job_id = (uint32_t)rank};
        items[rank].entry = rank % 3 == 0 ? nullptr : &entries[rank];
    }
    send_entries(&(struct node_entry_list){items, NODE_COUNT});
    for (int rank = 1; rank < NODE_COUNT; rank++)
        assert_int_equal(received_job_ids[rank], items[rank].entry ? rank : 0);
}

TEST(test_result_arrives_without_entries)
{
    send_entries(&(struct node_entry_list){});
    for (int rank = 1; rank < NODE_COUNT; rank++)
        assert_int_equal(received_job_ids[rank], 0);
}

TEST(test_result_applies_despite_an_invalid_entry)
{
    char payload[] = "{\"entry\":7}\n";
    struct gate_verdict message = {{"fail", .blocks_tasks = true}, .first_rank = 1};
    struct node_verdict verdict =
        extract_node_verdict(&message, &(struct bytes){payload, strlen(payload)}, 1);
    assert_true(verdict.result.blocks_tasks);
    assert_null(verdict.history.entry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_node_gets_its_own_entry),
        cmocka_unit_test(test_result_arrives_without_entries),
        cmocka_unit_test(test_result_applies_despite_an_invalid_entry),
    };
    return RUN_TESTS(tests);
}
