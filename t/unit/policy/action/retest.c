/* The choice of peers and times in a retest, job by job. */
#include <math.h>

#include "policy/action/retest.h"
#include "t/unit/lib/support.h"

/* Nodes are named by the letters from a on, and the suspect is i. */
enum { NODE_COUNT = 26, SUSPECT_INDEX = 8 };
enum { START_TIME = 1000, TIMEOUT_SECONDS = 60, JOB_SECONDS = 5, BUSY_SECONDS = 3600 };

/* Each string has the letters of the nodes that it applies to. */
struct partition {
    const char *busy, *same_switch, *missing, *failed;
    int earlier_job_count; /* that have flagged the suspect */
    bool has_hard_failure;
};

enum job_outcome { SUSPECT_FAILS, ALL_PASS, ALL_FAIL, PEERS_FAIL, NO_VERDICT, SUSPECT_IS_FAULTY };

static char node_names[NODE_COUNT][2];
static struct retest_state state;
static struct partition partition;
static struct retest_plan plan;
static double now;

static bool has_letter(const char *letters, char letter)
{
    return letters && strchr(letters, letter);
}

static void update_plan(const struct report *report)
{
    struct peer_candidate items[NODE_COUNT];
    struct peer_candidate_list candidates = {
        items, .switch_knowledge = partition.same_switch ? SWITCH_PEERS_KNOWN : SWITCH_UNKNOWN};
    for (int i = 0; i < NODE_COUNT; i++) {
        char letter = node_names[i][0] = (char)('a' + i);
        if (i != SUSPECT_INDEX && !has_letter(partition.missing, letter))
            items[candidates.count++] = (struct peer_candidate){
                .name = node_names[i],
                .wait_seconds = has_letter(partition.busy, letter) ? BUSY_SECONDS : 0,
                .shared_switch_count = has_letter(partition.same_switch, letter),
                .distance = abs(i - SUSPECT_INDEX),
                .is_adjacent = abs(i - SUSPECT_INDEX) == 1,
                .has_similar_failure = has_letter(partition.failed, letter),
            };
    }
    plan = plan_retest(&state, &(struct retest_inputs){report, &candidates, now, TIMEOUT_SECONDS,
                                                       .quarantine_end_time = INFINITY,
                                                       .is_failure_conclusive = true});
    strings_free(&plan.alternative_peers);
    state.has_flagged_peer = plan.has_flagged_peer;
}

static void start_retest_in_partition(struct partition new_partition)
{
    retest_state_free(&state);
    partition = new_partition;
    struct flagged_entry entry = {"i", STAGE_RAIL, .is_only_slow = !partition.has_hard_failure};
    struct report report = {.suspects = &entry, .suspect_count = 1};
    state = create_retest_state(&report, &entry, RETEST_FOR_FAILURE, START_TIME);
    state.failed_check_count += partition.earlier_job_count;
    now = START_TIME;
    update_plan(&report);
}

/* The peers never meet the threshold in these reports. */
static struct report create_job_report(enum job_outcome outcome, const char *first_peer,
                                       const char *second_peer)
{
    static const struct {
        enum verdict_kind verdict;
        enum fault_domain fault_domain;
    } results[] = {
        [SUSPECT_FAILS] = {.verdict = VERDICT_FAIL, .fault_domain = FAULT_DOMAIN_UNRESOLVED},
        [ALL_PASS] = {.verdict = VERDICT_PASS},
        [ALL_FAIL] = {.verdict = VERDICT_FAIL, .fault_domain = FAULT_DOMAIN_SITE},
        [PEERS_FAIL] = {.verdict = VERDICT_FAIL, .fault_domain = FAULT_DOMAIN_UNRESOLVED},
        [NO_VERDICT] = {.verdict = VERDICT_UNKNOWN},
        [SUSPECT_IS_FAULTY] = {.verdict = VERDICT_FAIL, .fault_domain = FAULT_DOMAIN_NODE},
    };
    struct report report = {.verdict = results[outcome].verdict,
                            .fault_domain = results[outcome].fault_domain};
    const char *names[] = {"i", first_peer, second_peer};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        PUSH(report.nodes, report.node_count)->name = xstrdup(names[i]);
    report.nodes[0].is_healthy = outcome == ALL_PASS;
    report.nodes[0].passed_stages = outcome == ALL_PASS ? 1U << STAGE_RAIL : 0;
    if (outcome != SUSPECT_FAILS && outcome != SUSPECT_IS_FAULTY)
        return report;
    struct flagged_entry *entry = outcome == SUSPECT_FAILS
                                      ? PUSH(report.suspects, report.suspect_count)
                                      : PUSH(report.faulty_nodes, report.faulty_node_count);
    entry->node_name = xstrdup("i");
    entry->stage = STAGE_RAIL;
    entry->is_only_slow = !partition.has_hard_failure;
    strings_add(&entry->reference_peers, xstrdup(first_peer));
    strings_add(&entry->reference_peers, xstrdup(second_peer));
    return report;
}

static bool parse_state(const char *text)
{
    struct error error;
    retest_state_free(&state);
    return schema_parse(&retest_state_schema, text, strlen(text), &state, &error);
}

/* The state passes through JSON between jobs, as it does in the gate. */
static void run_job(enum job_outcome outcome)
{
    assert_int_equal(plan.decision, RETEST_RUN_JOB);
    assert_string_not_equal(plan.peers[0], plan.peers[1]);
    AUTO_FREE char *text = schema_format(&retest_state_schema, &state, (struct json_style){});
    assert_true(parse_state(text));
    CLEANUP(report_free)
    struct report report = create_job_report(outcome, plan.peers[0], plan.peers[1]);
    now = plan.begin_time + JOB_SECONDS;
    record_retest_job(&state, &report);
    for (int i = 0; outcome == SUSPECT_FAILS && i < RETEST_PEER_COUNT; i++)
        state.has_same_switch_reference_peer |= has_letter(partition.same_switch, *plan.peers[i]);
    update_plan(&report);
}

/* Returns the number of jobs that the suspect fails before the retest ends. */
static int fail_until_decision(void)
{
    while (plan.decision == RETEST_RUN_JOB)
        run_job(SUSPECT_FAILS);
    return state.job_count;
}

static void assert_next_job(const char *expected_peers, int expected_delay_seconds)
{
    assert_int_equal(plan.decision, RETEST_RUN_JOB);
    assert_string_equal(((char[]){*plan.peers[0], *plan.peers[1], '\0'}), expected_peers);
    assert_int_equal((int)plan.begin_time, START_TIME + expected_delay_seconds);
}

static void assert_release(const char *expected_reason)
{
    assert_int_equal(plan.decision, RETEST_RELEASE_SUSPECT);
    assert_string_equal(plan.release_reason, expected_reason);
}

TEST(hard_failures_with_six_peers_over_timeout_drain_the_suspect)
{
    start_retest_in_partition((struct partition){.has_hard_failure = true});
    assert_next_job("hj", 0);
    run_job(SUSPECT_FAILS);
    assert_next_job("gk", JOB_SECONDS);
    run_job(SUSPECT_FAILS);
    run_job(SUSPECT_FAILS);
    assert_next_job("em", TIMEOUT_SECONDS);
    run_job(SUSPECT_FAILS);
    assert_int_equal(plan.decision, RETEST_DRAIN_SUSPECT);
    assert_true(plan.may_be_uplink_fault);
}

TEST(slowness_without_known_switches_needs_twelve_peers)
{
    start_retest_in_partition((struct partition){});
    assert_int_equal(fail_until_decision(), 7);
    assert_int_equal(plan.decision, RETEST_DRAIN_SUSPECT);
}

TEST(recurrent_slowness_needs_four_peers_and_four_timeouts)
{
    start_retest_in_partition((struct partition){.earlier_job_count = 2});
    assert_int_equal(fail_until_decision(), 3);
    assert_int_equal(plan.decision, RETEST_DRAIN_SUSPECT);
    assert_int_equal((int)now, START_TIME + 4 * TIMEOUT_SECONDS + JOB_SECONDS);
}

TEST(one_pass_releases_the_suspect)
{
    start_retest_in_partition((struct partition){});
    run_job(SUSPECT_FAILS);
    run_job(SUSPECT_FAILS);
    run_job(ALL_PASS);
    assert_release("it passed");
}

TEST(confirmed_fault_drains_the_suspect_at_once)
{
    start_retest_in_partition((struct partition){.same_switch = "ab"});
    run_job(SUSPECT_IS_FAULTY);
    assert_int_equal(plan.decision, RETEST_DRAIN_SUSPECT);
}

TEST(busy_peer_on_the_same_switch_is_awaited_and_rules_out_the_uplink)
{
    start_retest_in_partition((struct partition){.busy = "a", .same_switch = "a"});
    assert_next_job("hj", 0);
    assert_null(plan.quarantine_skip_reason);
    run_job(SUSPECT_FAILS);
    assert_next_job("ag", JOB_SECONDS);
    assert_int_equal(plan.wait_seconds, BUSY_SECONDS + RECURRENT_WAIT_SECONDS);
    assert_int_equal(fail_until_decision(), 4);
    assert_int_equal(plan.decision, RETEST_DRAIN_SUSPECT);
    assert_false(plan.may_be_uplink_fault);
}

TEST(second_peer_is_on_another_switch)
{
    start_retest_in_partition((struct partition){.same_switch = "ghjkl"});
    assert_next_job("hf", 0);
}

/* The last job is the one that waits. */
static void assert_last_job_has_peer(const char *expected_peer)
{
    while (plan.wait_seconds < BUSY_SECONDS + RECURRENT_WAIT_SECONDS)
        run_job(SUSPECT_FAILS);
    assert_int_equal(state.job_count, MAX_RETEST_JOB_COUNT - 1);
    assert_string_equal(plan.peers[0], expected_peer);
}

TEST(busy_adjacent_node_is_required)
{
    start_retest_in_partition((struct partition){.busy = "h"});
    assert_last_job_has_peer("h");
}

TEST(busy_node_with_a_similar_failure_is_required)
{
    start_retest_in_partition((struct partition){.busy = "z", .failed = "z"});
    assert_last_job_has_peer("z");
}

TEST(recurrent_failure_waits_for_the_required_node_after_twelve_peers)
{
    start_retest_in_partition((struct partition){.busy = "h", .earlier_job_count = 2});
    while (strcmp(plan.peers[0], "h") != 0)
        run_job(SUSPECT_FAILS);
    assert_int_equal(state.job_count, MIN_COVERED_PEER_COUNT / RETEST_PEER_COUNT);
}

TEST(job_with_a_second_suspect_is_no_uniform_failure)
{
    start_retest_in_partition((struct partition){.failed = "yz"});
    assert_next_job("yh", 0);
    run_job(ALL_FAIL);
    run_job(ALL_FAIL);
    assert_int_equal(plan.decision, RETEST_RUN_JOB);
}

TEST(small_partition_requires_only_the_peers_that_it_has)
{
    start_retest_in_partition((struct partition){.missing = "abcdefklmnopqrstuvwxyz"});
    run_job(SUSPECT_FAILS);
    run_job(SUSPECT_FAILS);
    assert_next_job("hj", TIMEOUT_SECONDS);
    run_job(SUSPECT_FAILS);
    assert_int_equal(plan.decision, RETEST_DRAIN_SUSPECT);
}

TEST(one_peer_is_too_few)
{
    start_retest_in_partition((struct partition){.missing = "abcdefgjklmnopqrstuvwxyz"});
    assert_release("the partition has too few nodes of the same hardware type");
}

TEST(pass_of_other_stages_does_not_release_the_suspect)
{
    start_retest_in_partition((struct partition){});
    state.signature.stage = STAGE_NVLINK;
    run_job(ALL_PASS);
    assert_int_equal(plan.decision, RETEST_RUN_JOB);
}

TEST(two_uniform_failures_release_the_suspect)
{
    start_retest_in_partition((struct partition){});
    run_job(ALL_FAIL);
    run_job(ALL_FAIL);
    assert_release("its peers fail in the same way");
    assert_int_equal(plan.fault_domain, FAULT_DOMAIN_SITE);
}

TEST(peers_that_fail_with_each_other_are_inconclusive)
{
    start_retest_in_partition((struct partition){});
    for (int job = 0; job < MAX_RETEST_JOB_COUNT; job++)
        run_job(PEERS_FAIL);
    assert_release("its retest was inconclusive");
}

TEST(after_matching_its_peers_only_healthy_ones_are_reference_peers)
{
    start_retest_in_partition((struct partition){});
    run_job(ALL_FAIL);
    for (int job = 0; job < 3; job++)
        run_job(SUSPECT_FAILS);
    run_job(ALL_FAIL);
    assert_release("its peers fail in the same way");
}

TEST(job_without_a_verdict_leaves_its_peers_untested)
{
    start_retest_in_partition((struct partition){});
    run_job(NO_VERDICT);
    assert_next_job("hj", JOB_SECONDS + TIMEOUT_SECONDS / 2);
}

/* A job that was queued before an upgrade carries this text. */
TEST(state_keeps_its_keys_and_requires_all_of_them)
{
    static const char text[] =
        "{\"suspect\":\"n2\",\"since\":1799486839,\"jobs\":1,\"jobs_alike\":0,"
        "\"has_kept_up\":false,\"tried\":[\"n2\",\"n1\"],\"witnesses\":[\"n1\"]}";
    assert_true(parse_state(text));
    AUTO_FREE char *formatted = schema_format(&retest_state_schema, &state, (struct json_style){});
    assert_string_equal(formatted, text);
    assert_false(parse_state("{\"suspect\":\"n2\"}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_failures_with_six_peers_over_timeout_drain_the_suspect),
        cmocka_unit_test(slowness_without_known_switches_needs_twelve_peers),
        cmocka_unit_test(recurrent_slowness_needs_four_peers_and_four_timeouts),
        cmocka_unit_test(one_pass_releases_the_suspect),
        cmocka_unit_test(confirmed_fault_drains_the_suspect_at_once),
        cmocka_unit_test(busy_peer_on_the_same_switch_is_awaited_and_rules_out_the_uplink),
        cmocka_unit_test(second_peer_is_on_another_switch),
        cmocka_unit_test(busy_adjacent_node_is_required),
        cmocka_unit_test(recurrent_failure_waits_for_the_required_node_after_twelve_peers),
        cmocka_unit_test(busy_node_with_a_similar_failure_is_required),
        cmocka_unit_test(job_with_a_second_suspect_is_no_uniform_failure),
        cmocka_unit_test(small_partition_requires_only_the_peers_that_it_has),
        cmocka_unit_test(one_peer_is_too_few),
        cmocka_unit_test(pass_of_other_stages_does_not_release_the_suspect),
        cmocka_unit_test(two_uniform_failures_release_the_suspect),
        cmocka_unit_test(peers_that_fail_with_each_other_are_inconclusive),
        cmocka_unit_test(after_matching_its_peers_only_healthy_ones_are_reference_peers),
        cmocka_unit_test(job_without_a_verdict_leaves_its_peers_untested),
        cmocka_unit_test(state_keeps_its_keys_and_requires_all_of_them),
    };
    return RUN_TESTS(tests);
}
