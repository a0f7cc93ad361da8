/* The verbs of queue pairs. */
#include "t/mocks/verbs/queue_pair.h"

#include <errno.h>
#include <math.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/alloc.h"
#include "t/mocks/verbs/port.h"
#include "t/mocks/verbs/transport.h"

/* The attribute `timeout` is the exponent of a power of two of this time. */
static constexpr double TIMEOUT_UNIT_SECONDS = 4.096e-6;

/* Returns a non-blocking socket that is bound to the port of `device`, or -1. */
static int create_socket(const struct ibv_device *device)
{
    struct sockaddr_in address = {AF_INET};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (read_local_address(device, &address.sin_addr) &&
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    if (qp_init_attr->qp_type != IBV_QPT_RC || qp_init_attr->cap.max_inline_data > 0) {
        errno = EOPNOTSUPP;
        return nullptr;
    }
    struct queue_pair *pair = xcalloc(1, sizeof *pair);
    pair->base = (struct ibv_qp){
        .context = pd->context,
        .qp_context = qp_init_attr->qp_context,
        .pd = pd,
        .send_cq = qp_init_attr->send_cq,
        .recv_cq = qp_init_attr->recv_cq,
        .qp_type = IBV_QPT_RC,
    };
    pair->signals_all_requests = qp_init_attr->sq_sig_all;
    fifo_init(&pair->unsent_requests, sizeof(struct send_request));
    fifo_init(&pair->unacknowledged_requests, sizeof(struct send_request));
    fifo_init(&pair->receive_request_ids, sizeof(uint64_t));
    pair->listener_fd = create_socket(pd->context->device);
    pair->request_fd = create_socket(pd->context->device);
    pair->destruction_fd = eventfd(0, EFD_CLOEXEC);
    struct sockaddr_in address = {};
    if (pair->listener_fd < 0 || pair->request_fd < 0 || pair->destruction_fd < 0 ||
        listen(pair->listener_fd, 1) != 0 ||
        getsockname(pair->listener_fd, (struct sockaddr *)&address, &(socklen_t){sizeof address})) {
        ibv_destroy_qp(&pair->base);
        errno = ENODEV;
        return nullptr;
    }
    pair->base.qp_num = ntohs(address.sin_port);
    return &pair->base;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    struct queue_pair *pair = (struct queue_pair *)qp;
    struct fifo *fifos[] = {&pair->unsent_requests, &pair->unacknowledged_requests,
                            &pair->receive_request_ids};
    eventfd_write(pair->destruction_fd, 1);
    for (size_t i = 0; i < COUNT_OF(fifos); i++)
        fifo_close(fifos[i]);
    for (int i = 0; i < pair->thread_count; i++)
        pthread_join(pair->threads[i], nullptr);
    for (size_t i = 0; i < COUNT_OF(fifos); i++)
        fifo_free(fifos[i]);
    close(pair->listener_fd);
    close(pair->request_fd);
    close(pair->destruction_fd);
    free(pair);
    return 0;
}

/* Returns 0 or an error number, as the transitions below do. */
static int start_thread(struct queue_pair *pair, void *(*run)(void *))
{
    int error = pthread_create(&pair->threads[pair->thread_count], nullptr, run, pair);
    pair->thread_count += error == 0;
    return error;
}

static int enter_ready_to_receive(struct queue_pair *pair, const struct ibv_qp_attr *attributes)
{
    pair->peer_address = (struct sockaddr_in){AF_INET, htons((uint16_t)attributes->dest_qp_num)};
    if (!resolve_lid(attributes->ah_attr.dlid, &pair->peer_address.sin_addr))
        return EINVAL;
    return start_thread(pair, run_responder);
}

static int enter_ready_to_send(struct queue_pair *pair, const struct ibv_qp_attr *attributes)
{
    pair->retry_timeout_seconds =
        attributes->timeout == 0
            ? INFINITY
            : ldexp(TIMEOUT_UNIT_SECONDS, attributes->timeout) * (attributes->retry_cnt + 1);
    /* This does not wait: as on a NIC, an unreachable peer shows only when a request times out. */
    if (connect(pair->request_fd, (struct sockaddr *)&pair->peer_address,
                sizeof pair->peer_address) != 0 &&
        errno != EINPROGRESS)
        return errno;
    int error = start_thread(pair, run_sender);
    return error ? error : start_thread(pair, run_completer);
}

/* The only transitions are from RESET to INIT, to RTR and to RTS, in that order. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    struct queue_pair *pair = (struct queue_pair *)qp;
    if (!(attr_mask & IBV_QP_STATE) || attr->qp_state != qp->state + 1 ||
        attr->qp_state > IBV_QPS_RTS)
        return EINVAL;
    int error = attr->qp_state == IBV_QPS_RTR   ? enter_ready_to_receive(pair, attr)
                : attr->qp_state == IBV_QPS_RTS ? enter_ready_to_send(pair, attr)
                                                : 0;
    qp->state = error ? IBV_QPS_ERR : attr->qp_state;
    return error;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    *attr = (struct ibv_qp_attr){.qp_state = qp->state, .path_mtu = IBV_MTU_4096, .port_num = 1};
    return 0;
}

static int post_send_request(struct queue_pair *pair, const struct ibv_send_wr *request)
{
    bool has_immediate_data = request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    if (pair->base.state != IBV_QPS_RTS || request->num_sge > 1 ||
        (request->opcode != IBV_WR_RDMA_WRITE && !has_immediate_data))
        return EINVAL;
    struct ibv_sge segment = request->num_sge > 0 ? request->sg_list[0] : (struct ibv_sge){};
    struct send_request queued_request = {
        .header = {request->wr.rdma.remote_addr, request->wr.rdma.rkey, segment.length,
                   request->imm_data, has_immediate_data},
        .id = request->wr_id,
        .local_address = segment.addr,
        .local_key = segment.lkey,
        .is_signaled = pair->signals_all_requests || request->send_flags & IBV_SEND_SIGNALED,
    };
    fifo_push(&pair->unacknowledged_requests, &queued_request);
    fifo_push(&pair->unsent_requests, &queued_request);
    return 0;
}

int post_send_requests(struct ibv_qp *qp, struct ibv_send_wr *request,
                       struct ibv_send_wr **rejected_request)
{
    for (; request; request = request->next) {
        int error = post_send_request((struct queue_pair *)qp, request);
        if (error) {
            *rejected_request = request;
            return error;
        }
    }
    return 0;
}

int post_receive_requests(struct ibv_qp *qp, struct ibv_recv_wr *request,
                          struct ibv_recv_wr **rejected_request)
{
    for (; request; request = request->next)
        fifo_push(&((struct queue_pair *)qp)->receive_request_ids, &request->wr_id);
    return 0;
}
