/* What a runner reads from its node's history. */
#include "runner/baseline_loader.h"
#include "policy/history/entries.h"
#include "policy/history/store.h"
#include "t/unit/lib/fixture.h"
#include "t/unit/lib/support.h"

enum { NODE_COUNT = 4, GPU_COUNT = 2, CHECK_COUNT = 12 };

/* Writes a history of n1 that has baselines. */
static void write_history(void)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, GPU_COUNT);
    fixture_run_check(NODE_COUNT);
    replace_text(&fixture.report.header.environment_digest, "digest");
    CLEANUP(node_entry_list_free)
    struct node_entry_list entries = create_history_entries(&fixture.report);
    struct error error;
    for (int i = 0; i < CHECK_COUNT; i++) {
        entries.items[0].entry->time += 3600;
        assert_true(append_history_entry("state", "n1", entries.items[0].entry, &error));
    }
    fixture_teardown(nullptr);
}

TEST(prior_results_are_loaded_without_the_baselines)
{
    write_history();
    CLEANUP(baseline_summary_free)
    struct baseline_summary stored = read_baseline_summary("state", "n1");
    assert_true(stored.set_count > 0 && stored.prior.best_value_count > 0);

    start_baseline_loader("state", "n1");
    CLEANUP(baseline_summary_free) struct baseline_summary loaded = collect_loaded_baselines(false);
    assert_int_equal(loaded.set_count, 0);
    assert_int_equal(loaded.prior.best_value_count, stored.prior.best_value_count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prior_results_are_loaded_without_the_baselines),
    };
    return RUN_TESTS(tests);
}
