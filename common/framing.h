/* The wire format between our processes. A frame is two 32-bit lengths in network byte order, a
 * JSON object (the message), and raw bytes (the payload). Deadlines are clock_now() values. */
#pragma once

#include "common/schema.h"

/* The limit of a message, and of a payload. */
enum { MESSAGE_MAX_BYTES = 64 << 20 };
/* How messages are written. */
static constexpr struct json_style MESSAGE_STYLE = {.precision = 7};

/* A byte buffer that owns `data`. A zeroed one is empty. */
struct bytes {
    char *data;
    size_t size;
};

/* Appends `size` bytes of `data` to `bytes`. */
void bytes_append(struct bytes *bytes, const void *data, size_t size);

/* Frees the data, and leaves `bytes` empty. */
void bytes_free(struct bytes *bytes);

/* Returns the frame of `message`, a struct that `schema` describes, and `payload`, which may be
 * null. The caller frees it. */
struct bytes encode_frame(const struct schema *schema, const void *message,
                          const struct bytes *payload);

/* Sends that frame on the socket `fd`. Fails with code ETIMEDOUT at `deadline`. */
[[nodiscard]] bool send_message(int fd, const struct schema *schema, const void *message,
                                const struct bytes *payload, double deadline, struct error *error);

/* Receives one frame from the socket `fd`, without parsing it. The caller frees `text`, the JSON,
 * and `payload`; both are empty on failure. The error's code is ETIMEDOUT at `deadline`, EPIPE if
 * the peer has closed the socket, and EMSGSIZE for a part over MESSAGE_MAX_BYTES. */
[[nodiscard]] bool receive_frame(int fd, struct bytes *text, struct bytes *payload, double deadline,
                                 struct error *error);

/* Receives one frame, and decodes it into `message`, which the caller frees with schema_free(). A
 * null `payload` discards the payload. On failure both are zeroed; the error's code is as for
 * receive_frame(), or EBADMSG for a message that does not match `schema`. */
[[nodiscard]] bool receive_message(int fd, const struct schema *schema, void *message,
                                   struct bytes *payload, double deadline, struct error *error);

/* Receives exactly `size` bytes from the socket `fd` into `data`. Fails as receive_frame() does. */
[[nodiscard]] bool receive_bytes(int fd, void *data, size_t size, double deadline,
                                 struct error *error);
