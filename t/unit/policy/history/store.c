/* A node's history file: what is stored in it, and which failures it survives. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"
#include "policy/history/entries.h"
#include "policy/history/store.h"
#include "t/unit/lib/fixture.h"
#include "t/unit/lib/support.h"

#define PATH "state/history/n2.json"
#define DIGEST "usual" /* as in the sample file */

static struct history_entry entry; /* of n2 */
static struct error error;

static void customize_node(int number, struct node *node)
{
    replace_text(&node->nccl_version, "2.30.7");
    replace_text(&node->driver_version, "580.95");
    for (int i = 0; i < node->gpu_count; i++)
        node->gpus[i].uuid = xformat("GPU-n%d-%d", number, i);
}

/* Sets `entry` from a new check. */
static void check_four_nodes(void)
{
    fixture_run_check(4);
    replace_text(&fixture.report.header.environment_digest, DIGEST);
    CLEANUP(node_entry_list_free)
    struct node_entry_list entries = create_history_entries(&fixture.report);
    history_entry_free(&entry);
    entry = STEAL(*entries.items[1].entry);
}

static int set_up(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    fixture.customize_node = customize_node;
    check_four_nodes();
    return 0;
}

static int tear_down(void **state)
{
    unlink(PATH);
    history_entry_free(&entry);
    return fixture_teardown(state);
}

static bool append_entry(void)
{
    return append_history_entry("state", "n2", &entry, &error);
}

/* Appends `entry` `count` times, with consecutive times from `first_time` on. */
static void append_entries(int first_time, int count)
{
    for (entry.time = first_time; entry.time < first_time + count; entry.time++)
        assert_true(append_entry());
}

static struct history load_history(void)
{
    struct history history;
    assert_true(read_history("state", "n2", &history, &error));
    return history;
}

static int count_entries(void)
{
    CLEANUP(history_free) struct history history = load_history();
    return history.entry_count;
}

static int count_series(void)
{
    CLEANUP(history_free) struct history history = load_history();
    return history.series_count;
}

static char *load_text(const char *path)
{
    char *text;
    assert_true(read_file(path, HISTORY_MAX_BYTES, &text, nullptr, &error));
    return text;
}

/* Returns the last baseline of `test` that a leader gets for n2, by way of a message, or 0. */
static double get_leader_baseline(enum test test, const char *environment_digest)
{
    CLEANUP(baseline_summary_free)
    struct baseline_summary sent = read_baseline_summary("state", "n2");
    AUTO_FREE char *message = schema_format(&baseline_summary_schema, &sent, (struct json_style){});
    CLEANUP(baseline_summary_free) struct baseline_summary received = {};
    assert_true(
        schema_parse(&baseline_summary_schema, message, strlen(message), &received, &error));

    CLEANUP(node_free) struct node node = create_node("n2", UNKNOWN_SWITCH, 2);
    customize_node(2, &node);
    apply_baseline_summary(&node, &received, environment_digest);
    double value = 0;
    for (int i = 0; i < node.baseline_count; i++)
        if (node.baselines[i].test == test)
            value = node.baselines[i].value;
    return value;
}

static void assert_file_content(const char *path, const char *expected)
{
    AUTO_FREE char *text = load_text(path);
    assert_string_equal(text, expected);
}

static int wait_for_status(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

/* Appends `entry` in a child whose writes fail after 100 bytes, with `signal_handler` for SIGXFSZ.
 * Returns the child's wait status. */
static int append_with_size_limit(void (*signal_handler)(int))
{
    pid_t child = fork();
    if (child != 0)
        return wait_for_status(child);
    signal(SIGXFSZ, signal_handler);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
    _exit(!append_entry());
}

static void kill_self(int)
{
    raise(SIGKILL);
}

TEST(an_entry_has_the_best_results_and_the_peer_medians)
{
    inject_fault((struct fault){NETWORK_STAGES, 2, .rail_mask = 2, .busbw = 21});
    check_four_nodes();
    assert_int_equal(entry.flag_status, FLAG_STATUS_FAULTY);
    assert_false(entry.is_healthy);
    assert_string_equal(gpu_id_list_find(&entry.gpus, 1)->uuid, "GPU-n2-1");
    assert_int_equal(entry.measurement_count, 3);
    const struct measurement *slow = &entry.measurements[2];
    assert_int_equal(slow->key.slurm_gpu_index, 1);
    assert_doubles_equal(slow->value, 21);
    assert_doubles_equal(slow->threshold, RAIL_THRESHOLD);
    assert_doubles_equal(slow->peer_median, HEALTHY_RAIL_BUSBW);
}

TEST(baselines_apply_to_a_check_with_the_same_environment)
{
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), 0);
    append_entries(1, 3);
    assert_doubles_equal(get_leader_baseline(TEST_NODE, DIGEST), HEALTHY_NODE_BUSBW);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), HEALTHY_RAIL_BUSBW);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, "other"), 0);
}

TEST(an_unreadable_uuid_or_version_keeps_the_baselines)
{
    append_entries(1, 3);
    free(STEAL(entry.gpus.items[1].uuid));
    replace_text(&entry.driver_version, "");
    append_entries(4, 1);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), HEALTHY_RAIL_BUSBW);
    CLEANUP(history_free) struct history history = load_history();
    assert_string_equal(gpu_id_list_find(&history.gpus, 1)->uuid, "GPU-n2-1");
    assert_string_equal(history.series[0].versions, "2.30.7/580.95");

    replace_text(&entry.gpus.items[1].uuid, "GPU-replacement");
    append_entries(5, 1);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), 0);
}

TEST(a_check_that_flags_the_node_updates_no_baseline)
{
    inject_fault((struct fault){NETWORK_STAGES, 2, .busbw = 21});
    check_four_nodes();
    append_entries(1, 10);
    assert_int_equal(count_entries(), 10);
    assert_int_equal(count_series(), 0);
}

TEST(a_file_of_format_1_keeps_its_entries_and_baselines)
{
    AUTO_FREE char *sample = load_text(SAMPLES "/history-1.json");
    append_entries(1, 1);
    write_file(PATH, sample);
    assert_doubles_equal(get_leader_baseline(TEST_NODE, DIGEST), 400);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), 46);

    append_entries(1900000000, 1);
    assert_int_equal(count_entries(), 6);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), 46);
    AUTO_FREE char *text = load_text(PATH);
    *strrchr(sample, ']') = '\0';
    *strrchr(sample, '\n') = '\0';
    assert_contains(text, strchr(sample, '\n'));
}

TEST(a_full_file_keeps_its_oldest_newest_and_flagging_entries)
{
    enum { CHECK_COUNT = 100, FLAG_TIME = 4 };
    entry.cause_id = repeat_text("x", HISTORY_MAX_BYTES / 40);
    append_entries(1, FLAG_TIME - 1);
    entry.flag_status = FLAG_STATUS_SUSPECT;
    append_entries(FLAG_TIME, 1);
    entry.flag_status = FLAG_STATUS_NONE;
    append_entries(FLAG_TIME + 1, CHECK_COUNT - FLAG_TIME);

    struct stat file;
    assert_int_equal(stat(PATH, &file), 0);
    assert_true(file.st_size >= HISTORY_MAX_BYTES / 10 * 9 && file.st_size <= HISTORY_MAX_BYTES);
    CLEANUP(history_free) struct history history = load_history();
    assert_int_equal(history.entries[0].time, 1);
    assert_int_equal(history.entries[1].time, FLAG_TIME);
    for (int age = 0; age < history.entry_count / 2; age++)
        assert_int_equal(history.entries[history.entry_count - 1 - age].time, CHECK_COUNT - age);
}

TEST(a_partial_read_has_the_recent_entries_and_each_flag_with_its_resolution)
{
    append_entries(1, 3);
    entry.flag_status = FLAG_STATUS_SUSPECT;
    append_entries(4, 1);
    entry.flag_status = FLAG_STATUS_NONE;
    append_entries(5, 2 * RECENT_ENTRY_COUNT);
    CLEANUP(history_free) struct history history = {};
    assert_true(read_recent_history("state", "n2", &history, &error));
    assert_int_equal(history.entry_count, 2 + RECENT_ENTRY_COUNT);
    assert_int_equal(history.entries[0].time, 4);
    assert_int_equal(history.entries[1].time, 5);
    assert_int_equal(history.entries[2].time, 5 + RECENT_ENTRY_COUNT);
}

TEST(jobs_of_many_sizes_displace_no_baseline_of_a_per_node_test)
{
    append_entries(1, 3);
    entry.measurement_count = 1;
    for (int node_count = 5; node_count < 125; node_count++) {
        entry.measurements[0] =
            (struct measurement){{TEST_ALLREDUCE, 1024, NO_INDEX, node_count}, .value = 40};
        append_entries(node_count, 1);
    }
    assert_int_equal(count_series(), 96);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), HEALTHY_RAIL_BUSBW);
}

TEST(a_killed_writer_leaves_the_file_unchanged)
{
    append_entries(1, 3);
    AUTO_FREE char *old_text = load_text(PATH);
    int status = append_with_size_limit(kill_self);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    assert_file_content(PATH, old_text);
    append_entries(4, 1);
    assert_int_equal(count_entries(), 4);
    assert_int_equal(access(PATH ".draft", F_OK), -1);
}

TEST(a_full_disk_leaves_the_file_unchanged)
{
    append_entries(1, 3);
    AUTO_FREE char *old_text = load_text(PATH);
    int status = append_with_size_limit(SIG_IGN);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    assert_file_content(PATH, old_text);
    assert_int_equal(access(PATH ".draft", F_OK), -1);
}

TEST(concurrent_writers_lose_no_entry)
{
    enum { WRITER_COUNT = 8 };
    pid_t children[WRITER_COUNT];
    for (int i = 0; i < WRITER_COUNT; i++) {
        children[i] = fork();
        if (children[i] == 0)
            _exit(!append_entry());
    }
    for (int i = 0; i < WRITER_COUNT; i++)
        assert_int_equal(wait_for_status(children[i]), 0);
    assert_int_equal(count_entries(), WRITER_COUNT);
}

TEST(a_damaged_file_is_renamed_and_replaced)
{
    static const char *const damaged_texts[] = {
        "",
        "\xff\xfe",
        "[]",
        "{\"format\":1,\"series\":[{\"te",
        "{\"format\":1,\"series\":7,\"entries\":[]}",
        "{\"format\":1,\"series\":[]}",
    };
    append_entries(1, 1);
    for (size_t i = 0; i < COUNT_OF(damaged_texts); i++) {
        write_file(PATH, damaged_texts[i]);
        assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), 0);
        struct history history;
        assert_false(read_history("state", "n2", &history, &error));
        assert_string_equal(error.message, PATH " is damaged");
        assert_true(append_entry());
        assert_file_content(PATH ".damaged", damaged_texts[i]);
        assert_int_equal(count_entries(), 1);
    }
}

TEST(invalid_items_are_skipped_and_baselines_still_form)
{
    append_entries(1, 1);
    write_file(PATH, "{\"format\":1,\"gpus\":{\"0\":\"GPU-n2-0\",\"1\":\"GPU-n2-1\"},\"series\":"
                     "[7,null,{\"test\":\"rail\",\"baseline\":\"x\"}],\"entries\":[[],3]}");
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), 0);
    append_entries(2, 3);
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), HEALTHY_RAIL_BUSBW);
    CLEANUP(history_free) struct history history = load_history();
    assert_int_equal(history.entry_count, 3);
    assert_contains(history.skipped_item_error, "expected an object");
}

TEST(an_entry_without_descriptive_fields_still_flags_the_node)
{
    append_entries(1, 1);
    write_file(PATH, "{\"format\":1,\"series\":[],\"entries\":[{\"time\":1,\"verdict\":\"fail\","
                     "\"accused\":\"culprit\",\"cause\":\"ecc\",\"sound\":false,\"figures\":[]}]}");
    CLEANUP(history_free) struct history history = load_history();
    assert_int_equal(history.entry_count, 1);
    assert_string_equal(history.entries[0].cause_id, "ecc");
}

TEST(a_rewrite_preserves_what_a_later_release_has_added)
{
#define LATER_SERIES "{\"test\":\"later\",\"bytes\":8,\"baseline\":1.5}"
#define LATER_ENTRY                                                                                \
    "{\"time\":1,\"job\":1,\"verdict\":\"pass\",\"tolerance\":0.1,\"sound\":true,\"nccl\":null,"   \
    "\"driver\":null,\"gpus\":{},\"entry_key\":1,\"figures\":[" LATER_SERIES                       \
    ",{\"test\":\"node\",\"bytes\":8,\"busbw\":2.5}]}"
    append_entries(1, 1);
    write_file(PATH,
               "{\"format\":1,\"file_key\":1,\"gpus\":{\"0\":\"GPU-n2-0\",\"1\":\"GPU-n2-1\"},"
               "\"series\":[" LATER_SERIES ",{\"test\":\"node\",\"bytes\":8,\"settings\":\"\","
               "\"versions\":\"\",\"time\":1,\"series_key\":1}],"
               "\"entries\":[" LATER_ENTRY "]}");
    append_entries(2, 1);
    AUTO_FREE char *text = load_text(PATH);
    assert_contains(text, "\"file_key\":1");
    assert_contains(text, "\"series_key\":1");
    assert_contains(text, LATER_SERIES "],");
    assert_contains(text, "\n\"entries\":[\n" LATER_ENTRY ",\n");
    CLEANUP(history_free) struct history history = load_history();
    assert_int_equal(history.entry_count, 2);
    assert_int_equal(history.entries[0].measurement_count, 1);
}

TEST(a_file_of_a_later_format_is_not_changed)
{
    append_entries(1, 1);
    write_file(PATH, "{\"format\":2}");
    assert_false(append_entry());
    assert_contains(error.message, "is of a later format");
    assert_int_equal(error.code, ENOTSUP);
    assert_file_content(PATH, "{\"format\":2}");
    assert_doubles_equal(get_leader_baseline(TEST_RAIL, DIGEST), 0);
}

TEST(a_node_name_cannot_escape_the_directory)
{
    assert_false(append_history_entry("state", "../n2", &entry, &error));
    assert_int_equal(access("state/n2.json", F_OK), -1);
}

#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(an_entry_has_the_best_results_and_the_peer_medians),
        FILE_TEST(baselines_apply_to_a_check_with_the_same_environment),
        FILE_TEST(an_unreadable_uuid_or_version_keeps_the_baselines),
        FILE_TEST(a_check_that_flags_the_node_updates_no_baseline),
        FILE_TEST(a_file_of_format_1_keeps_its_entries_and_baselines),
        FILE_TEST(a_full_file_keeps_its_oldest_newest_and_flagging_entries),
        FILE_TEST(a_partial_read_has_the_recent_entries_and_each_flag_with_its_resolution),
        FILE_TEST(jobs_of_many_sizes_displace_no_baseline_of_a_per_node_test),
        FILE_TEST(a_killed_writer_leaves_the_file_unchanged),
        FILE_TEST(a_full_disk_leaves_the_file_unchanged),
        FILE_TEST(concurrent_writers_lose_no_entry),
        FILE_TEST(a_damaged_file_is_renamed_and_replaced),
        FILE_TEST(invalid_items_are_skipped_and_baselines_still_form),
        FILE_TEST(an_entry_without_descriptive_fields_still_flags_the_node),
        FILE_TEST(a_rewrite_preserves_what_a_later_release_has_added),
        FILE_TEST(a_file_of_a_later_format_is_not_changed),
        FILE_TEST(a_node_name_cannot_escape_the_directory),
    };
    return RUN_TESTS(tests);
}
