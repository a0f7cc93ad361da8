/* Operations that the parts of the relay share. */
#include "spank/gate/relay_state.h"

void fail_relay(struct relay *relay, const char *format, ...)
{
    if (relay->has_failed)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvformat(format, args);
    va_end(args);
    relay->has_failed = true;
    error_format(&relay->failure, "%s", text);
    kill_children(relay->children);
    /* Before the check has started, the leader's socket may not exist yet. */
    if (!is_leader(relay))
        transport_send(relay->transport, LEADER_RANK,
                       (struct gate_message){GATE_MESSAGE_FAILURE, .failure_text = text}, nullptr,
                       relay->is_running ? NO_RETRY : relay->deadline);
}

void send_to_child_gates(const struct relay *relay, struct gate_message message,
                         const struct bytes *payload)
{
    struct range child_ranks = get_child_ranks(relay->job->rank, relay->job->nodes.count);
    transport_send_to_ranks(relay->transport, child_ranks, message, payload, NO_RETRY);
}

void send_to_child_process(const struct relay *relay, const struct child_process *child,
                           const struct schema *schema, const void *message,
                           const struct bytes *payload)
{
    struct error error;
    (void)send_message(child->socket_fd, schema, message, payload, relay->deadline, &error);
}
