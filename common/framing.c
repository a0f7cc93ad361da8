#include "common/framing.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/clock.h"

void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
    if (size == 0)
        return;
    bytes->data = xrealloc(bytes->data, bytes->size + size);
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){};
}

struct bytes encode_frame(const struct schema *schema, const void *message,
                          const struct bytes *payload)
{
    AUTO_FREE char *text = schema_format(schema, message, MESSAGE_STYLE);
    size_t text_size = strlen(text);
    uint32_t sizes[2] = {htonl((uint32_t)text_size), htonl(payload ? (uint32_t)payload->size : 0)};
    struct bytes frame = {};
    bytes_append(&frame, sizes, sizeof sizes);
    bytes_append(&frame, text, text_size);
    if (payload)
        bytes_append(&frame, payload->data, payload->size);
    return frame;
}

/* After a send() or recv() that has failed: waits until it can be repeated. Returns 0 then, or else
 * the error's code. */
static int wait_to_retry(int fd, short events, double deadline)
{
    if (errno != EAGAIN && errno != EINTR)
        return errno == ECONNRESET ? EPIPE : errno;
    return wait_for_fd(fd, events, deadline) ? 0 : ETIMEDOUT;
}

[[nodiscard]] static bool send_bytes(int fd, const struct bytes *bytes, double deadline,
                                     struct error *error)
{
    int code = 0;
    for (size_t offset = 0; offset < bytes->size && code == 0;) {
        ssize_t sent_bytes =
            send(fd, bytes->data + offset, bytes->size - offset, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent_bytes >= 0)
            offset += (size_t)sent_bytes;
        else
            code = wait_to_retry(fd, POLLOUT, deadline);
    }
    return code == 0 || error_set_code(error, code, "cannot send a message");
}

bool send_message(int fd, const struct schema *schema, const void *message,
                  const struct bytes *payload, double deadline, struct error *error)
{
    CLEANUP(bytes_free) struct bytes frame = encode_frame(schema, message, payload);
    return send_bytes(fd, &frame, deadline, error);
}

bool receive_bytes(int fd, void *data, size_t size, double deadline, struct error *error)
{
    int code = 0;
    for (size_t offset = 0; offset < size && code == 0;) {
        ssize_t received_bytes = recv(fd, (char *)data + offset, size - offset, MSG_DONTWAIT);
        if (received_bytes > 0)
            offset += (size_t)received_bytes;
        else
            code = received_bytes == 0 ? EPIPE : wait_to_retry(fd, POLLIN, deadline);
    }
    return code == 0 || error_set_code(error, code, "cannot receive a message");
}

[[nodiscard]] static bool receive_part(int fd, struct bytes *part, uint32_t size, double deadline,
                                       struct error *error)
{
    if (size > MESSAGE_MAX_BYTES)
        return error_set_code(error, EMSGSIZE, "cannot receive a message of %u bytes", size);
    *part = (struct bytes){xcalloc(size, 1), size};
    return receive_bytes(fd, part->data, size, deadline, error);
}

bool receive_frame(int fd, struct bytes *text, struct bytes *payload, double deadline,
                   struct error *error)
{
    *text = *payload = (struct bytes){};
    uint32_t sizes[2];
    if (receive_bytes(fd, sizes, sizeof sizes, deadline, error) &&
        receive_part(fd, text, ntohl(sizes[0]), deadline, error) &&
        receive_part(fd, payload, ntohl(sizes[1]), deadline, error))
        return true;
    bytes_free(text);
    bytes_free(payload);
    return false;
}

bool receive_message(int fd, const struct schema *schema, void *message, struct bytes *payload,
                     double deadline, struct error *error)
{
    memset(message, 0, schema->size);
    if (payload)
        *payload = (struct bytes){};
    CLEANUP(bytes_free) struct bytes text = {};
    CLEANUP(bytes_free) struct bytes received_payload = {};
    if (!receive_frame(fd, &text, &received_payload, deadline, error))
        return false;
    if (!schema_parse(schema, text.data, text.size, message, error)) {
        error->code = EBADMSG;
        return error_wrap(error, "invalid message");
    }
    if (payload)
        *payload = STEAL(received_payload);
    return true;
}
