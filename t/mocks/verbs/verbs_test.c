/* Tests the mock of libibverbs over the loopback interface, with two devices in one process. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "t/unit/lib/support.h"

/* The macro may call a function that the mock lacks. */
#undef ibv_reg_mr

enum {
    DEVICE_COUNT = 2,
    BUFFER_BYTES = (1 << 20) + 3, /* more than a socket holds, and no multiple of a word */
    LONG_TIMEOUT_EXPONENT = 20,   /* 4.3 s */
    SHORT_TIMEOUT_EXPONENT = 13,  /* 34 ms */
    RETRY_COUNT = 2,
    COMPLETION_TIMEOUT_SECONDS = 30,
    IMMEDIATE_DATA = 0x12345678,
    RECEIVE_ID = 99,
};

struct endpoint {
    struct ibv_context *context;
    struct ibv_pd *domain;
    struct ibv_cq *queue;
    struct ibv_qp *pair;
    struct ibv_mr *region;
    char *buffer;
};

static struct endpoint sender, receiver;

static void write_port_attribute(int device_index, const char *name, const char *value)
{
    AUTO_FREE char *path = xformat("class/infiniband/mlx5_%d/ports/1/%s", device_index, name);
    for (char *slash = path; (slash = strchr(slash, '/')) != nullptr; *slash++ = '/') {
        *slash = '\0';
        assert_true(mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
    }
    write_file(path, value);
}

/* Adds mlx5_`index`, whose LID is `index` + 1 and whose address is 127.0.0.LID. */
static void add_device(int index)
{
    AUTO_FREE char *lid = xformat("%d", index + 1);
    AUTO_FREE char *gid = xformat("fe80:0000:0000:0000:a088:c203:7f00:%04x\n", index + 1);
    AUTO_FREE char *port_directory = xformat("class/infiniband/mlx5_%d/ports/1", index);
    write_port_attribute(index, "lid", lid);
    write_port_attribute(index, "gids/0", gid);
    write_port_attribute(index, "state", "4: ACTIVE\n");
    write_port_attribute(index, "rate", "400 Gb/sec (4X NDR)\n");
    assert_true(symlink(port_directory, lid) == 0 || errno == EEXIST);
}

static struct endpoint open_endpoint(struct ibv_device *device)
{
    struct endpoint endpoint = {ibv_open_device(device), .buffer = xcalloc(BUFFER_BYTES, 1)};
    endpoint.domain = ibv_alloc_pd(endpoint.context);
    endpoint.queue = ibv_create_cq(endpoint.context, 1, nullptr, nullptr, 0);
    endpoint.region = ibv_reg_mr(endpoint.domain, endpoint.buffer, BUFFER_BYTES,
                                 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    struct ibv_qp_init_attr attributes = {
        .send_cq = endpoint.queue, .recv_cq = endpoint.queue, .qp_type = IBV_QPT_RC};
    endpoint.pair = ibv_create_qp(endpoint.domain, &attributes);
    assert_non_null(endpoint.pair);
    return endpoint;
}

static void close_endpoint(const struct endpoint *endpoint)
{
    ibv_destroy_qp(endpoint->pair);
    ibv_dereg_mr(endpoint->region);
    ibv_destroy_cq(endpoint->queue);
    ibv_dealloc_pd(endpoint->domain);
    ibv_close_device(endpoint->context);
    free(endpoint->buffer);
}

static int open_endpoints(void **)
{
    setenv("SYSFS_PATH", ".", true);
    setenv("MOCK_SUBNET_DIRECTORY", ".", true);
    for (int i = 0; i < DEVICE_COUNT; i++)
        add_device(i);
    int count;
    struct ibv_device **devices = ibv_get_device_list(&count);
    assert_int_equal(count, DEVICE_COUNT);
    sender = open_endpoint(devices[0]);
    receiver = open_endpoint(devices[1]);
    ibv_free_device_list(devices);
    for (int i = 0; i < BUFFER_BYTES; i++)
        sender.buffer[i] = (char)(i % 127 + 1);
    return 0;
}

static int close_endpoints(void **)
{
    close_endpoint(&sender);
    close_endpoint(&receiver);
    return 0;
}

static struct ibv_port_attr query_port(const struct endpoint *endpoint)
{
    struct ibv_port_attr attributes;
    assert_int_equal(ibv_query_port(endpoint->context, 1, &attributes), 0);
    return attributes;
}

static void connect_endpoint(const struct endpoint *endpoint, const struct endpoint *peer,
                             uint8_t timeout_exponent)
{
    struct ibv_qp_attr attributes = {.path_mtu = IBV_MTU_4096,
                                     .dest_qp_num = peer->pair->qp_num,
                                     .ah_attr.dlid = query_port(peer).lid,
                                     .timeout = timeout_exponent,
                                     .retry_cnt = RETRY_COUNT};
    for (attributes.qp_state = IBV_QPS_INIT; attributes.qp_state <= IBV_QPS_RTS;
         attributes.qp_state++)
        assert_int_equal(ibv_modify_qp(endpoint->pair, &attributes, IBV_QP_STATE), 0);
}

static void connect_endpoints(void)
{
    connect_endpoint(&sender, &receiver, LONG_TIMEOUT_EXPONENT);
    connect_endpoint(&receiver, &sender, LONG_TIMEOUT_EXPONENT);
}

/* Writes the first `size` bytes of the sender's buffer to `offset` in the receiver's. */
static void post_write(uint64_t id, enum ibv_wr_opcode opcode, unsigned flags, uint32_t size,
                       size_t offset)
{
    struct ibv_sge segment = {(uintptr_t)sender.buffer, size, sender.region->lkey};
    struct ibv_send_wr *rejected_request,
        request = {
            .wr_id = id,
            .sg_list = &segment,
            .num_sge = 1,
            .opcode = opcode,
            .send_flags = flags,
            .imm_data = IMMEDIATE_DATA,
            .wr.rdma = {(uintptr_t)receiver.buffer + offset, receiver.region->rkey},
        };
    assert_int_equal(ibv_post_send(sender.pair, &request, &rejected_request), 0);
}

/* Waits for the next completion of `endpoint`, and asserts that it has `id` and `status`. */
static struct ibv_wc assert_completion(const struct endpoint *endpoint, uint64_t id,
                                       enum ibv_wc_status status)
{
    double deadline = clock_now() + COMPLETION_TIMEOUT_SECONDS;
    struct ibv_wc completion;
    while (ibv_poll_cq(endpoint->queue, 1, &completion) == 0) {
        assert_true(clock_now() < deadline);
        usleep(1000);
    }
    assert_int_equal(completion.wr_id, id);
    assert_int_equal(completion.status, status);
    return completion;
}

TEST(test_port_attributes_follow_sysfs)
{
    enum { WIDTH_4X = 2, WIDTH_2X = 16, SPEED_NDR = 128 };
    write_port_attribute(1, "state", "1: DOWN\n");
    write_port_attribute(1, "rate", "200 Gb/sec (2X NDR)\n");
    assert_string_equal(ibv_get_device_name(receiver.context->device), "mlx5_1");
    assert_int_equal(query_port(&sender).state, IBV_PORT_ACTIVE);
    assert_int_equal(query_port(&sender).active_width, WIDTH_4X);
    assert_int_equal(query_port(&receiver).state, IBV_PORT_DOWN);
    assert_int_equal(query_port(&receiver).active_width, WIDTH_2X);
    assert_int_equal(query_port(&receiver).active_speed, SPEED_NDR);
}

TEST(test_immediate_data_completes_after_earlier_writes)
{
    connect_endpoints();
    post_write(1, IBV_WR_RDMA_WRITE, 0, BUFFER_BYTES, 0);
    post_write(2, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_SEND_SIGNALED, 0, 0);
    struct ibv_recv_wr *rejected_request, request = {.wr_id = RECEIVE_ID};
    assert_int_equal(ibv_post_recv(receiver.pair, &request, &rejected_request), 0);
    struct ibv_wc completion = assert_completion(&receiver, RECEIVE_ID, IBV_WC_SUCCESS);
    assert_int_equal(completion.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
    assert_int_equal(completion.imm_data, IMMEDIATE_DATA);
    assert_memory_equal(receiver.buffer, sender.buffer, BUFFER_BYTES);
    /* The first request is not signaled. */
    assert_completion(&sender, 2, IBV_WC_SUCCESS);
}

TEST(test_write_past_the_region_fails_and_flushes_later_requests)
{
    connect_endpoints();
    post_write(1, IBV_WR_RDMA_WRITE, 0, 2, BUFFER_BYTES - 1);
    post_write(2, IBV_WR_RDMA_WRITE, 0, 1, 0);
    assert_completion(&sender, 1, IBV_WC_REM_ACCESS_ERR);
    assert_completion(&sender, 2, IBV_WC_WR_FLUSH_ERR);
    assert_int_equal(receiver.buffer[0], 0);
    assert_int_equal(receiver.buffer[BUFFER_BYTES - 1], 0);
}

TEST(test_unacknowledged_write_fails_after_all_retries)
{
    double start_time = clock_now();
    connect_endpoint(&sender, &receiver, SHORT_TIMEOUT_EXPONENT);
    post_write(1, IBV_WR_RDMA_WRITE, 0, BUFFER_BYTES, 0);
    assert_completion(&sender, 1, IBV_WC_RETRY_EXC_ERR);
    assert_true(clock_now() - start_time >= 0.033 * (RETRY_COUNT + 1));
}

#define ENDPOINT_TEST(name) cmocka_unit_test_setup_teardown(name, open_endpoints, close_endpoints)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENDPOINT_TEST(test_port_attributes_follow_sysfs),
        ENDPOINT_TEST(test_immediate_data_completes_after_earlier_writes),
        ENDPOINT_TEST(test_write_past_the_region_fails_and_flushes_later_requests),
        ENDPOINT_TEST(test_unacknowledged_write_fails_after_all_retries),
    };
    return RUN_TESTS(tests);
}
