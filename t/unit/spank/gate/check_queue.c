/* The order of checks that share nodes. A directory stands for a node. */
#include "t/unit/lib/support.h"

#include <sys/stat.h>

/* The gate is a program, so there is no library to link. */
#include "spank/gate/check_queue.c" // NOLINT(bugprone-suspicious-include)

enum { NODE_COUNT = 2 };

static const char *const nodes[NODE_COUNT] = {".", "n2"};
static uint32_t visited_job_id_sum;

static void add_job_id(uint32_t job_id)
{
    visited_job_id_sum += job_id;
}

static int count_preceding(const struct check_queue *queue)
{
    return visit_preceding_checks(queue, nullptr);
}

TEST(later_check_waits_whatever_its_job_id)
{
    CLEANUP(leave_check_queue) struct check_queue first = enter_check_queue(nodes[0], 9);
    set_check_ticket(&first, 5);
    CLEANUP(leave_check_queue) struct check_queue second = enter_check_queue(nodes[0], 1);
    assert_int_equal(second.max_ticket, 5);
    set_check_ticket(&second, second.max_ticket + 1);
    assert_int_equal(count_preceding(&first), 0);
    assert_int_equal(count_preceding(&second), 1);
    leave_check_queue(&first);
    assert_int_equal(count_preceding(&second), 0);
}

TEST(check_without_ticket_is_awaited)
{
    CLEANUP(leave_check_queue) struct check_queue first = enter_check_queue(nodes[0], 1);
    CLEANUP(leave_check_queue) struct check_queue second = enter_check_queue(nodes[0], 2);
    set_check_ticket(&first, 1);
    assert_int_equal(count_preceding(&first), 1);
    set_check_ticket(&second, 1);
    assert_int_equal(count_preceding(&first), 0);
}

TEST(opposite_arrival_orders_do_not_deadlock)
{
    struct check_queue first[NODE_COUNT], second[NODE_COUNT];
    assert_int_equal(mkdir(nodes[1], 0700), 0);
    first[0] = enter_check_queue(nodes[0], 1);
    second[1] = enter_check_queue(nodes[1], 2);
    first[1] = enter_check_queue(nodes[1], 1);
    second[0] = enter_check_queue(nodes[0], 2);
    for (int i = 0; i < NODE_COUNT; i++) {
        set_check_ticket(&second[i], 1);
        set_check_ticket(&first[i], 1);
        assert_int_equal(count_preceding(&first[i]), 0);
        assert_int_equal(count_preceding(&second[i]), 1);
        leave_check_queue(&first[i]);
        leave_check_queue(&second[i]);
    }
}

TEST(each_preceding_job_is_visited_once)
{
    const int tickets[] = {2, 4, 1, 3};
    const uint32_t job_ids[] = {1, 20, 300, UINT32_MAX};
    struct check_queue queues[COUNT_OF(tickets)];
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        queues[i] = enter_check_queue(nodes[0], job_ids[i]);
        set_check_ticket(&queues[i], tickets[i]);
    }
    assert_int_equal(queues[3].max_ticket, 4);
    assert_int_equal(visit_preceding_checks(&queues[3], add_job_id), 2);
    assert_int_equal(visited_job_id_sum, 301);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        leave_check_queue(&queues[i]);
}

TEST(check_outside_the_queue_never_waits)
{
    CLEANUP(leave_check_queue) struct check_queue queue = enter_check_queue("/nonexistent", 1);
    set_check_ticket(&queue, 2);
    assert_int_equal(count_preceding(&queue), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_check_waits_whatever_its_job_id),
        cmocka_unit_test(check_without_ticket_is_awaited),
        cmocka_unit_test(opposite_arrival_orders_do_not_deadlock),
        cmocka_unit_test(each_preceding_job_is_visited_once),
        cmocka_unit_test(check_outside_the_queue_never_waits),
    };
    return RUN_TESTS(tests);
}
