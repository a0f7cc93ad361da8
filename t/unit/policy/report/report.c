/* The report's decoder, its optional fields, and the changes that the gate makes to it. */
#include <errno.h>

#include "policy/report/report_builder.h"
#include "policy/report/report_update.h"
#include "t/unit/lib/fixture.h"
#include "t/unit/lib/support.h"

static char *encode_report(const struct report *report)
{
    return schema_format(&report_schema, report, (struct json_style){});
}

/* Returns the error of decoding the fixture's report after its first `old_text` has been replaced
 * with `new_text`. */
static struct error decode_modified_report(const char *old_text, const char *new_text)
{
    AUTO_FREE char *text = encode_report(&fixture.report);
    const char *match = strstr(text, old_text);
    assert_non_null(match);
    AUTO_FREE char *modified =
        xformat("%.*s%s%s", (int)(match - text), text, new_text, match + strlen(old_text));
    struct report report;
    struct error error;
    assert_false(report_parse_prefix(modified, &report, &error));
    return error;
}

static void check_with_slow_node(void)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    inject_fault((struct fault){NETWORK_STAGES, 2, .busbw = 21});
    fixture_run_check(4);
    assert_int_equal(fixture.report.faulty_node_count, 1);
}

TEST(a_report_survives_encoding_and_trailing_text)
{
    check_with_slow_node();
    record_applied_action(fixture.report.faulty_nodes, APPLIED_ACTION_QUARANTINE, "a reason");
    AUTO_FREE char *text = encode_report(&fixture.report);
    assert_contains(text, "\"action\":\"set aside\",\"why_not\":\"a reason\"");
    assert_contains(text, "\"metric\":\"busbw\",\"unit\":\"GB/s\"");
    AUTO_FREE char *output = xformat("%s\nsrun: further output", text);
    CLEANUP(report_free) struct report decoded = {};
    struct error error;
    assert_true(report_parse_prefix(output, &decoded, &error));
    assert_non_null(decoded.faulty_nodes[0].rule_id);
    AUTO_FREE char *second_text = encode_report(&decoded);
    assert_string_equal(second_text, text);
}

TEST(a_missing_or_invalid_field_is_an_error)
{
    check_with_slow_node();
    assert_string_equal(decode_modified_report("\"verdict\"", "\"other\"").message,
                        "verdict: missing field");
    assert_string_equal(decode_modified_report("\"sound\"", "\"other\"").message,
                        "inventory[0].sound: missing field");
    assert_contains(decode_modified_report("\"fail\"", "\"fine\"").message, "unknown value");
    assert_contains(decode_modified_report("\"rail\":1", "\"rail\":99").message, "out of range");
    assert_contains(decode_modified_report("[\"n1\"]", "[]").message, "at least one node");
    assert_int_equal(decode_modified_report("\"format\":1", "\"format\":2").code, ENOTSUP);
}

TEST(only_the_header_fields_that_the_writer_knows_are_encoded)
{
    CLEANUP(report_free) struct report report = create_empty_report(VERDICT_SKIPPED, "no GPU");
    AUTO_FREE char *without_header = encode_report(&report);
    assert_true(ends_with(without_header, "\"rounds\":0,\"tests\":[],\"inventory\":[]}"));

    struct report_header header = {.job_id = 7, .nodelist = (char[]){"n1"}, .level = LEVEL_QUICK};
    report_set_header(&report, &header, 0);
    AUTO_FREE char *from_command = encode_report(&report);
    assert_contains(from_command, "\"job\":7,\"nodelist\":\"n1\",\"level\":\"quick\",\"time\":");

    header.environment_digest = (char[]){"digest"};
    report_set_header(&report, &header, 0);
    AUTO_FREE char *from_gate = encode_report(&report);
    assert_contains(from_gate, "\"job\":7,\"restarts\":0,\"partition\":null,\"nodelist\":\"n1\","
                               "\"level\":\"quick\",\"follow_up\":false,\"time\":");
}

TEST(a_step_that_failed_has_a_null_value)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    inject_fault((struct fault){NETWORK_STAGES, 2, .outcome = OUTCOME_WRONG_DATA});
    fixture_run_check(4);
    AUTO_FREE char *text = encode_report(&fixture.report);
    assert_contains(text, "\"busbw\":null");
    assert_true(report_has_wrong_data(&fixture.report));
}

TEST(demotion_and_promotion_move_a_node_and_set_the_fault_domain)
{
    check_with_slow_node();
    struct report *report = &fixture.report;
    report_demote_faulty_node(report, 0);
    assert_null(report_find_faulty_node(report, "n2"));
    assert_int_equal(report->fault_domain, FAULT_DOMAIN_UNRESOLVED);
    struct flagged_entry *entry = report_promote_suspect(report, report_find_suspect(report, "n2"));
    assert_ptr_equal(entry, report_find_faulty_node(report, "n2"));
    assert_int_equal(report_count_flagged(report), 1);
    assert_int_equal(report->fault_domain, FAULT_DOMAIN_NODE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_report_survives_encoding_and_trailing_text),
        FIXTURE_TEST(a_missing_or_invalid_field_is_an_error),
        FIXTURE_TEST(only_the_header_fields_that_the_writer_knows_are_encoded),
        FIXTURE_TEST(a_step_that_failed_has_a_null_value),
        FIXTURE_TEST(demotion_and_promotion_move_a_node_and_set_the_fault_domain),
    };
    return RUN_TESTS(tests);
}
