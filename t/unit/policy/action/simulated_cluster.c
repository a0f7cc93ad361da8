/* Rules that span several checks, with the real planner and the simulator's executor. */
#include "t/simulator/executor.h"
#include "t/unit/lib/fixture.h"
#include "t/unit/lib/support.h"

/* Returns the number of retest jobs that follow the check of a job on `node_count` nodes. */
static int run_job(int node_count)
{
    fixture_run_check(node_count);
    CLEANUP(retest_summary_free)
    struct retest_summary summary = simulate_gate_actions(&fixture.cluster, &fixture.report);
    return summary.retest_job_count;
}

TEST(threshold_that_no_node_meets_causes_retests_only_once)
{
    fixture_init(TOPOLOGY_UNKNOWN, 1);
    inject_fault((struct fault){STAGE_MASK(RAIL), .busbw = RAIL_THRESHOLD / 2.0});
    assert_true(run_job(2) > 0);
    assert_verdict("fail/site");
    assert_int_equal(run_job(2), 0);
    assert_verdict("fail/site");
}

static void use_another_gpu_on_n2(int number, struct node *node)
{
    node->gpus[0].slurm_index = number == 2;
}

TEST(faulty_node_that_was_tested_across_rails_is_retested_before_its_drain)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    inject_fault((struct fault){NETWORK_STAGES, 2, .outcome = OUTCOME_ERROR});
    assert_int_equal(run_job(4), 0);
    assert_verdict("fail/node culprits=n2");

    cluster_reset_drains(&fixture.cluster);
    fixture.customize_node = use_another_gpu_on_n2;
    assert_true(run_job(4) > 0);
    assert_verdict("fail/node culprits=n2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(threshold_that_no_node_meets_causes_retests_only_once),
        FIXTURE_TEST(faulty_node_that_was_tested_across_rails_is_retested_before_its_drain),
    };
    return RUN_TESTS(tests);
}
