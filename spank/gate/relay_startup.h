/* The relay's first phase: joins go up the tree, and then the leader's start message goes down. */
#pragma once

#include "spank/gate/relay_state.h"

/* Records that `participant` has joined, with `join` for its whole subtree. Ignores a
 * duplicate. After the last one, a follower joins its parent, and the leader's relay ends. */
void record_join(struct relay *relay, participant_mask participant, struct gate_join join);

/* On the leader, once all have joined: sends the start message, and starts the check on this node.
 * A failure goes to fail_relay(). */
void broadcast_start(struct relay *relay);

/* On a follower: forwards `start`, adopts the leader's deadlines, and starts the check on this
 * node. A failure goes to fail_relay(). */
void handle_start(struct relay *relay, const struct gate_start *start);
