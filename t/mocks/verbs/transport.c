/* Carries RDMA writes over TCP. */
#include "t/mocks/verbs/transport.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "t/mocks/verbs/completion_queue.h"
#include "t/mocks/verbs/gpu_memory.h"
#include "t/mocks/verbs/memory_region.h"
#include "t/mocks/verbs/queue_pair.h"

enum { RETRY_EXCEEDED_VENDOR_ERROR = 129 }; /* as a ConnectX reports it */

/* Waits until `fd` has one of `events`. Returns false if `deadline`, which may be INFINITY, passes
 * or `pair` is destroyed first. A negative `fd` has no events. */
static bool wait_for_events(const struct queue_pair *pair, int fd, short events, double deadline)
{
    struct pollfd fds[] = {{fd, events}, {pair->destruction_fd, POLLIN}};
    TEMP_FAILURE_RETRY(
        poll(fds, COUNT_OF(fds), isinf(deadline) ? -1 : get_milliseconds_until(deadline)));
    return fds[0].revents && !fds[1].revents;
}

static bool send_bytes(const struct queue_pair *pair, int fd, const void *data, size_t size)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t count = send(fd, (const char *)data + offset, size - offset, MSG_NOSIGNAL);
        if (count > 0)
            offset += (size_t)count;
        else if (count == 0 || errno != EAGAIN || !wait_for_events(pair, fd, POLLOUT, INFINITY))
            return false;
    }
    return true;
}

static bool receive_bytes(const struct queue_pair *pair, int fd, void *data, size_t size,
                          double deadline)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t count = recv(fd, (char *)data + offset, size - offset, 0);
        if (count > 0)
            offset += (size_t)count;
        else if (count == 0 || errno != EAGAIN || !wait_for_events(pair, fd, POLLIN, deadline))
            return false;
    }
    return true;
}

/* Receives the data that follows `header` into its memory region, and sets `*status`. */
static bool receive_data(const struct queue_pair *pair, int fd, const struct request_header *header,
                         uint8_t *status)
{
    char chunk[MAX_COPY_BYTES];
    *status = IBV_WC_SUCCESS;
    for (size_t offset = 0; offset < header->size; offset += sizeof chunk) {
        size_t size = MIN(sizeof chunk, header->size - offset);
        if (!receive_bytes(pair, fd, chunk, size, INFINITY))
            return false;
        if (!write_to_region(pair->base.pd, header->remote_key, header->remote_address + offset,
                             chunk, size))
            *status = IBV_WC_REM_ACCESS_ERR;
    }
    return true;
}

/* Executes the next request on `fd`. Returns false if there will be no other. */
static bool execute_request(struct queue_pair *pair, int fd)
{
    struct request_header header;
    uint8_t status;
    if (!receive_bytes(pair, fd, &header, sizeof header, INFINITY) ||
        !receive_data(pair, fd, &header, &status))
        return false;
    struct ibv_wc completion = {
        .opcode = IBV_WC_RECV_RDMA_WITH_IMM,
        .byte_len = header.size,
        .imm_data = header.immediate_data,
        .qp_num = pair->base.qp_num,
        .wc_flags = IBV_WC_WITH_IMM,
    };
    bool has_completion = header.has_immediate_data && status == IBV_WC_SUCCESS;
    if (has_completion && !fifo_pop(&pair->receive_request_ids, &completion.wr_id))
        return false;
    /* The acknowledgement comes first, as the process may exit as soon as it has the completion. */
    bool is_acknowledged = send_bytes(pair, fd, &status, sizeof status);
    if (has_completion)
        add_completion(pair->base.recv_cq, &completion);
    return is_acknowledged && status == IBV_WC_SUCCESS;
}

void *run_responder(void *argument)
{
    struct queue_pair *pair = argument;
    if (!wait_for_events(pair, pair->listener_fd, POLLIN, INFINITY))
        return nullptr;
    int fd = accept4(pair->listener_fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return nullptr;
    while (execute_request(pair, fd))
        continue;
    /* To close the connection with unread data would discard the last status. */
    wait_for_events(pair, -1, 0, INFINITY);
    close(fd);
    return nullptr;
}

/* Returns false if the connection fails or the local memory is not registered. Either way, the
 * request then times out. */
static bool transmit_request(const struct queue_pair *pair, const struct send_request *request)
{
    char chunk[MAX_COPY_BYTES];
    if (!send_bytes(pair, pair->request_fd, &request->header, sizeof request->header))
        return false;
    for (size_t offset = 0; offset < request->header.size; offset += sizeof chunk) {
        size_t size = MIN(sizeof chunk, request->header.size - offset);
        if (!read_from_region(pair->base.pd, request->local_key, request->local_address + offset,
                              chunk, size) ||
            !send_bytes(pair, pair->request_fd, chunk, size))
            return false;
    }
    return true;
}

void *run_sender(void *argument)
{
    struct queue_pair *pair = argument;
    struct send_request request;
    while (fifo_pop(&pair->unsent_requests, &request) && transmit_request(pair, &request))
        continue;
    return nullptr;
}

/* Returns the status of the oldest request that has none yet. */
static enum ibv_wc_status wait_for_status(const struct queue_pair *pair)
{
    double deadline = clock_now() + pair->retry_timeout_seconds;
    uint8_t status;
    if (receive_bytes(pair, pair->request_fd, &status, sizeof status, deadline))
        return status;
    /* Unlike TCP, a NIC is not told that its peer is gone. */
    wait_for_events(pair, -1, 0, deadline);
    return IBV_WC_RETRY_EXC_ERR;
}

void *run_completer(void *argument)
{
    struct queue_pair *pair = argument;
    enum ibv_wc_status status = IBV_WC_SUCCESS;
    for (struct send_request request; fifo_pop(&pair->unacknowledged_requests, &request);) {
        status = status == IBV_WC_SUCCESS ? wait_for_status(pair) : IBV_WC_WR_FLUSH_ERR;
        struct ibv_wc completion = {
            .wr_id = request.id,
            .status = status,
            .opcode = IBV_WC_RDMA_WRITE,
            .vendor_err = status == IBV_WC_RETRY_EXC_ERR ? RETRY_EXCEEDED_VENDOR_ERROR : 0,
            .qp_num = pair->base.qp_num,
        };
        if (request.is_signaled || status != IBV_WC_SUCCESS)
            add_completion(pair->base.send_cq, &completion);
    }
    return nullptr;
}
