/* Sends and receives gate messages through slurmd. */
#include "spank/gate/transport.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "runner/protocol/version.h"
#include "spank/client/hostlist.h"
#include "spank/client/node_table.h"
#include "spank/gate/tree.h"

static constexpr double RECEIVE_TIMEOUT_SECONDS = 2;
static constexpr double MIN_RETRY_DELAY_SECONDS = 0.005;
static constexpr double MAX_RETRY_DELAY_SECONDS = 0.25;
static constexpr double RETRY_DELAY_FACTOR = 1.5;
static constexpr double FLUSH_POLL_INTERVAL_SECONDS = 0.0005;
static constexpr double ABANDONED_FLUSH_TIMEOUT_SECONDS = 0.2;

static atomic_int active_send_count;
static bool are_sends_abandoned;

/* The path has the restart count, so that no late message of an earlier attempt is received. */
static struct sockaddr_un get_socket_address(const struct job_context *job)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    AUTO_FREE char *name = xformat("gate.%d", job->restart_count);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", get_job_path(job->id, name).text);
    return address;
}

static bool start_listening(const struct gate_transport *transport)
{
    struct sockaddr_un address = get_socket_address(transport->job);
    unlink(address.sun_path);
    mode_t previous_umask = umask(S_IRWXG | S_IRWXO);
    bool is_bound = bind(transport->listener_fd, (struct sockaddr *)&address, sizeof address) == 0;
    umask(previous_umask);
    return is_bound && listen(transport->listener_fd, SOMAXCONN) == 0;
}

bool transport_open(struct gate_transport *transport, const struct job_context *job,
                    struct error *error)
{
    *transport =
        (struct gate_transport){job, socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), -1, -1};
    int error_fds[2];
    if (transport->listener_fd < 0 || !start_listening(transport) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, error_fds) != 0)
        return error_set_code(error, errno, "cannot listen in %s",
                              get_job_path(job->id, nullptr).text);
    transport->error_read_fd = error_fds[0];
    transport->error_write_fd = error_fds[1];
    return true;
}

void transport_close(struct gate_transport *transport)
{
    unlink(get_socket_address(transport->job).sun_path);
    close_fd(&transport->listener_fd);
}

static bool is_recipient(const struct job_context *job, int rank)
{
    return job->rank == LEADER_RANK || rank == LEADER_RANK || rank == job->rank ||
           rank == get_parent_rank(job->rank) ||
           is_in_range(get_child_ranks(job->rank, job->nodes.count), rank);
}

void transport_resolve_addresses(const struct job_context *job)
{
    for (int rank = 0; job->needs_address_lookup && rank < job->nodes.count; rank++) {
        if (!is_recipient(job, rank))
            continue;
        node_info_msg_t *reply;
        struct error error;
        if (!load_node(job->nodes.items[rank], &reply, &error)) {
            log_error("%s", error.message);
            return;
        }
        const node_info_t *node = reply->node_array;
        slurm_reset_alias(node->name, node->node_addr, node->node_hostname);
        slurm_free_node_info_msg(reply);
    }
}

void transport_report_error(const struct gate_transport *transport, const struct error *error)
{
    send(transport->error_write_fd, error->message, strlen(error->message),
         MSG_DONTWAIT | MSG_NOSIGNAL);
}

struct error transport_take_error(const struct gate_transport *transport)
{
    struct error error = {};
    recv(transport->error_read_fd, error.message, sizeof error.message - 1, MSG_DONTWAIT);
    return error;
}

struct outgoing_message {
    const struct gate_transport *transport;
    struct sockaddr_un address;
    /* From Slurm's allocator: slurm_forward_data() replaces it with the nodes that have failed. */
    char *hostlist;
    struct bytes frame;
    double retry_deadline;
};

static void outgoing_message_free(struct outgoing_message *outgoing)
{
    slurm_xfree_ptr(outgoing->hostlist);
    bytes_free(&outgoing->frame);
    free(outgoing);
}

static bool forward_with_retries(struct outgoing_message *outgoing, struct error *error)
{
    double delay_seconds = MIN_RETRY_DELAY_SECONDS;
    while (slurm_forward_data(&outgoing->hostlist, outgoing->address.sun_path,
                              (uint32_t)outgoing->frame.size, outgoing->frame.data) != 0) {
        if (clock_now() + delay_seconds >= outgoing->retry_deadline)
            return error_set(error, "cannot reach the gate on %s", outgoing->hostlist);
        sleep_seconds(delay_seconds);
        delay_seconds = MIN(RETRY_DELAY_FACTOR * delay_seconds, MAX_RETRY_DELAY_SECONDS);
    }
    return true;
}

/* Takes ownership of `argument`, a struct outgoing_message. */
static void *send_thread_main(void *argument)
{
    struct outgoing_message *outgoing = argument;
    struct error error;
    if (!forward_with_retries(outgoing, &error))
        transport_report_error(outgoing->transport, &error);
    outgoing_message_free(outgoing);
    active_send_count--;
    return nullptr;
}

void transport_send_to_ranks(const struct gate_transport *transport, struct range ranks,
                             struct gate_message message, const struct bytes *payload,
                             double retry_deadline)
{
    const struct job_context *job = transport->job;
    struct strings recipients = {job->nodes.items + ranks.low, ranks.high - ranks.low + 1};
    if (recipients.count == 0)
        return;
    message.sender_rank = job->rank;
    message.protocol_version = PROTOCOL_VERSION;
    AUTO_FREE char *hostlist = hostlist_compress(&recipients);
    struct outgoing_message *outgoing = xcalloc(1, sizeof *outgoing);
    *outgoing = (struct outgoing_message){
        .transport = transport,
        .address = get_socket_address(job),
        .hostlist = slurm_xstrdup(hostlist),
        .frame = encode_frame(&gate_message_schema, &message, payload),
        .retry_deadline = retry_deadline,
    };
    active_send_count++;
    pthread_t thread;
    if (pthread_create(&thread, nullptr, send_thread_main, outgoing) == 0)
        pthread_detach(thread);
    else
        send_thread_main(outgoing);
}

void transport_send(const struct gate_transport *transport, int rank, struct gate_message message,
                    const struct bytes *payload, double retry_deadline)
{
    transport_send_to_ranks(transport, (struct range){rank, rank}, message, payload,
                            retry_deadline);
}

void transport_abandon_sends(void)
{
    are_sends_abandoned = true;
}

void transport_flush_sends(double deadline)
{
    if (are_sends_abandoned)
        deadline = MIN(deadline, clock_now() + ABANDONED_FLUSH_TIMEOUT_SECONDS);
    while (active_send_count > 0 && clock_now() < deadline)
        sleep_seconds(FLUSH_POLL_INTERVAL_SECONDS);
}

bool transport_receive(const struct gate_transport *transport, struct bytes *text,
                       struct bytes *payload, struct error *error)
{
    CLEANUP(close_fd) int fd = accept4(transport->listener_fd, nullptr, nullptr, SOCK_CLOEXEC);
    if (fd < 0)
        return error_set_code(error, errno, "cannot receive a message: accept4");
    /* slurmd writes this before the data, in network byte order. */
    struct {
        uint32_t sender_uid, size;
    } slurmd_header;
    double deadline = clock_now() + RECEIVE_TIMEOUT_SECONDS;
    if (!receive_bytes(fd, &slurmd_header, sizeof slurmd_header, deadline, error))
        return false;
    if (ntohl(slurmd_header.sender_uid) != 0)
        return error_set(error, "the sender has uid %u", ntohl(slurmd_header.sender_uid));
    return receive_frame(fd, text, payload, deadline, error);
}
