/* Jobs of three nodes in which every pair has a slow node. */
#include "t/unit/lib/fixture.h"
#include "t/unit/lib/support.h"

static const char *prior_reference_peers;

static void add_prior_failure_to_n2(int number, struct node *node)
{
    if (number == 2)
        *PUSH(node->prior.failures, node->prior.failure_count) =
            (struct prior_failure){STAGE_RAIL, .check_count = 1, .is_only_slow = true,
                                   .reference_peers = strings_split(prior_reference_peers, ",")};
}

static void run_job_with_two_equally_slow_nodes(const char *reference_peers)
{
    fixture_init(TOPOLOGY_UNKNOWN, 1);
    fixture_record_healthy_history();
    prior_reference_peers = reference_peers;
    fixture.customize_node = add_prior_failure_to_n2;
    inject_fault((struct fault){NETWORK_STAGES, .node = 2, .busbw = 20});
    inject_fault((struct fault){NETWORK_STAGES, .node = 3, .busbw = 20});
    fixture_run_check(3);
}

TEST(node_that_has_failed_with_reference_peers_stays_a_suspect)
{
    run_job_with_two_equally_slow_nodes("n7,n8");
    assert_non_null(report_find_suspect(&fixture.report, "n2"));
    assert_int_equal(report_count_flagged(&fixture.report), 1);
}

TEST(earlier_failure_without_a_reference_peer_makes_no_suspect)
{
    run_job_with_two_equally_slow_nodes("");
    assert_verdict("fail/site");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(node_that_has_failed_with_reference_peers_stays_a_suspect),
        FIXTURE_TEST(earlier_failure_without_a_reference_peer_makes_no_suspect),
    };
    return RUN_TESTS(tests);
}
