/* Builds and reads GATE_MESSAGE_VERDICT. */
#include "spank/gate/verdict_message.h"

#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/log.h"
#include "runner/protocol/version.h"

/* With a single message, each node of a large job would receive megabytes of other nodes' history
 * entries. */
enum { MAX_MESSAGE_COUNT = 16, MIN_RECIPIENTS_PER_MESSAGE = 128 };

static struct bytes encode_entries(const struct node_entry_list *entries, struct range ranks)
{
    struct bytes payload = {};
    for (int rank = ranks.low; rank <= ranks.high && rank < entries->count; rank++) {
        AUTO_FREE char *line =
            schema_format(&node_entry_schema, &entries->items[rank], MESSAGE_STYLE);
        bytes_append(&payload, line, strlen(line));
        bytes_append(&payload, "\n", 1);
    }
    return payload;
}

void send_verdict(const struct gate_transport *transport, const struct job_result *result,
                  const struct node_entry_list *entries)
{
    const struct job_context *job = transport->job;
    int node_count = job->nodes.count;
    int recipients_per_message =
        MAX(MIN_RECIPIENTS_PER_MESSAGE, node_count / MAX_MESSAGE_COUNT + 1);
    /* If a precondition of the check has failed here, it has most likely failed on every node. The
     * other gates have then exited without listening, so a retry would only delay the job. */
    double retry_deadline = has_precondition_failure(job)
                                ? NO_RETRY
                                : clock_now() + job->deadlines.cleanup_step_seconds;
    for (int first_rank = LEADER_RANK + 1; first_rank < node_count;
         first_rank += recipients_per_message) {
        struct range ranks = {first_rank, MIN(first_rank + recipients_per_message, node_count) - 1};
        struct gate_message message = {GATE_MESSAGE_VERDICT, .verdict = {*result, first_rank}};
        CLEANUP(bytes_free) struct bytes payload = encode_entries(entries, ranks);
        transport_send_to_ranks(transport, ranks, message, &payload, retry_deadline);
    }
}

/* Returns the line of `payload` at `index`, which points into it, or an empty one. */
static struct bytes find_line(const struct bytes *payload, int64_t index)
{
    for (size_t offset = 0; offset < payload->size; index--) {
        char *start = payload->data + offset;
        char *end = memchr(start, '\n', payload->size - offset);
        size_t size = end ? (size_t)(end - start) : payload->size - offset;
        if (index == 0)
            return (struct bytes){start, size};
        offset += size + 1;
    }
    return (struct bytes){};
}

struct node_verdict extract_node_verdict(struct gate_verdict *verdict, const struct bytes *payload,
                                         int rank)
{
    struct node_verdict node_verdict = {STEAL(verdict->result)};
    struct bytes line = find_line(payload, (int64_t)rank - verdict->first_rank);
    struct error error;
    if (line.size > 0 &&
        !schema_parse(&node_entry_schema, line.data, line.size, &node_verdict.history, &error))
        log_error("cannot parse the history entry from the leader: %s", error.message);
    return node_verdict;
}

void node_verdict_free(struct node_verdict *verdict)
{
    job_result_free(&verdict->result);
    schema_free(&node_entry_schema, &verdict->history);
}
