/* Wraps the messages between runners in an envelope that has the protocol version. */
#include "runner/exchange.h"

#include <string.h>

#include "runner/protocol/version.h"

struct envelope {
    int protocol_version;
    void *message;
};

/* The version has this key in every release, so that any two can detect their mismatch. */
#define SCHEMA_STRUCT struct envelope
#define VERSION_FIELD FIELD("protocol", protocol_version, .presence = FIELD_DEFAULTED)
#define ENVELOPE_SCHEMA(message_schema)                                                            \
    SCHEMA(VERSION_FIELD, POINTER_FIELD("message", message, message_schema))
static const struct schema version_schema = SCHEMA(VERSION_FIELD);

static char *encode_envelope(const struct schema *schema, const void *message)
{
    const struct schema envelope_schema = ENVELOPE_SCHEMA(schema);
    return schema_format(&envelope_schema, &(struct envelope){PROTOCOL_VERSION, (void *)message},
                         MESSAGE_STYLE);
}

static bool has_other_version(const struct bytes *data)
{
    struct envelope envelope;
    struct error ignored_error;
    return schema_parse(&version_schema, data->data, data->size, &envelope, &ignored_error) &&
           envelope.protocol_version != PROTOCOL_VERSION;
}

[[nodiscard]] static bool decode_envelope(const struct exchange *exchange, int sender_rank,
                                          const struct bytes *data, const struct schema *schema,
                                          void *message, struct error *error)
{
    const struct schema envelope_schema = ENVELOPE_SCHEMA(schema);
    struct envelope envelope;
    if (schema_parse(&envelope_schema, data->data, data->size, &envelope, error) &&
        envelope.protocol_version == PROTOCOL_VERSION) {
        AUTO_FREE void *decoded = envelope.message;
        memcpy(message, decoded, schema->size);
        return true;
    }
    schema_free(&envelope_schema, &envelope);
    if (has_other_version(data))
        return error_set(error, "tasks %d and %d have different releases of nccl-check",
                         exchange->rank, sender_rank);
    return error_wrap(error, "cannot decode the message from task %d", sender_rank);
}

bool exchange_gather(const struct exchange *exchange, const struct schema *schema,
                     const void *message, struct error *error)
{
    AUTO_FREE char *text = encode_envelope(schema, message);
    return exchange->transport->gather(text, error) ||
           error_wrap(error, "cannot send a response to the leader");
}

bool exchange_get_gathered(const struct exchange *exchange, int rank, const struct schema *schema,
                           void *message, struct error *error)
{
    memset(message, 0, schema->size);
    CLEANUP(bytes_free) struct bytes data = {};
    if (!exchange->transport->get_gathered(rank, &data, error))
        return error_wrap(error, "cannot get the response of task %d", rank);
    return decode_envelope(exchange, rank, &data, schema, message, error);
}

bool exchange_send_broadcast(const struct exchange *exchange, const struct schema *schema,
                             const void *message, struct error *error)
{
    AUTO_FREE char *text = encode_envelope(schema, message);
    return exchange->transport->send_broadcast(text, error) ||
           error_wrap(error, "cannot broadcast a request");
}

bool exchange_receive_broadcast(const struct exchange *exchange, const struct schema *schema,
                                void *message, struct error *error)
{
    memset(message, 0, schema->size);
    CLEANUP(bytes_free) struct bytes data = {};
    if (!exchange->transport->receive_broadcast(&data, error))
        return error_wrap(error, "cannot receive the leader's request");
    return decode_envelope(exchange, LEADER_RANK, &data, schema, message, error);
}
