/* The pool's timeouts and rail tokens, with sockets in place of worker processes. */
#include <poll.h>
#include <sys/socket.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/framing.h"
#include "runner/response_builder.h"
#include "runner/round_executor.h"
#include "t/unit/lib/support.h"

enum { WORKER_COUNT = 2 };
static constexpr double SHORT_TIMEOUT_SECONDS = 0.02;
static constexpr double LONG_TIMEOUT_SECONDS = 60;

static struct worker_pool pool;
static int worker_fds[WORKER_COUNT]; /* the workers' ends of the sockets */
static struct round_response response;

/* Returns false if the pool has sent the worker no further request. */
static bool receive_request(int worker_index)
{
    CLEANUP(worker_request_free) struct worker_request request = {};
    struct error error;
    return wait_for_fd(worker_fds[worker_index], POLLIN, clock_now()) &&
           receive_message(worker_fds[worker_index], &worker_request_schema, &request, nullptr,
                           clock_now() + LONG_TIMEOUT_SECONDS, &error);
}

/* Replaces `pool` with one whose workers have each received `request`. */
static void create_pool(struct worker_request request)
{
    static char *gpus[WORKER_COUNT] = {"0", "1"};
    worker_pool_init(&pool, &(struct worker_config){"n1", .gpu_indexes = {gpus, WORKER_COUNT}});
    request.communicator.rank_count = 1;
    for (int i = 0; i < WORKER_COUNT; i++) {
        int fds[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
        pool.workers[i].process.socket_fd = fds[0];
        worker_fds[i] = fds[1];
        worker_pool_submit(&pool, i, &request);
        assert_true(receive_request(i));
    }
}

static void send_worker_message(int worker_index, struct worker_message message)
{
    struct error error;
    assert_true(send_message(worker_fds[worker_index], &worker_message_schema, &message, nullptr,
                             clock_now(), &error));
}

static void send_message_type(int worker_index, enum worker_message_type type)
{
    send_worker_message(worker_index, (struct worker_message){type});
}

static const struct trial_result *collect_results(enum stage stage)
{
    round_response_free(&response);
    response = collect_round_response(&pool, stage);
    return response.results;
}

static const struct trial_result *wait_for_start(void)
{
    worker_pool_wait_for_start(&pool, clock_now() + SHORT_TIMEOUT_SECONDS);
    return collect_results(STAGE_NODE);
}

/* Executes a further start round, and returns the node's result. */
static const struct trial_result *repeat_start(void)
{
    struct round_request request = {
        .type = ROUND_RESTART_WORKERS,
        .groups = &(struct group_request){(int[]){0}, 1, (int[]){WORKER_COUNT}, 1},
        .group_count = 1,
        .progress_timeout = SHORT_TIMEOUT_SECONDS,
        .remaining_seconds = LONG_TIMEOUT_SECONDS,
    };
    round_response_free(&response);
    response = execute_round(&pool, 0, &request);
    return response.results;
}

static bool has_new_process(void)
{
    return pool.workers[0].process.pid != 0;
}

/* The first worker has started, and the second has sent only `last_type`. */
static void create_starting_pool(enum worker_message_type last_type)
{
    create_pool((struct worker_request){WORKER_REQUEST_START});
    send_message_type(0, WORKER_MESSAGE_RESULT);
    send_message_type(1, last_type);
}

TEST(error_after_the_progress_timeout_keeps_its_symptom)
{
    create_pool((struct worker_request){WORKER_REQUEST_TRIAL});
    worker_pool_wait(&pool, SHORT_TIMEOUT_SECONDS, clock_now() + LONG_TIMEOUT_SECONDS);
    send_worker_message(0, (struct worker_message){WORKER_MESSAGE_RESULT, .outcome = OUTCOME_ERROR,
                                                   .symptoms = SYMPTOM_SET(SYMPTOM_ECC)});
    assert_int_equal(collect_results(STAGE_NODE)->outcome, OUTCOME_HANG);
    assert_false(response.results->is_timed_out);
    assert_true(symptom_set_contains(response.gpus[0].symptoms, SYMPTOM_ECC));
}

TEST(start_that_is_blocked_in_the_driver_is_resumed)
{
    create_starting_pool(WORKER_MESSAGE_PROGRESS);
    assert_true(wait_for_start()->is_timed_out);
    /* However long the host has stalled before the message was read, the worker has now been
     * blocked for longer. */
    sleep_seconds(pool.workers[1].last_message_time - pool.first_wait_time);
    assert_int_equal(repeat_start()->outcome, OUTCOME_HANG);
    assert_true(response.results->is_timed_out);
    assert_int_equal(response.results->local_gpu_index, 1);

    send_message_type(1, WORKER_MESSAGE_RESULT);
    assert_int_equal(repeat_start()->outcome, OUTCOME_OK);
    assert_false(response.results->is_timed_out);
    assert_false(has_new_process());
}

TEST(start_with_other_options_is_not_resumed)
{
    create_starting_pool(WORKER_MESSAGE_PROGRESS);
    assert_true(wait_for_start()->is_timed_out);
    worker_pool_start(&pool, (struct start_options){.uses_multi_node_nvlink = true});
    assert_true(has_new_process());
    worker_pool_stop(&pool);
    collect_results(STAGE_NODE);
}

TEST(slow_jit_compilation_is_no_hang)
{
    create_starting_pool(WORKER_MESSAGE_DEVICE_READY);
    assert_int_equal(wait_for_start()->outcome, OUTCOME_INCONCLUSIVE);
    assert_true(response.results->is_timed_out);
    assert_contains(response.results->detail, "compile");
}

TEST(start_that_has_spent_its_time_on_loading_libraries_is_no_hang)
{
    create_pool((struct worker_request){WORKER_REQUEST_START});
    assert_contains(wait_for_start()->detail, "did not load libnccl");
    pool.first_wait_time -= LONG_TIMEOUT_SECONDS;
    send_message_type(0, WORKER_MESSAGE_PROGRESS);
    assert_int_equal(repeat_start()->outcome, OUTCOME_INCONCLUSIVE);
    assert_contains(response.results->detail, "did not open its GPU");
}

TEST(start_with_a_failed_worker_is_not_resumable)
{
    create_pool((struct worker_request){WORKER_REQUEST_START});
    send_worker_message(1,
                        (struct worker_message){WORKER_MESSAGE_RESULT, .outcome = OUTCOME_ERROR});
    assert_int_equal(wait_for_start()->outcome, OUTCOME_ERROR);
    assert_false(response.results->is_timed_out);
    assert_false(pool.is_start_resumable);
}

TEST(crash_has_a_symptom_and_is_not_hidden_by_a_timeout)
{
    create_pool((struct worker_request){WORKER_REQUEST_TRIAL});
    close_fd(&worker_fds[1]);
    worker_pool_wait(&pool, LONG_TIMEOUT_SECONDS, clock_now() + SHORT_TIMEOUT_SECONDS);
    assert_int_equal(collect_results(STAGE_NODE)->outcome, OUTCOME_INCONCLUSIVE);
    assert_false(response.results->is_timed_out);
    assert_true(symptom_set_contains(response.gpus[1].symptoms, SYMPTOM_WORKER_CRASHED));
}

TEST(timeout_keeps_completed_steps_and_wrong_data)
{
    create_pool((struct worker_request){WORKER_REQUEST_TRIAL});
    struct worker_message step = {WORKER_MESSAGE_STEP, .samples = {{0.5}, 1}, .setup_seconds = 2};
    send_worker_message(0, step);
    step.wrong_value_count = 7;
    send_worker_message(1, step);
    worker_pool_wait(&pool, LONG_TIMEOUT_SECONDS, clock_now());
    const struct trial_result *results = collect_results(STAGE_RAIL);
    assert_int_equal(results[0].outcome, OUTCOME_INCONCLUSIVE);
    assert_true(results[0].is_timed_out);
    assert_int_equal(results[0].step_count, 1);
    assert_doubles_equal(results[0].setup_seconds, 2);
    assert_int_equal(results[1].outcome, OUTCOME_WRONG_DATA);
    assert_string_equal(results[1].detail, "7 wrong values");
    assert_int_equal(results[1].step_count, 0);
}

/* Returns how many workers get the rail token if the first `request_count` wait for it, and none
 * finishes. */
static int count_granted_tokens(bool is_concurrent, int request_count)
{
    create_pool((struct worker_request){WORKER_REQUEST_TRIAL, .is_concurrent = is_concurrent});
    for (int i = 0; i < request_count; i++)
        pool.workers[i].state = WORKER_WAITING_FOR_TOKEN;
    worker_pool_wait(&pool, LONG_TIMEOUT_SECONDS, clock_now());
    int granted_count = receive_request(0) + receive_request(1);
    collect_results(STAGE_RAIL);
    return granted_count;
}

TEST(concurrent_rails_get_their_tokens_together)
{
    assert_int_equal(count_granted_tokens(false, WORKER_COUNT), 1);
    assert_int_equal(count_granted_tokens(true, WORKER_COUNT), WORKER_COUNT);
    assert_int_equal(count_granted_tokens(true, 1), 0);
}

static bool is_nvlink_reported_unused(enum stage stage, const char *route)
{
    create_pool((struct worker_request){WORKER_REQUEST_TRIAL});
    struct nccl_log *log = &pool.workers[0].log.parsed;
    nccl_log_parse_line(log, "NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [RO]");
    nccl_log_parse_line(log, route);
    collect_results(stage);
    nccl_log_free(log);
    free(STEAL(pool.workers[0].gpu_inventory.nic_name));
    return symptom_set_contains(response.gpus[0].symptoms, SYMPTOM_NVLINK_UNUSED);
}

TEST(nvlink_round_that_uses_a_nic_has_a_symptom)
{
    const char *network_route = "NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0/GDRDMA";
    assert_true(is_nvlink_reported_unused(STAGE_NVLINK, network_route));
    assert_false(is_nvlink_reported_unused(STAGE_RAIL, network_route));
    assert_false(is_nvlink_reported_unused(STAGE_NVLINK,
                                           "NCCL INFO Channel 00/0 : 0[0] -> 1[0] via P2P/MNNVL"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(error_after_the_progress_timeout_keeps_its_symptom),
        cmocka_unit_test(start_that_is_blocked_in_the_driver_is_resumed),
        cmocka_unit_test(start_with_other_options_is_not_resumed),
        cmocka_unit_test(slow_jit_compilation_is_no_hang),
        cmocka_unit_test(start_that_has_spent_its_time_on_loading_libraries_is_no_hang),
        cmocka_unit_test(start_with_a_failed_worker_is_not_resumable),
        cmocka_unit_test(crash_has_a_symptom_and_is_not_hidden_by_a_timeout),
        cmocka_unit_test(timeout_keeps_completed_steps_and_wrong_data),
        cmocka_unit_test(concurrent_rails_get_their_tokens_together),
        cmocka_unit_test(nvlink_round_that_uses_a_nic_has_a_symptom),
    };
    return RUN_TESTS(tests);
}
