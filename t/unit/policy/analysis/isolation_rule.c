/* Each fault isolation rule is reached by a scenario, and its id is in the report. */
#include "t/unit/lib/fixture.h"

#include <string.h>

#include "policy/analysis/check_analysis.h"

enum { GPUS_PER_NODE = 2, LOW_THRESHOLD = 5, SLOW_RAIL_BUSBW = 21 };

struct scenario {
    int job_size;
    enum topology_mode topology_mode;
    struct fault faults[2];  /* an unused one has no stages */
    void (*configure)(void); /* changes the fixture further; may be null */
    enum symptom symptom;    /* on the node of the first fault; or SYMPTOM_NONE */
    /* The rule gives a status that the report does not show, or that a later round replaces. */
    bool is_unreported;
    bool is_tested_elsewhere; /* it needs the clock of t/unit/lib/timed_check.h */
};

static void add_baseline(struct node *node, enum test test, double value)
{
    *PUSH(node->baselines, node->baseline_count) =
        (struct baseline){.test = test, .bytes = get_test(test)->default_bytes, .value = value};
}

static void add_high_intra_node_baseline_to_n2(int number, struct node *node)
{
    if (number == 2)
        add_baseline(node, TEST_NODE, 1.25 * HEALTHY_NODE_BUSBW);
}

static void add_low_rail_baseline_to_n2(int number, struct node *node)
{
    if (number == 2)
        add_baseline(node, TEST_RAIL, 0.8 * HEALTHY_RAIL_BUSBW);
}

static void use_high_intra_node_baseline(void)
{
    cluster_set_threshold(&fixture.cluster, TEST_NODE, LOW_THRESHOLD);
    fixture.customize_node = add_high_intra_node_baseline_to_n2;
}

static void use_low_rail_baseline(void)
{
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, LOW_THRESHOLD);
    fixture.customize_node = add_low_rail_baseline_to_n2;
}

static void use_clique_for_each_switch(void)
{
    fixture.nodes_per_clique = FIXTURE_NODES_PER_SWITCH;
}

static void set_port_down_on_n2(int number, struct node *node)
{
    if (number == 2)
        node->nics[0] =
            (struct nic){node->nics[0].name, .is_down = true, .selection = NIC_NOT_LISTED};
}

static void use_down_port(void)
{
    fixture.customize_node = set_port_down_on_n2;
}

static void set_port_down_on_n2_and_n3(int number, struct node *node)
{
    set_port_down_on_n2(number == 3 ? 2 : number, node);
}

static void use_down_switch(void)
{
    fixture.customize_node = set_port_down_on_n2_and_n3;
}

static void use_full_level(void)
{
    fixture.cluster.level = LEVEL_FULL;
}

static void use_high_user_threshold(void)
{
    fixture.cluster.user_threshold = 2 * HEALTHY_RAIL_BUSBW;
}

// clang-format off
static const struct scenario scenarios[RULE_COUNT] = {
    [RULE_START_FAILS_REPEATEDLY] = {.is_tested_elsewhere = true},
    [RULE_UNREPEATED_FAILURE] = {.is_tested_elsewhere = true},
    [RULE_SHORTENED_CHECK] = {.is_tested_elsewhere = true},
    [RULE_UNFINISHED_TRIAL] = {.is_tested_elsewhere = true},
    [RULE_START_INCONCLUSIVE] =
        {4, .faults = {{STAGE_MASK(START), 2, .outcome = OUTCOME_INCONCLUSIVE}}},
    [RULE_START_HANG] =
        {4, .faults = {{STAGE_MASK(START), 2, .outcome = OUTCOME_HANG}}},
    [RULE_START_WITHOUT_PEER] =
        {1, .faults = {{STAGE_MASK(START), 1, .outcome = OUTCOME_ERROR}},
         .symptom = SYMPTOM_DRIVER_MISMATCH},
    [RULE_START_FAILURE] =
        {4, .faults = {{STAGE_MASK(START), 2, .outcome = OUTCOME_ERROR}},
         .symptom = SYMPTOM_DRIVER_MISMATCH},
    [RULE_UPLINK_LOAD] =
        {4, TOPOLOGY_UNKNOWN, {{STAGE_MASK(ALL_RAILS), 2, .busbw = SLOW_RAIL_BUSBW}},
         .is_unreported = true},
    [RULE_SINGLE_FAILURE] =
        {4, .faults = {{NETWORK_STAGES, 2, .busbw = SLOW_RAIL_BUSBW}}, .is_unreported = true},
    [RULE_WITHIN_PEER_SPREAD] =
        {8, .faults = {{STAGE_MASK(RAIL), 2, .busbw = RAIL_THRESHOLD - 1}}},
    [RULE_REGRESSION_LIKE_PEERS] =
        {4, .faults = {{STAGE_MASK(NODE), 2, .busbw = 0.9 * HEALTHY_NODE_BUSBW}},
         .configure = use_high_intra_node_baseline, .is_unreported = true},
    [RULE_TOO_FEW_TRIALS] =
        {4, .faults = {{NETWORK_STAGES, 2, .busbw = SLOW_RAIL_BUSBW}}, .is_unreported = true},
    [RULE_TOO_FEW_PEERS] =
        {2, .faults = {{NETWORK_STAGES, 2, .busbw = SLOW_RAIL_BUSBW}}},
    [RULE_INTRA_NODE_FAILURE] =
        {2, .faults = {{STAGE_MASK(NODE), 2, .busbw = 0.9 * HEALTHY_NODE_BUSBW}}},
    [RULE_UPLINK_NOT_EXCLUDED] =
        {4, TOPOLOGY_UNKNOWN, {{NETWORK_STAGES, 2, .busbw = SLOW_RAIL_BUSBW}}},
    [RULE_PAIR_HARD_FAILURE] =
        {4, TOPOLOGY_KNOWN, {{NETWORK_STAGES, 2, .outcome = OUTCOME_ERROR}}},
    [RULE_SMALL_SHORTFALL] =
        {4, TOPOLOGY_KNOWN, {{NETWORK_STAGES, 2, .busbw = 0.8 * HEALTHY_RAIL_BUSBW}}},
    [RULE_REGRESSION_POSSIBLY_SHARED] =
        {4, TOPOLOGY_KNOWN, {{NETWORK_STAGES, 2, .rail_mask = 1, .busbw = SLOW_RAIL_BUSBW}},
         .configure = use_low_rail_baseline},
    [RULE_PAIR_SLOW] =
        {4, TOPOLOGY_KNOWN, {{NETWORK_STAGES, 2, .busbw = SLOW_RAIL_BUSBW}}},
    [RULE_INVENTORY_UNCONFIRMED] =
        {2, .configure = use_down_port},
    [RULE_INVENTORY_FAULT] =
        {4, .faults = {{.node = 2}}, .symptom = SYMPTOM_ECC},
    [RULE_SWITCH_DOWN] =
        {8, .configure = use_down_switch},
    [RULE_THREE_NODE_JOB] =
        {3, .faults = {{NETWORK_STAGES, 1, .busbw = 25}, {NETWORK_STAGES, 2, .busbw = 10}},
         .configure = fixture_record_healthy_history},
    [RULE_CLIQUE_FAILURE] =
        {12, .faults = {{STAGE_MASK(NVLINK), .switch_number = 2, .busbw = SLOW_RAIL_BUSBW}},
         .configure = use_clique_for_each_switch},
    [RULE_SLOW_UPLINK] =
        {8, TOPOLOGY_KNOWN, {{NETWORK_STAGES, .crosses_switches = true, .busbw = SLOW_RAIL_BUSBW}}},
    [RULE_MOST_BELOW_THRESHOLD] =
        {8, .faults = {{NETWORK_STAGES, .busbw = SLOW_RAIL_BUSBW}}},
    [RULE_PATH_FAILURE] =
        {8, .faults = {{STAGE_MASK(RAIL), 1, .peer = 5, .busbw = SLOW_RAIL_BUSBW}},
         .configure = use_full_level},
    [RULE_COLLECTIVE_FAILURE] =
        {4, .faults = {{STAGE_MASK(WORLD), .busbw = SLOW_RAIL_BUSBW}}},
    [RULE_SMALL_JOB_COLLECTIVE] =
        {2, .faults = {{STAGE_MASK(WORLD), .outcome = OUTCOME_ERROR}}},
    [RULE_USER_THRESHOLD] =
        {2, .configure = use_high_user_threshold},
    [RULE_INCOMPLETE_CHECK] =
        {4, .faults = {{STAGE_MASK(RAIL), 2, .outcome = OUTCOME_INCONCLUSIVE}}},
    [RULE_MOST_NODES_FAIL] =
        {4, .faults = {{NETWORK_STAGES, .outcome = OUTCOME_HANG}}},
    [RULE_EXTERNAL_CAUSE] =
        {4, .faults = {{NETWORK_STAGES, 2, .outcome = OUTCOME_ERROR}}, .symptom = SYMPTOM_MEMLOCK},
};
// clang-format on

static void init_scenario(const struct scenario *scenario)
{
    fixture_init(scenario->topology_mode, GPUS_PER_NODE);
    for (size_t i = 0; i < COUNT_OF(scenario->faults); i++)
        inject_fault(scenario->faults[i]);
    inject_symptoms(scenario->faults[0].node, SYMPTOM_SET(scenario->symptom));
    if (scenario->configure)
        scenario->configure();
}

static bool is_rule_in_report(enum isolation_rule rule, int job_size)
{
    fixture_run_check(job_size);
    const struct report *report = &fixture.report;
    for (int i = 0; i < report_count_flagged(report); i++)
        if (strcmp(report_get_flagged(report, i)->rule_id, get_rule_id(rule)) == 0)
            return true;
    return report->rule_id && strcmp(report->rule_id, get_rule_id(rule)) == 0;
}

static bool is_rule_in_analysis(enum isolation_rule rule, const struct check *check)
{
    CLEANUP(check_analysis_free) struct check_analysis analysis;
    analyze_running_check(&analysis, check);
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct stage_analysis *per_node = get_stage_analysis(&analysis, stage);
        for (int node_index = 0; per_node && node_index < check->node_count; node_index++)
            if (per_node->node_results[node_index].rule == rule)
                return true;
    }
    return false;
}

/* Analyzes a check as it was before each of its rounds. */
static bool is_rule_applied_during_check(enum isolation_rule rule, int job_size)
{
    int hosts[FIXTURE_NODE_COUNT];
    for (int host = 0; host < FIXTURE_NODE_COUNT; host++)
        hosts[host] = host;
    CLEANUP(check_free)
    struct check check = cluster_run_check(&fixture.cluster, hosts, job_size, false);
    for (int round_index = 0; round_index < check.round_count; round_index++) {
        struct check earlier_check = check;
        earlier_check.round_count = round_index;
        earlier_check.trial_count = check.rounds[round_index].first_trial_index;
        if (is_rule_in_analysis(rule, &earlier_check))
            return true;
    }
    return false;
}

static void each_rule_is_reached(void **)
{
    for (enum isolation_rule rule = RULE_NONE + 1; rule < RULE_COUNT; rule++) {
        const struct scenario *scenario = &scenarios[rule];
        assert_non_null(get_rule_id(rule));
        if (scenario->is_tested_elsewhere)
            continue;
        if (scenario->job_size == 0)
            fail_msg("rule %s has no scenario", get_rule_id(rule));
        init_scenario(scenario);
        bool is_reached = scenario->is_unreported
                              ? is_rule_applied_during_check(rule, scenario->job_size)
                              : is_rule_in_report(rule, scenario->job_size);
        if (!is_reached)
            fail_msg("rule %s is not reached by its scenario", get_rule_id(rule));
    }
}

static void verdict_has_the_rule_of_its_most_severe_failure(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, GPUS_PER_NODE);
    inject_fault((struct fault){STAGE_MASK(RAIL), 1, .busbw = 0.8 * HEALTHY_RAIL_BUSBW});
    inject_fault((struct fault){STAGE_MASK(RAIL), 5, .busbw = SLOW_RAIL_BUSBW});
    fixture_run_check(8);
    assert_verdict("fail/node culprits=n5 suspects=n1");
    assert_string_equal(fixture.report.suspects[0].rule_id, "small-shortfall");
    assert_string_equal(fixture.report.faulty_nodes[0].rule_id, "pair-slow");
    assert_string_equal(fixture.report.rule_id, "pair-slow");
}

static void passed_check_has_no_rule(void **)
{
    fixture_init(TOPOLOGY_KNOWN, GPUS_PER_NODE);
    fixture_run_check(4);
    assert_verdict("pass");
    assert_null(fixture.report.rule_id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_rule_is_reached),
        FIXTURE_TEST(verdict_has_the_rule_of_its_most_severe_failure),
        FIXTURE_TEST(passed_check_has_no_rule),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
