/* Which failures flag a node when many nodes fail, and failures over multi-node NVLink. */
#include "t/unit/lib/fixture.h"

#include "policy/report/report_builder.h"

enum { SLOW_NVLINK_BUSBW = 20, SLOW_NODE_BUSBW = 300 };

static void inject_on_first_nodes(int node_count, struct fault fault)
{
    for (fault.node = 1; fault.node <= node_count; fault.node++)
        inject_fault(fault);
}

static void init_with_cliques(void)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    fixture.nodes_per_clique = FIXTURE_NODES_PER_SWITCH;
}

static void memory_errors_flag_every_node_that_has_them(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    inject_symptoms(1, SYMPTOM_SET(SYMPTOM_ECC));
    inject_symptoms(3, SYMPTOM_SET(SYMPTOM_ECC));
    fixture_run_check(3);
    assert_verdict("fail/node culprits=n1,n3");
    inject_symptoms(2, SYMPTOM_SET(SYMPTOM_ECC));
    fixture_run_check(3);
    assert_verdict("fail/node culprits=n1,n2,n3");
}

static void missing_gpus_flag_most_nodes_if_one_starts(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    inject_on_first_nodes(2, (struct fault){STAGE_MASK(START), .outcome = OUTCOME_ERROR});
    inject_symptoms(1, SYMPTOM_SET(SYMPTOM_GPU_MISSING));
    inject_symptoms(2, SYMPTOM_SET(SYMPTOM_GPU_MISSING));
    fixture_run_check(3);
    assert_verdict("fail/node culprits=n1,n2");
}

static void hard_failures_flag_most_nodes_if_one_passes(void **)
{
    for (enum outcome outcome = OUTCOME_HANG; outcome <= OUTCOME_WRONG_DATA; outcome++) {
        fixture_init(TOPOLOGY_UNKNOWN, 2);
        inject_on_first_nodes(2, (struct fault){STAGE_MASK(NODE), .outcome = outcome});
        fixture_run_check(3);
        assert_verdict("fail/node culprits=n1,n2");
        fixture_run_check(2);
        assert_verdict("fail/site");
    }
}

static void slowness_flags_most_nodes_only_if_they_have_met_the_threshold(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    inject_on_first_nodes(2, (struct fault){STAGE_MASK(NODE), .busbw = SLOW_NODE_BUSBW});
    fixture_run_check(3);
    assert_verdict("fail/site");
    fixture_record_healthy_history();
    fixture_run_check(3);
    assert_verdict("fail/node culprits=n1,n2");
}

static void slow_nvlink_is_a_fault_without_known_switches(void **)
{
    for (int node = 1; node <= 8; node++) {
        init_with_cliques();
        inject_fault((struct fault){STAGE_MASK(NVLINK), node, .rail_mask = 1 << 1,
                                    .busbw = SLOW_NVLINK_BUSBW});
        fixture_run_check(8);
        AUTO_FREE char *expected = xformat("fail/node culprits=n%d", node);
        assert_verdict(expected);
        assert_cause("nvlink-fabric-slow");
        assert_null(get_primary_entry()->nic_name);
        assert_string_equal(get_primary_entry()->reason,
                            "multi-node NVLink of GPU 1 20 < peer median 46 GB/s");
    }
}

static void two_nodes_of_a_clique_are_both_suspects(void **)
{
    init_with_cliques();
    inject_fault((struct fault){STAGE_MASK(NVLINK), 6, .outcome = OUTCOME_ERROR});
    fixture_run_check(6);
    assert_verdict("fail/unresolved suspects=n5,n6");
    assert_cause("nvlink-fabric-broken");
}

static void failure_of_a_whole_clique_flags_no_node(void **)
{
    for (enum outcome outcome = OUTCOME_OK; outcome <= OUTCOME_ERROR; outcome++) {
        init_with_cliques();
        inject_fault((struct fault){STAGE_MASK(NVLINK), .switch_number = 2, .outcome = outcome,
                                    .busbw = SLOW_NVLINK_BUSBW});
        fixture_run_check(12);
        assert_verdict("fail/fabric");
        assert_cause("nvlink-switch");
        assert_int_equal(fixture.report.findings[0].node_names.count, FIXTURE_NODES_PER_SWITCH);
    }
}

static void node_that_fails_two_stages_is_listed_once(void **)
{
    init_with_cliques();
    inject_fault((struct fault){STAGE_MASK(RAIL), 2, .busbw = SLOW_NVLINK_BUSBW});
    inject_fault((struct fault){STAGE_MASK(NVLINK), 2, .outcome = OUTCOME_ERROR});
    CLEANUP(check_free)
    struct check check = cluster_run_check(&fixture.cluster, (int[]){0, 1, 2}, 3, true);
    fixture.report = create_check_report(&check);
    assert_verdict("fail/node culprits=n2");
    assert_int_equal(get_primary_entry()->stage, STAGE_NVLINK);
}

static void disable_port_on_second_switch(int number, struct node *node)
{
    if ((number - 1) / FIXTURE_NODES_PER_SWITCH == 1)
        node->nics[0] =
            (struct nic){node->nics[0].name, .is_down = true, .selection = NIC_NOT_LISTED};
}

static void port_that_is_down_on_a_whole_switch_flags_no_node(void **)
{
    for (enum topology_mode mode = TOPOLOGY_UNKNOWN; mode <= TOPOLOGY_KNOWN; mode++) {
        fixture_init(mode, 2);
        fixture.customize_node = disable_port_on_second_switch;
        fixture_run_check(12);
        assert_verdict("fail/fabric");
        assert_cause("switch-down");
        assert_int_equal(fixture.report.findings[0].node_names.count, FIXTURE_NODES_PER_SWITCH);
    }
}

static void nvlink_trials_that_used_the_nics_are_not_listed(void **)
{
    init_with_cliques();
    CLEANUP(check_free)
    struct check check = cluster_run_check(&fixture.cluster, (int[]){0, 1}, 2, true);
    assert_int_equal(count_stage_rounds(&check, STAGE_NVLINK), 1);
    symptom_set_add(&check.nodes[0].symptoms, SYMPTOM_NVLINK_UNUSED);
    fixture.report = create_check_report(&check);
    assert_verdict("pass");
    for (int i = 0; i < fixture.report.result_count; i++)
        assert_int_not_equal(fixture.report.results[i].test, TEST_NVLINK);
}

static void add_prior_rail_failure(int, struct node *node)
{
    *PUSH(node->prior.failures, node->prior.failure_count) =
        (struct prior_failure){STAGE_RAIL, .check_count = 1, .user_job_count = 1};
}

static void add_prior_rail_failure_to_n2(int number, struct node *node)
{
    if (number == 2)
        add_prior_rail_failure(number, node);
}

static void assert_pair_verdict(void (*customize_node)(int, struct node *), int rail_index,
                                const char *expected)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    fixture.customize_node = customize_node;
    inject_fault((struct fault){STAGE_MASK(RAIL), 2, .rail_mask = 1U << rail_index,
                                .outcome = OUTCOME_HANG});
    fixture_run_check(2);
    assert_verdict(expected);
}

static void pair_flags_only_the_node_that_has_had_the_same_failure(void **)
{
    assert_pair_verdict(add_prior_rail_failure_to_n2, 0, "fail/unresolved suspects=n2");
    assert_pair_verdict(add_prior_rail_failure_to_n2, 1, "fail/unresolved suspects=n1,n2");
    assert_pair_verdict(add_prior_rail_failure, 0, "fail/unresolved suspects=n1,n2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(memory_errors_flag_every_node_that_has_them),
        FIXTURE_TEST(missing_gpus_flag_most_nodes_if_one_starts),
        FIXTURE_TEST(hard_failures_flag_most_nodes_if_one_passes),
        FIXTURE_TEST(slowness_flags_most_nodes_only_if_they_have_met_the_threshold),
        FIXTURE_TEST(slow_nvlink_is_a_fault_without_known_switches),
        FIXTURE_TEST(two_nodes_of_a_clique_are_both_suspects),
        FIXTURE_TEST(failure_of_a_whole_clique_flags_no_node),
        FIXTURE_TEST(node_that_fails_two_stages_is_listed_once),
        FIXTURE_TEST(port_that_is_down_on_a_whole_switch_flags_no_node),
        FIXTURE_TEST(nvlink_trials_that_used_the_nics_are_not_listed),
        FIXTURE_TEST(pair_flags_only_the_node_that_has_had_the_same_failure),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
