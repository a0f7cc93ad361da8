/* Fuzzes the framing of messages between our processes. */
#include <sys/socket.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/framing.h"
#include "t/fuzz/fuzz.h"

struct test_message {
    char *type;
};

#define SCHEMA_STRUCT struct test_message
static const struct schema test_message_schema =
    SCHEMA(FIELD("type", type, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

/* The sender closes its socket before the first read, so nothing waits for the deadline. */
static bool receive_from_bytes(const void *data, size_t size, struct test_message *message,
                               struct bytes *payload)
{
    int fds[2];
    bool is_sent = socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0 &&
                   send(fds[0], data, size, MSG_DONTWAIT) == (ssize_t)size;
    assert(is_sent);
    close_fd(&fds[0]);
    CLEANUP(close_fd) int fd = fds[1];
    struct error error;
    return receive_message(fd, &test_message_schema, message, payload, clock_now() + 60, &error);
}

static void assert_round_trip(const struct test_message *message, const struct bytes *payload)
{
    CLEANUP(bytes_free) struct bytes frame = encode_frame(&test_message_schema, message, payload);
    struct test_message copy;
    CLEANUP(bytes_free) struct bytes payload_copy = {};
    bool is_received = receive_from_bytes(frame.data, frame.size, &copy, &payload_copy);
    assert(is_received && (copy.type ? strcmp(copy.type, message->type) == 0 : !message->type));
    assert(payload_copy.size == payload->size &&
           memcmp(payload_copy.data, payload->data, payload->size) == 0);
    schema_free(&test_message_schema, &copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct test_message message;
    CLEANUP(bytes_free) struct bytes payload = {};
    if (receive_from_bytes(data, size, &message, &payload))
        assert_round_trip(&message, &payload);
    else
        assert(!message.type && !payload.data);
    schema_free(&test_message_schema, &message);
    return 0;
}
