/* Typed messages between runners, over any transport. A message is a struct that `schema`
 * describes, and is sent together with PROTOCOL_VERSION.
 *
 * All functions fail if the transport does. Those that receive also fail, with `message` zeroed, if
 * it is malformed or from another protocol version; on success the caller frees it. */
#pragma once

#include "runner/transport.h"

/* An open transport, and this runner's rank in it. */
struct exchange {
    const struct runner_transport *transport;
    int rank;
};

/* Contributes `message` to a gather at the leader. */
[[nodiscard]] bool exchange_gather(const struct exchange *exchange, const struct schema *schema,
                                   const void *message, struct error *error);

/* On the leader: decodes into `message` what `rank` has contributed to the last gather. */
[[nodiscard]] bool exchange_get_gathered(const struct exchange *exchange, int rank,
                                         const struct schema *schema, void *message,
                                         struct error *error);

/* On the leader: sends `message` to all other runners. */
[[nodiscard]] bool exchange_send_broadcast(const struct exchange *exchange,
                                           const struct schema *schema, const void *message,
                                           struct error *error);

/* On the others: waits for the leader's broadcast, and decodes it into `message`. */
[[nodiscard]] bool exchange_receive_broadcast(const struct exchange *exchange,
                                              const struct schema *schema, void *message,
                                              struct error *error);
