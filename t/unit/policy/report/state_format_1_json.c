/* Every file of a StateDir that an earlier release has written decodes, and encodes to the same
 * JSON again. */
#include <glob.h>
#include <jansson.h>

#include "policy/history/store.h"
#include "policy/report/report.h"
#include "t/unit/lib/support.h"

#define STATE_DIR SAMPLES "/state-format-1"

enum { SAMPLE_REPORT_COUNT = 8, SAMPLE_NODE_COUNT = 4, MAX_REPORT_BYTES = 1 << 20 };

static void assert_equals_file(const json_t *value, const char *path)
{
    json_auto_t *expected = json_load_file(path, 0, nullptr);
    if (!json_equal(value, expected))
        fail_msg("%s differs from its new encoding", path);
}

TEST(each_report_is_decoded_without_loss)
{
    CLEANUP(globfree) glob_t paths = {};
    assert_int_equal(glob(STATE_DIR "/reports/*.json", 0, nullptr, &paths), 0);
    assert_int_equal(paths.gl_pathc, SAMPLE_REPORT_COUNT);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        CLEANUP(report_free) struct report report = {};
        struct error error;
        if (!schema_load_file(&report_schema, paths.gl_pathv[i], MAX_REPORT_BYTES, &report, &error))
            fail_msg("%s", error.message);
        CLEANUP(report_free) struct report copy = report_copy(&report);
        AUTO_FREE char *text = format_report_file(&copy);
        json_auto_t *value = json_loads(text, 0, nullptr);
        size_t index;
        json_t *result;
        /* The samples predate these two fields. */
        json_array_foreach (json_object_get(value, "tests"), index, result) {
            assert_int_equal(json_object_del(result, "metric"), 0);
            assert_int_equal(json_object_del(result, "unit"), 0);
        }
        assert_equals_file(value, paths.gl_pathv[i]);
    }
}

TEST(each_history_is_decoded_without_loss)
{
    for (int number = 1; number <= SAMPLE_NODE_COUNT; number++) {
        AUTO_FREE char *node_name = xformat("n%d", number);
        AUTO_FREE char *path = xformat(STATE_DIR "/history/%s.json", node_name);
        CLEANUP(history_free) struct history history = {};
        struct error error;
        if (!read_history(STATE_DIR, node_name, &history, &error))
            fail_msg("%s", error.message);
        json_auto_t *value = schema_encode(&history_schema, &history);
        /* The samples predate the health record, which is derived from their entries. */
        assert_int_equal(json_object_del(value, "health"), 0);
        assert_equals_file(value, path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_report_is_decoded_without_loss),
        cmocka_unit_test(each_history_is_decoded_without_loss),
    };
    return RUN_TESTS(tests);
}
