/* Carries messages between the gates of one attempt of a job. slurm_forward_data() delivers each to
 * a Unix socket on the receiving node and authenticates its sender, so there is no new port.
 * Deadlines are clock_now() values. */
#pragma once

#include "runner/protocol/gate_messages.h"
#include "spank/gate/job_context.h"

/* As a `retry_deadline`: send only once. */
static constexpr double NO_RETRY = 0;

struct gate_transport {
    const struct job_context *job;
    int listener_fd; /* readable when a message has arrived */
    /* A socket pair on which other threads pass errors to the main one. */
    int error_read_fd, error_write_fd;
};

/* Creates this gate's socket, which only root may use. `job` must outlive `transport`. After a
 * failure `transport` can still send. */
[[nodiscard]] bool transport_open(struct gate_transport *transport, const struct job_context *job,
                                  struct error *error);

/* Removes the socket. Messages that are being sent are not affected. */
void transport_close(struct gate_transport *transport);

/* If `job` has dynamic or cloud nodes, asks slurmctld for the addresses of those that this gate
 * sends to. Call it once, after slurm_init(). A failure is logged; sends then fail, and the verdict
 * is unknown. */
void transport_resolve_addresses(const struct job_context *job);

/* Sends `message` and `payload`, which may be null, to the gates in `ranks` (inclusive; may be
 * empty). Sets the sender and version of `message`, and keeps no pointer to either argument.
 *
 * Sends from a detached thread, because slurm_forward_data() blocks on an unreachable node. Retries
 * failed nodes until `retry_deadline`. Messages are unordered, and a retry may deliver a duplicate.
 * A final failure goes to transport_report_error(). */
void transport_send_to_ranks(const struct gate_transport *transport, struct range ranks,
                             struct gate_message message, const struct bytes *payload,
                             double retry_deadline);

/* The same for the one gate at `rank`. */
void transport_send(const struct gate_transport *transport, int rank, struct gate_message message,
                    const struct bytes *payload, double retry_deadline);

/* Blocks until all sends have finished or `deadline` has passed. */
void transport_flush_sends(double deadline);

/* Makes transport_flush_sends() wait only briefly, for when the local slurmd does not respond. */
void transport_abandon_sends(void);

/* Accepts a connection on `listener_fd`, and receives its frame into `text` and `payload`, which
 * the caller frees. Fails if the sender is not root, or if the frame is incomplete. */
[[nodiscard]] bool transport_receive(const struct gate_transport *transport, struct bytes *text,
                                     struct bytes *payload, struct error *error);

/* Queues `error` on `error_read_fd`, unless the queue is full. Any thread may call it. */
void transport_report_error(const struct gate_transport *transport, const struct error *error);

/* Returns the next queued error. Call it when `error_read_fd` is readable. */
struct error transport_take_error(const struct gate_transport *transport);
