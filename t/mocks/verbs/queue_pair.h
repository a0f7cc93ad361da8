/* Queue pairs. A queue pair's number is the TCP port on which it listens for its peer's requests.
 * It sends its own over a second connection, and the peer answers each with a one-byte status. */
#pragma once

#include <infiniband/verbs.h>
#include <netinet/in.h>

#include "t/mocks/verbs/fifo.h"

/* What precedes the data of a request on the connection. */
struct request_header {
    uint64_t remote_address;
    uint32_t remote_key, size, immediate_data, has_immediate_data;
};

struct send_request {
    struct request_header header;
    uint64_t id, local_address;
    uint32_t local_key;
    bool is_signaled;
};

enum queue_pair_thread { THREAD_RESPONDER, THREAD_SENDER, THREAD_COMPLETER, THREAD_COUNT };

struct queue_pair {
    struct ibv_qp base;
    bool signals_all_requests;
    int listener_fd, request_fd;
    int destruction_fd; /* an eventfd that becomes readable when the threads must end */
    struct sockaddr_in peer_address;
    double retry_timeout_seconds;
    struct fifo unsent_requests, unacknowledged_requests; /* of struct send_request */
    struct fifo receive_request_ids;                      /* of uint64_t */
    pthread_t threads[THREAD_COUNT];
    int thread_count;
};

/* Implements ibv_post_send(), for RDMA writes of at most one segment. */
int post_send_requests(struct ibv_qp *qp, struct ibv_send_wr *request,
                       struct ibv_send_wr **rejected_request);

/* Implements ibv_post_recv(). A receive request is only consumed by immediate data. */
int post_receive_requests(struct ibv_qp *qp, struct ibv_recv_wr *request,
                          struct ibv_recv_wr **rejected_request);
