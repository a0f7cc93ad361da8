/* Fault isolation, from the first round to the verdict and the retest jobs. */
#include "t/unit/lib/fixture.h"

static void inject_slow_network(int node, double busbw)
{
    inject_fault((struct fault){NETWORK_STAGES, node, .busbw = busbw});
}

static void assert_only_faulty_node(int node)
{
    AUTO_FREE char *expected = xformat("fail/node culprits=n%d", node);
    assert_verdict(expected);
}

static int count_results(enum test test)
{
    int count = 0;
    for (int i = 0; i < fixture.report.result_count; i++)
        count += fixture.report.results[i].test == test;
    return count;
}

/* Returns true if retest jobs drained the first flagged node without a peer on its own switch. */
static bool may_be_uplink_fault(void)
{
    return strings_contain(&fixture.retest_summary.uplink_candidates,
                           get_primary_entry()->node_name);
}

static const enum stage regular_stages[] = {STAGE_START, STAGE_NODE, STAGE_RAIL, STAGE_WORLD};

static void healthy_jobs_pass_in_few_rounds(void **)
{
    for (int job_size = 1; job_size <= FIXTURE_NODE_COUNT; job_size++) {
        fixture_init(TOPOLOGY_UNKNOWN, 4);
        fixture_run_check(job_size);
        assert_verdict("pass");
        assert_true(fixture.report.round_count >= 2 && fixture.report.round_count <= 7);
    }
}

static void pass_summary_has_the_measurements(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    fixture_run_check(4);
    assert_report_lines(
        "nccl-check: PASS n[1-4] in 4.0 s over IB: allreduce 46 GB/s (min 40), alltoall 46 GB/s");
}

static void slow_node_is_faulty_at_any_index_and_job_size(void **)
{
    for (int job_size = 3; job_size <= 9; job_size++)
        for (int slow_node = 1; slow_node <= job_size; slow_node++) {
            fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
            inject_slow_network(slow_node, 21);
            fixture_run_check(job_size);
            assert_only_faulty_node(slow_node);
        }
}

static void slow_node_without_topology_needs_retest_jobs(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 1);
    inject_slow_network(2, 21);
    fixture_run_check(5);
    assert_verdict("fail/unresolved suspects=n2");
    fixture_run_retest_jobs();
    assert_only_faulty_node(2);
    assert_true(may_be_uplink_fault());
}

static void two_node_job_makes_both_nodes_suspects(void **)
{
    for (enum topology_mode topology_mode = TOPOLOGY_UNKNOWN;
         topology_mode <= TOPOLOGY_SINGLE_SWITCH; topology_mode++) {
        fixture_init(topology_mode, 2);
        inject_slow_network(2, 21);
        fixture_run_check(2);
        assert_verdict("fail/unresolved suspects=n1,n2");
        fixture_run_retest_jobs();
        assert_only_faulty_node(2);
    }
}

static void single_node_is_a_suspect_until_it_has_peers(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_fault((struct fault){STAGE_MASK(NODE), 1, .busbw = 0.95 * NODE_THRESHOLD});
    fixture_run_check(1);
    assert_verdict("fail/unresolved suspects=n1");
    fixture_run_retest_jobs();
    assert_only_faulty_node(1);
}

static void slow_intra_node_test_needs_no_topology(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_fault((struct fault){STAGE_MASK(NODE), 2, .busbw = 372});
    fixture_run_check(2);
    assert_report_lines(
        "nccl-check: FAIL n[1-2]: node 372 GB/s (min 392)\n"
        "nccl-check: n2 is faulty: allreduce among its own GPUs measured 372 GB/s in 3 "
        "runs; peer median 400 (min 392)");
    assert_cause("gpu-link-slow");
}

static void slow_rail_is_reported_with_its_gpu_and_nic(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    inject_fault((struct fault){NETWORK_STAGES, 3, .rail_mask = 1 << 5, .busbw = 21});
    fixture_run_check(4);
    assert_int_equal(get_primary_entry()->slurm_gpu_index, 5);
    assert_string_equal(get_primary_entry()->nic_name, "mlx5_5");
    assert_string_equal(get_primary_entry()->reason, "rail 5 (mlx5_5) 21 < 42 GB/s");
    assert_report_lines(
        "nccl-check: FAIL n[1-4]: rail 21 GB/s (min 42)\n"
        "nccl-check: n3 is faulty: GPU 5 via mlx5_5 measured 21 GB/s with n4, n2 and n1, "
        "which passed with others; peer median 46 (min 42)");
}

static void any_two_slow_nodes_are_both_faulty(void **)
{
    for (int job_size = 4; job_size <= 8; job_size++)
        for (int first = 1; first <= job_size; first++)
            for (int second = first + 1; second <= job_size; second++) {
                fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
                inject_slow_network(first, 21);
                inject_slow_network(second, 21);
                fixture_run_check(job_size);
                AUTO_FREE char *expected = xformat("fail/node culprits=n%d,n%d", first, second);
                assert_verdict(expected);
            }
}

static void different_faults_are_isolated_in_one_check(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 4);
    inject_fault((struct fault){STAGE_MASK(NODE), 1, .busbw = 300});
    inject_fault((struct fault){NETWORK_STAGES, 4, .outcome = OUTCOME_WRONG_DATA});
    inject_slow_network(7, 10);
    fixture_run_check(8);
    assert_verdict("fail/node culprits=n1,n4,n7");
}

static void peer_median_is_the_limit_without_thresholds(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    fixture.cluster.thresholds.count = 0;
    inject_slow_network(1, 21);
    fixture_run_check(3);
    assert_only_faulty_node(1);
    assert_string_equal(get_primary_entry()->reason, "rail 0 (mlx5_0) 21 < peer median 46 GB/s");
}

static void hang_is_isolated_within_15_seconds(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    inject_fault((struct fault){NETWORK_STAGES, 2, .outcome = OUTCOME_HANG});
    fixture_run_check(4);
    assert_only_faulty_node(2);
    assert_cause("rail-broken");
    assert_true(fixture.elapsed_seconds < 15);
}

static void wrong_data_is_isolated_to_its_node(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    inject_fault((struct fault){NETWORK_STAGES, 3, .outcome = OUTCOME_WRONG_DATA});
    fixture_run_check(3);
    assert_only_faulty_node(3);
    assert_cause("wrong-data");
    assert_true(fixture.report.has_hard_failure);
}

static void transient_wrong_data_passes_with_a_warning(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    inject_fault(
        (struct fault){NETWORK_STAGES, 3, .occurrence_count = 1, .outcome = OUTCOME_WRONG_DATA});
    fixture_run_check(4);
    assert_verdict("pass");
    assert_cause("wrong-data-once");
}

static void start_hang_is_confirmed_by_a_retest_job(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    inject_fault((struct fault){STAGE_MASK(START), 2, .outcome = OUTCOME_HANG});
    fixture_run_check(4);
    assert_verdict("fail/unresolved suspects=n2");
    assert_cause("start-hang");
    fixture_run_retest_jobs();
    assert_only_faulty_node(2);
}

static void collective_failure_is_isolated_in_pairs(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    inject_fault((struct fault){COLLECTIVE_STAGES, 5, .outcome = OUTCOME_ERROR});
    fixture_run_check(6);
    assert_only_faulty_node(5);
    assert_cause("collective-failed");
}

static void collective_failure_in_no_pair_is_bisected(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    inject_fault(
        (struct fault){COLLECTIVE_STAGES, 9, .min_node_count = 3, .outcome = OUTCOME_ERROR});
    fixture_run_check(12);
    assert_verdict("fail/fabric");
    assert_string_equal(fixture.report.summary, "allreduce fails among n7, n8 and n9");
}

static void repeated_worker_crash_flags_no_node(void **)
{
    for (size_t i = 0; i < COUNT_OF(regular_stages); i++) {
        fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
        inject_fault((struct fault){1U << regular_stages[i], 2, .outcome = OUTCOME_INCONCLUSIVE});
        fixture_run_check(4);
        assert_verdict("unknown");
    }
}

static void worker_that_crashes_once_is_restarted(void **)
{
    for (size_t i = 0; i < COUNT_OF(regular_stages); i++) {
        fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
        inject_fault((struct fault){1U << regular_stages[i], 2, .occurrence_count = 1,
                                    .outcome = OUTCOME_INCONCLUSIVE});
        fixture_run_check(4);
        assert_verdict("pass");
    }
}

static void congestion_that_ends_before_the_timeout_passes(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    inject_fault((struct fault){STAGE_MASK(RAIL), .crosses_switches = true,
                                .occurrence_count = 2 * 6, .busbw = 20});
    fixture_run_check(5);
    assert_verdict("pass");
    assert_true(fixture.elapsed_seconds > 10);
}

static void single_node_behind_a_slow_uplink_is_released(void **)
{
    for (enum topology_mode topology_mode = TOPOLOGY_UNKNOWN; topology_mode <= TOPOLOGY_KNOWN;
         topology_mode++) {
        fixture_init(topology_mode, 1);
        inject_fault((struct fault){NETWORK_STAGES, .crosses_switches = true, .busbw = 20});
        fixture_run_check(5);
        assert_verdict("fail/unresolved suspects=n5");
        fixture_run_retest_jobs();
        assert_verdict("fail/fabric");
    }
}

static void slow_uplink_between_passed_nodes_is_a_fabric_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    inject_fault((struct fault){NETWORK_STAGES, .crosses_switches = true, .busbw = 20});
    fixture_run_check(8);
    assert_verdict("fail/fabric");
    assert_cause("uplink-slow");
}

static void switch_peers_behind_a_slow_uplink_pass_despite_one_noisy_trial(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    inject_fault((struct fault){NETWORK_STAGES, .crosses_switches = true, .busbw = 20});
    inject_fault((struct fault){STAGE_MASK(RAIL), .node = 5, .bytes = 64 << 20,
                                .occurrence_count = 1, .busbw = 30});
    fixture_run_check(6);
    assert_verdict("fail/fabric");
}

static void unattainable_threshold_drains_no_node(void **)
{
    for (int job_size = 1; job_size <= 9; job_size++) {
        fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
        cluster_set_threshold(&fixture.cluster, TEST_NODE, 2 * HEALTHY_NODE_BUSBW);
        cluster_set_threshold(&fixture.cluster, TEST_RAIL, 2 * HEALTHY_RAIL_BUSBW);
        fixture_run_check(job_size);
        fixture_run_retest_jobs();
        assert_verdict("fail/site");
    }
}

/* n5 barely meets the threshold with other nodes, so their failure is no evidence against n6. */
static void equally_slow_switch_peer_is_no_reference_peer(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, 30);
    inject_slow_network(5, 31);
    inject_fault((struct fault){NETWORK_STAGES, 6, .peer = 5, .busbw = 29});
    inject_fault((struct fault){NETWORK_STAGES, 6, .crosses_switches = true, .busbw = 20});
    fixture_run_check(6);
    assert_verdict("fail/unresolved suspects=n6");
    fixture_run_retest_jobs();
    assert_verdict("fail/fabric");
}

static void unattainable_threshold_does_not_hide_a_slow_node(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, 2 * HEALTHY_RAIL_BUSBW);
    inject_slow_network(3, 21);
    fixture_run_check(8);
    assert_only_faulty_node(3);
}

static void threshold_within_the_peer_spread_flags_no_node(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    inject_slow_network(3, 41);
    fixture_run_check(8);
    assert_verdict("fail/site");
    assert_cause("floor-within-spread");
}

static void small_rail_shortfall_needs_retest_jobs(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    inject_slow_network(3, 0.8 * HEALTHY_RAIL_BUSBW);
    fixture_run_check(4);
    assert_verdict("fail/unresolved suspects=n3");
    fixture_run_retest_jobs();
    assert_only_faulty_node(3);
    assert_false(may_be_uplink_fault());
}

static void three_nodes_with_different_failures_are_all_retested(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 1);
    fixture_record_healthy_history();
    inject_slow_network(1, 25);
    inject_slow_network(2, 10);
    fixture_run_check(3);
    assert_verdict("fail/unresolved suspects=n2,n1,n3");
    fixture_run_retest_jobs();
    assert_verdict("fail/node culprits=n2,n1");
}

static void hang_on_most_nodes_is_a_site_fault(void **)
{
    for (int job_size = 3; job_size <= 9; job_size++) {
        fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
        inject_fault((struct fault){NETWORK_STAGES, .outcome = OUTCOME_HANG});
        fixture_run_check(job_size);
        assert_verdict("fail/site");
    }
}

static void user_threshold_flags_no_node(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    fixture.cluster.user_threshold = 100;
    fixture_run_check(2);
    assert_report_lines("nccl-check: FAIL n[1-2]: allreduce 46 GB/s (requested min 100)");
    assert_true(fixture.report.is_below_user_threshold);
}

static void one_slow_size_fails_the_collective(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    threshold_list_add(
        &fixture.cluster.thresholds,
        &(struct threshold){.test = TEST_ALLREDUCE, .bytes = 1 << 20, .min_value = 30});
    inject_fault((struct fault){STAGE_MASK(WORLD), .bytes = 1 << 20, .busbw = 29});
    fixture_run_check(4);
    assert_verdict("fail/fabric");
    assert_string_equal(fixture.report.summary, "allreduce 29 GB/s (min 30)");
}

static void full_level_adds_sizes_collectives_and_peers(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    fixture_run_check(8);
    int quick_size_count = count_results(TEST_ALLREDUCE),
        quick_pair_count = count_results(TEST_RAIL);
    assert_int_equal(count_results(TEST_REDUCE_SCATTER), 0);
    fixture.cluster.level = LEVEL_FULL;
    fixture_run_check(8);
    assert_verdict("pass");
    assert_true(count_results(TEST_ALLREDUCE) > quick_size_count);
    assert_true(count_results(TEST_RAIL) >= 3 * quick_pair_count);
    assert_true(count_results(TEST_ALL_GATHER) && count_results(TEST_REDUCE_SCATTER) &&
                count_results(TEST_BROADCAST));
}

static void full_level_finds_a_slow_path_between_healthy_nodes(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    fixture.cluster.level = LEVEL_FULL;
    inject_fault((struct fault){STAGE_MASK(RAIL), 1, .peer = 5, .busbw = 20});
    fixture_run_check(8);
    assert_verdict("fail/fabric");
    assert_string_equal(fixture.report.summary, "rail 20 GB/s (min 42) among n1 and n5");
}

static void large_job_report_omits_redundant_repeats(void **)
{
    enum { LARGE_JOB_NODE_COUNT = 300 };
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 1);
    for (int host = FIXTURE_NODE_COUNT; host < LARGE_JOB_NODE_COUNT; host++)
        cluster_add_host(&fixture.cluster, xformat("n%d", host + 1), 0);
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, 2 * HEALTHY_RAIL_BUSBW);
    fixture_run_check(LARGE_JOB_NODE_COUNT);
    assert_verdict("fail/site");
    assert_int_equal(count_results(TEST_RAIL), LARGE_JOB_NODE_COUNT / 2);
    inject_slow_network(2, 21);
    fixture_run_check(LARGE_JOB_NODE_COUNT);
    assert_only_faulty_node(2);
    assert_true(count_results(TEST_RAIL) >= LARGE_JOB_NODE_COUNT / 2 + 3 &&
                count_results(TEST_RAIL) <= LARGE_JOB_NODE_COUNT / 2 + 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(healthy_jobs_pass_in_few_rounds),
        FIXTURE_TEST(pass_summary_has_the_measurements),
        FIXTURE_TEST(slow_node_is_faulty_at_any_index_and_job_size),
        FIXTURE_TEST(slow_node_without_topology_needs_retest_jobs),
        FIXTURE_TEST(two_node_job_makes_both_nodes_suspects),
        FIXTURE_TEST(single_node_is_a_suspect_until_it_has_peers),
        FIXTURE_TEST(slow_intra_node_test_needs_no_topology),
        FIXTURE_TEST(slow_rail_is_reported_with_its_gpu_and_nic),
        FIXTURE_TEST(any_two_slow_nodes_are_both_faulty),
        FIXTURE_TEST(different_faults_are_isolated_in_one_check),
        FIXTURE_TEST(peer_median_is_the_limit_without_thresholds),
        FIXTURE_TEST(hang_is_isolated_within_15_seconds),
        FIXTURE_TEST(wrong_data_is_isolated_to_its_node),
        FIXTURE_TEST(transient_wrong_data_passes_with_a_warning),
        FIXTURE_TEST(start_hang_is_confirmed_by_a_retest_job),
        FIXTURE_TEST(collective_failure_is_isolated_in_pairs),
        FIXTURE_TEST(collective_failure_in_no_pair_is_bisected),
        FIXTURE_TEST(repeated_worker_crash_flags_no_node),
        FIXTURE_TEST(worker_that_crashes_once_is_restarted),
        FIXTURE_TEST(congestion_that_ends_before_the_timeout_passes),
        FIXTURE_TEST(single_node_behind_a_slow_uplink_is_released),
        FIXTURE_TEST(slow_uplink_between_passed_nodes_is_a_fabric_fault),
        FIXTURE_TEST(switch_peers_behind_a_slow_uplink_pass_despite_one_noisy_trial),
        FIXTURE_TEST(unattainable_threshold_drains_no_node),
        FIXTURE_TEST(equally_slow_switch_peer_is_no_reference_peer),
        FIXTURE_TEST(unattainable_threshold_does_not_hide_a_slow_node),
        FIXTURE_TEST(threshold_within_the_peer_spread_flags_no_node),
        FIXTURE_TEST(small_rail_shortfall_needs_retest_jobs),
        FIXTURE_TEST(three_nodes_with_different_failures_are_all_retested),
        FIXTURE_TEST(hang_on_most_nodes_is_a_site_fault),
        FIXTURE_TEST(user_threshold_flags_no_node),
        FIXTURE_TEST(one_slow_size_fails_the_collective),
        FIXTURE_TEST(full_level_adds_sizes_collectives_and_peers),
        FIXTURE_TEST(full_level_finds_a_slow_path_between_healthy_nodes),
        FIXTURE_TEST(large_job_report_omits_redundant_repeats),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
