/* The worker's end of its socket to the runner. */
#pragma once

#include "runner/protocol/worker_messages.h"

/* Sends `message`. Exits the process if the runner is gone. */
void send_to_runner(const struct worker_message *message);

/* Restarts the runner's progress timeout, and extends it by `timeout_extension` seconds until the
 * next call. */
void send_progress(double timeout_extension);

/* Blocks for the next request, and overwrites `request`, which the caller frees. Exits the process
 * if the runner is gone. Fails if the request is invalid. */
[[nodiscard]] bool receive_from_runner(struct worker_request *request, struct error *error);
