/* The schemas of the gate's and the PMIx server's messages. */
#include "runner/protocol/gate_messages.h"

#include <errno.h>
#include <string.h>

#include "runner/protocol/version.h"

#define VERDICT_TYPE_NAME "verdict"

static const char *const gate_message_type_names[] = {
    [GATE_MESSAGE_JOIN] = "join",
    [GATE_MESSAGE_START] = "start",
    [GATE_MESSAGE_GATHER] = "gather",
    [GATE_MESSAGE_BROADCAST] = "broadcast",
    [GATE_MESSAGE_FAILURE] = "failure",
    [GATE_MESSAGE_PENDING] = "pending",
    [GATE_MESSAGE_PING] = "ping",
    [GATE_MESSAGE_VERDICT] = VERDICT_TYPE_NAME,
    nullptr,
};

#define SCHEMA_STRUCT struct gate_join
static const struct schema join_schema = SCHEMA(FIELD("has_cached_pass", has_cached_pass),
 FIELD("max_ticket", max_ticket, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct gate_start
static const struct schema start_schema = SCHEMA(FIELD("namespace", pmix_namespace), FIELD("environment", environment),
           FIELD("action_seconds", action_seconds), FIELD("overdue_seconds", overdue_seconds),
 FIELD("rounds_seconds", rounds_seconds, .presence = FIELD_OPTIONAL),
 FIELD("ticket", ticket, .presence = FIELD_OPTIONAL), FIELD("queue_seconds", queue_seconds, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct gate_pending
static const struct schema pending_schema =
    SCHEMA(FIELD("pending_mask", pending_mask), FIELD("is_running", is_running));
#undef SCHEMA_STRUCT

/* These keys are those of protocol version 1, and must not change. */
#define SCHEMA_STRUCT struct gate_verdict
static const struct schema verdict_schema = SCHEMA(
    TEXT_BUFFER_FIELD("verdict", result.verdict), FIELD("refuses_tasks", result.blocks_tasks),
    SCHEMA_FIELD("speaker", result.output_step, FIELD_UINT32),
    FIELD("kept", result.remaining_nodes, .presence = FIELD_NULLABLE),
    FIELD("lines", result.output_text), FIELD("first_rank", first_rank));
#undef SCHEMA_STRUCT

static bool validate_gate_message(const void *object, struct error *error)
{
    const struct gate_message *message = object;
    if (message->type == GATE_MESSAGE_VERDICT &&
        message->verdict.result.output_step > OUTPUT_STEP_FIRST)
        return error_set(error, "speaker: %u is out of range", message->verdict.result.output_step);
    return true;
}

#define SCHEMA_STRUCT struct gate_message
const struct schema gate_message_schema = VALIDATED_SCHEMA(
    validate_gate_message, ENUM_FIELD("type", type, gate_message_type_names),
    FIELD("from", sender_rank), FIELD("protocol", protocol_version, .presence = FIELD_DEFAULTED),
    OBJECT_FIELD(nullptr, join, &join_schema, .variants = VARIANT(GATE_MESSAGE_JOIN)),
    OBJECT_FIELD(nullptr, start, &start_schema, .variants = VARIANT(GATE_MESSAGE_START)),
    FIELD("cause", failure_text, .variants = VARIANT(GATE_MESSAGE_FAILURE)),
    OBJECT_FIELD(nullptr, pending, &pending_schema, .variants = VARIANT(GATE_MESSAGE_PENDING)),
    OBJECT_FIELD(nullptr, verdict, &verdict_schema, .variants = VARIANT(GATE_MESSAGE_VERDICT)));
#undef SCHEMA_STRUCT

/* What a message of any version has. */
struct message_header {
    char type_name[64];
    int sender_rank;
    int protocol_version;
};

#define SCHEMA_STRUCT struct message_header
static const struct schema header_schema = SCHEMA(TEXT_BUFFER_FIELD("type", type_name), FIELD("from", sender_rank),
           FIELD("protocol", protocol_version, .presence = FIELD_DEFAULTED));
#undef SCHEMA_STRUCT

bool parse_gate_message(const struct bytes *text, int node_count, struct gate_message *message,
                        struct error *error)
{
    *message = (struct gate_message){};
    struct message_header header;
    if (!schema_parse(&header_schema, text->data, text->size, &header, error))
        return false;
    if (header.sender_rank < 0 || header.sender_rank >= node_count)
        return error_set(error, "from: rank %d is not in a job of %d nodes", header.sender_rank,
                         node_count);
    if (header.protocol_version != PROTOCOL_VERSION &&
        strcmp(header.type_name, VERDICT_TYPE_NAME) != 0) {
        message->sender_rank = header.sender_rank;
        return error_set_code(error, EPROTONOSUPPORT, "version %d", header.protocol_version);
    }
    return schema_parse(&gate_message_schema, text->data, text->size, message, error);
}

void gate_message_free(struct gate_message *message)
{
    schema_free(&gate_message_schema, message);
}

static const char *const server_request_type_names[] = {
    [SERVER_REQUEST_REGISTER] = "register",
    [SERVER_REQUEST_END_FENCE] = "end_fence",
    nullptr,
};

static bool validate_server_request(const void *object, struct error *error)
{
    const struct server_request *request = object;
    return request->type != SERVER_REQUEST_REGISTER ||
           (request->rank >= 0 && request->rank < request->rank_count) ||
           error_set(error, "rank %d is not in a job of %d ranks", request->rank,
                     request->rank_count);
}

#define SCHEMA_STRUCT struct server_request
const struct schema server_request_schema =
    VALIDATED_SCHEMA(
    validate_server_request, ENUM_FIELD("type", type, server_request_type_names),
    FIELD("namespace", pmix_namespace, .variants = VARIANT(SERVER_REQUEST_REGISTER)),
    FIELD("rank", rank, .variants = VARIANT(SERVER_REQUEST_REGISTER)),
    FIELD("rank_count", rank_count, .variants = VARIANT(SERVER_REQUEST_REGISTER)));
#undef SCHEMA_STRUCT

void server_request_free(struct server_request *request)
{
    schema_free(&server_request_schema, request);
}

static const char *const server_event_type_names[] = {
    [SERVER_EVENT_READY] = "ready",
    [SERVER_EVENT_GATHER] = "gather",
    [SERVER_EVENT_BROADCAST] = "broadcast",
    nullptr,
};

#define SCHEMA_STRUCT struct server_event
const struct schema server_event_schema = SCHEMA(ENUM_FIELD("type", type, server_event_type_names),
           FIELD("environment", client_environment, .variants = VARIANT(SERVER_EVENT_READY)));
#undef SCHEMA_STRUCT

void server_event_free(struct server_event *event)
{
    schema_free(&server_event_schema, event);
}
