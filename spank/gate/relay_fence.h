/* Carries the runners' PMIx fences between nodes. A gather collects every runner's data on its way
 * up the tree, and a broadcast passes the leading runner's data down. */
#pragma once

#include "spank/gate/relay_state.h"

/* Handles `event` from this node's PMIx server, with its `payload`. */
void handle_server_event(struct relay *relay, const struct server_event *event,
                         const struct bytes *payload);

/* Adds a copy of `data` from `participant` to the current gather. After the last participant, sends
 * all of it to the parent, or on the leader to the runner. */
void record_gather(struct relay *relay, participant_mask participant, const struct bytes *data);

/* On a follower: forwards `data` down the tree, and delivers it to the runner as soon as that has
 * entered the broadcast. Takes ownership of `data`, and leaves it empty. */
void handle_broadcast(struct relay *relay, struct bytes *data);

/* Call it periodically while `is_queued`. Passes the runner's first gather on once no other check
 * precedes this one on this node, or at `queue_deadline`. In the latter case it records the overlap
 * for all checks involved. */
void poll_check_queue(struct relay *relay);
