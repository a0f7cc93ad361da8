/* What a node's checks add up to, from reports through the history file to the next check. */
#include <unistd.h>

#include "policy/history/entries.h"
#include "policy/history/health_record.h"
#include "policy/history/store.h"
#include "t/unit/lib/fixture.h"
#include "t/unit/lib/support.h"

#define PATH "state/history/n2.json"

enum { SECONDS_PER_DAY = 24 * 3600 };

static struct history_entry entry; /* of n2 */
static struct history history;
static struct error error;

static int set_up(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    return 0;
}

static int tear_down(void **state)
{
    unlink(PATH);
    history_entry_free(&entry);
    history_free(&history);
    return fixture_teardown(state);
}

/* Sets `entry` from a new check of four nodes. */
static void run_check(void)
{
    fixture_run_check(4);
    CLEANUP(node_entry_list_free)
    struct node_entry_list entries = create_history_entries(&fixture.report);
    history_entry_free(&entry);
    entry = STEAL(*entries.items[1].entry);
}

static void reload_history(void)
{
    history_free(&history);
    assert_true(read_recent_history("state", "n2", &history, &error));
}

static void append_entry(void)
{
    assert_true(append_history_entry("state", "n2", &entry, &error));
    reload_history();
}

/* Flags rail 1 of n2, and leaves the entry of a later check that passes in `entry`. */
static void flag_rail_and_repair(void)
{
    inject_fault((struct fault){NETWORK_STAGES, 2, .rail_mask = 2, .busbw = 21});
    run_check();
    append_entry();
    fixture_teardown(nullptr);
    set_up(nullptr);
    run_check();
}

/* Returns n2 as a leader sees it. The caller frees it. */
static struct node load_node(void)
{
    CLEANUP(baseline_summary_free)
    struct baseline_summary summary = read_baseline_summary("state", "n2");
    struct node node = create_node("n2", UNKNOWN_SWITCH, 2);
    apply_baseline_summary(&node, &summary, "");
    return node;
}

TEST(a_pass_of_the_same_test_resolves_a_flag)
{
    flag_rail_and_repair();
    assert_string_equal(find_unresolved_flag(&history.health)->cause_id, "rail-slow");
    append_entry();
    assert_null(find_unresolved_flag(&history.health));
}

TEST(a_pass_of_another_test_resolves_no_flag)
{
    flag_rail_and_repair();
    strings_free(&entry.passed_stages);
    entry.passed_stages = strings_split("start node", " ");
    append_entry();
    assert_non_null(find_unresolved_flag(&history.health));
}

TEST(a_pass_on_another_gpu_resolves_no_flag)
{
    flag_rail_and_repair();
    gpu_id_list_free(&entry.gpus);
    gpu_id_list_add(&entry.gpus, 0, nullptr);
    append_entry();
    assert_non_null(find_unresolved_flag(&history.health));
    entry.gpus.items[0].slurm_index = 1;
    append_entry();
    assert_null(find_unresolved_flag(&history.health));
}

TEST(failures_accumulate_with_their_reference_peers)
{
    inject_fault((struct fault){NETWORK_STAGES, 2, .rail_mask = 2, .busbw = 21});
    run_check();
    entry.flag_status = FLAG_STATUS_SUSPECT;
    append_entry();
    entry.is_retest_job = true;
    strings_add(&entry.reference_peers, xstrdup("n9"));
    append_entry();
    CLEANUP(node_free) struct node node = load_node();
    assert_int_equal(node.prior.failure_count, 1);
    const struct prior_failure *failure = node.prior.failures;
    assert_int_equal(failure->stage, STAGE_RAIL);
    assert_int_equal(failure->slurm_gpu_index, 1);
    assert_int_equal(failure->check_count, 2);
    assert_int_equal(failure->user_job_count, 1);
    assert_true(failure->is_only_slow);
    assert_int_equal(failure->reference_peers.count, entry.reference_peers.count);
}

TEST(a_faulty_node_keeps_its_flag_but_not_its_evidence)
{
    inject_fault((struct fault){NETWORK_STAGES, 2, .rail_mask = 2, .busbw = 21});
    run_check();
    entry.flag_status = FLAG_STATUS_SUSPECT;
    append_entry();
    entry.flag_status = FLAG_STATUS_FAULTY;
    entry.failed_gpu_index = 0;
    append_entry();
    assert_int_equal(find_unresolved_flag(&history.health)->flag_status, FLAG_STATUS_FAULTY);
    CLEANUP(node_free) struct node node = load_node();
    assert_int_equal(node.prior.failure_count, 2);
    for (int i = 0; i < node.prior.failure_count; i++) {
        assert_int_equal(node.prior.failures[i].check_count, 0);
        assert_int_equal(node.prior.failures[i].reference_peers.count, 0);
    }
}

TEST(slowness_under_contention_adds_no_evidence)
{
    inject_fault((struct fault){NETWORK_STAGES, 2, .rail_mask = 2, .busbw = 21});
    run_check();
    entry.flag_status = FLAG_STATUS_SUSPECT;
    entry.is_contended = true;
    append_entry();
    CLEANUP(node_free) struct node node = load_node();
    assert_int_equal(node.prior.failures->check_count, 1);
    assert_int_equal(node.prior.failures->user_job_count, 0);
    assert_int_equal(node.prior.failures->reference_peers.count, 0);
}

TEST(only_consecutive_failed_starts_count)
{
    run_check();
    static const bool has_failed[] = {true, false, true, true};
    for (size_t i = 0; i < COUNT_OF(has_failed); i++) {
        entry.has_failed_start = has_failed[i];
        append_entry();
    }
    CLEANUP(node_free) struct node node = load_node();
    assert_int_equal(node.prior.failed_start_count, 2);
}

TEST(the_best_value_outlasts_slower_checks)
{
    run_check();
    append_entry();
    struct measurement_key key = entry.measurements[1].key;
    for (int i = 0; i < entry.measurement_count; i++)
        entry.measurements[i].value /= 2;
    append_entry();
    CLEANUP(node_free) struct node node = load_node();
    assert_doubles_equal(get_prior_best_value(&node.prior, TEST_RAIL, key.bytes),
                         HEALTHY_RAIL_BUSBW);
}

/* Appends a check on `day` in which the only NIC has `rate_gbps`. Returns its recorded rate. */
static double record_nic_rate(int day, double rate_gbps)
{
    while (entry.nic_count > 0)
        schema_free(&prior_nic_schema, &entry.nics[--entry.nic_count]);
    *PUSH(entry.nics, entry.nic_count) =
        (struct prior_nic){.name = xstrdup("mlx5_0"), .rate_gbps = rate_gbps};
    entry.time = (int64_t)day * SECONDS_PER_DAY;
    append_entry();
    return history.health.nics[0].nic.rate_gbps;
}

TEST(a_lower_nic_rate_becomes_normal_after_a_week_without_a_flag)
{
    run_check();
    record_nic_rate(1, 400);
    assert_doubles_equal(record_nic_rate(2, 200), 400);
    entry.flag_status = FLAG_STATUS_FAULTY;
    assert_doubles_equal(record_nic_rate(10, 200), 400);
    entry.flag_status = FLAG_STATUS_NONE;
    assert_doubles_equal(record_nic_rate(11, 200), 400);
    assert_doubles_equal(record_nic_rate(17, 200), 400);
    assert_doubles_equal(record_nic_rate(18, 200), 200);
}

TEST(a_nic_defect_lasts_until_a_rail_passes_at_the_earlier_rate)
{
    run_check();
    record_nic_rate(1, 400);
    entry.nics[0].has_carried_rail = true;
    append_entry();
    entry.flag_status = FLAG_STATUS_FAULTY;
    entry.failed_stage = STAGE_START;
    entry.failed_nic_name = xstrdup("mlx5_0");
    record_nic_rate(2, 200);
    entry.flag_status = FLAG_STATUS_NONE;
    record_nic_rate(3, 200);
    assert_non_null(find_unresolved_flag(&history.health));
    CLEANUP(strings_free) struct strings all_stages = STEAL(entry.passed_stages);
    entry.passed_stages = strings_split("start node", " ");
    record_nic_rate(4, 400);
    assert_non_null(find_unresolved_flag(&history.health));
    strings_free(&entry.passed_stages);
    entry.passed_stages = STEAL(all_stages);
    record_nic_rate(5, 400);
    assert_null(find_unresolved_flag(&history.health));
}

TEST(a_file_without_a_record_gets_one_from_its_entries)
{
    run_check();
    append_entry();
    write_file(PATH, "{\"format\":1,\"series\":[],\n\"entries\":[\n"
                     "{\"time\":1,\"verdict\":\"fail\",\"accused\":\"culprit\",\"cause\":\"ecc\","
                     "\"sound\":false,\"gpus\":{\"0\":null,\"1\":null},\"figures\":[]},\n"
                     "{\"time\":2,\"verdict\":\"pass\",\"sound\":true,\"gpus\":{\"0\":null},"
                     "\"figures\":[]}\n]}\n");
    reload_history();
    assert_string_equal(find_unresolved_flag(&history.health)->cause_id, "ecc");
    entry.is_healthy = false;
    append_entry();
    assert_string_equal(find_unresolved_flag(&history.health)->cause_id, "ecc");
    entry.is_healthy = true;
    append_entry();
    assert_null(find_unresolved_flag(&history.health));
}

#define RECORD_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECORD_TEST(a_pass_of_the_same_test_resolves_a_flag),
        RECORD_TEST(a_pass_of_another_test_resolves_no_flag),
        RECORD_TEST(a_pass_on_another_gpu_resolves_no_flag),
        RECORD_TEST(failures_accumulate_with_their_reference_peers),
        RECORD_TEST(a_faulty_node_keeps_its_flag_but_not_its_evidence),
        RECORD_TEST(slowness_under_contention_adds_no_evidence),
        RECORD_TEST(only_consecutive_failed_starts_count),
        RECORD_TEST(the_best_value_outlasts_slower_checks),
        RECORD_TEST(a_lower_nic_rate_becomes_normal_after_a_week_without_a_flag),
        RECORD_TEST(a_nic_defect_lasts_until_a_rail_passes_at_the_earlier_rate),
        RECORD_TEST(a_file_without_a_record_gets_one_from_its_entries),
    };
    return RUN_TESTS(tests);
}
