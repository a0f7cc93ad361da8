/* The decoders of the runner's messages, and the merging of results. */
#include "runner/protocol/round_messages.h"
#include "runner/protocol/runner_messages.h"
#include "runner/protocol/worker_messages.h"
#include "t/unit/lib/support.h"

/* `text` is JSON with ' in place of ". */
static void assert_rejected(const struct schema *schema, const char *text, const char *expected)
{
    AUTO_FREE char *json = xstrdup(text);
    for (char *quote; (quote = strchr(json, '\'')) != nullptr;)
        *quote = '"';
    AUTO_FREE void *message = xcalloc(1, schema->size);
    struct error error;
    assert_false(schema_parse(schema, json, strlen(json), message, &error));
    assert_contains(error.message, expected);
}

static void encode_and_decode(const struct schema *schema, const void *message, void *decoded)
{
    AUTO_FREE char *text = schema_format(schema, message, (struct json_style){});
    struct error error;
    assert_true(schema_parse(schema, text, strlen(text), decoded, &error));
}

TEST(a_worker_result_keeps_its_outcome_and_symptoms)
{
    struct worker_message message = {
        .type = WORKER_MESSAGE_RESULT,
        .outcome = OUTCOME_ERROR,
        .symptoms = SYMPTOM_SET(SYMPTOM_GPU_FAULT, SYMPTOM_ECC),
        .detail = "any text",
    };
    CLEANUP(worker_message_free) struct worker_message decoded = {};
    encode_and_decode(&worker_message_schema, &message, &decoded);
    assert_int_equal(decoded.outcome, OUTCOME_ERROR);
    assert_true(symptom_set_equals(decoded.symptoms, message.symptoms));
    assert_string_equal(decoded.detail, "any text");
}

TEST(an_invalid_worker_message_is_rejected)
{
    const struct schema *schema = &worker_message_schema;
    assert_rejected(schema, "{}", "type: missing field");
    assert_rejected(schema, "{'type':'done'}", "type: unknown value");
    assert_rejected(schema, "{'type':'result','symptoms':[]}", "outcome: missing field");
    assert_rejected(schema, "{'type':'result','symptoms':[],'outcome':0}", "outcome: expected");
    assert_rejected(schema, "{'type':'result','symptoms':['no-such']}", "symptoms");
    assert_rejected(schema, "{'type':'step','samples':[]}", "1 to 20 samples");
    assert_rejected(schema, "{'type':'step','samples':[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]}",
                    "1 to 20 samples");
    assert_rejected(schema, "{'type':'step','samples':[null]}", "expected a number");
}

#define TRIAL_REQUEST(id, rank, sample_count)                                                      \
    "{'type':'trial','communicator':{'id':" id ",'rank':" rank                                     \
    ",'rank_count':2,'connect_timeout':0},"                                                        \
    "'steps':[{'test':'rail','bytes':8,'sample_count':" sample_count "}]}"

TEST(an_invalid_worker_request_is_rejected)
{
    const struct schema *schema = &worker_request_schema;
    assert_rejected(schema, TRIAL_REQUEST("'ab'", "2", "1"), "rank 2 is not in");
    assert_rejected(schema, TRIAL_REQUEST("null", "1", "1"), "has no id");
    assert_rejected(schema, TRIAL_REQUEST("'ab'", "1", "0"), "sample_count 0");
    assert_rejected(schema, TRIAL_REQUEST("'ab'", "1", "21"), "sample_count 21");
    assert_rejected(schema, TRIAL_REQUEST("'ab'", "1", "1"), "seed: missing field");
}

TEST(an_invalid_round_message_is_rejected)
{
    assert_rejected(
        &round_request_schema,
        "{'type':'trials','stage':'rail','groups':[{'nodes':[0,1],'ranks':[1],'ids':[]}]}",
        "1 rank counts for 2 nodes");
    assert_rejected(&round_response_schema, "{}", "missing field");
    assert_rejected(&round_response_schema,
                    "{'node':{'model':null,'nccl':null,'driver':null,'product':null,'nics':[]},"
                    "'network':null,'gpus':[],"
                    "'results':[{'outcome':'hang','gpu':0,'seconds':1,'steps':[]}]}",
                    "is from GPU 0 of 0");
}

TEST(a_successful_sweep_step_needs_its_measurement)
{
    assert_rejected(&sweep_result_schema,
                    "{'trial':{'outcome':'complete','gpu':0,'seconds':1,'steps':[]},'node':'n1'}",
                    "no measurement");
}

TEST(only_the_runner_of_a_gate_uses_baselines)
{
    struct settings settings = {
        .uses_baselines = true, .state_dir = "/state", .timeout_seconds = 9};
    CLEANUP(strings_free) struct strings gpu_indexes = strings_split("2,3", ",");
    CLEANUP(runner_config_free)
    struct runner_config step_config = create_runner_config(RUNNER_PARENT_STEP, &settings, "n1",
                                                            &gpu_indexes, &(struct strings){});
    assert_null(step_config.state_dir);
    assert_true(step_config.is_in_step);

    CLEANUP(runner_config_free)
    struct runner_config gate_config = create_runner_config(RUNNER_PARENT_GATE, &settings, "n1",
                                                            &gpu_indexes, &(struct strings){});
    CLEANUP(runner_config_free) struct runner_config decoded = {};
    encode_and_decode(&runner_config_schema, &gate_config, &decoded);
    assert_string_equal(decoded.state_dir, "/state");
    assert_strings(&decoded.gpu_indexes, "2|3");
    assert_doubles_equal(decoded.timeout, 9);
    assert_false(decoded.is_in_step);
    assert_true(decoded.uses_baselines);
}

TEST(a_runner_without_baselines_still_reads_the_history)
{
    CLEANUP(runner_config_free)
    struct runner_config config =
        create_runner_config(RUNNER_PARENT_GATE, &(struct settings){.state_dir = "/state"}, "n1",
                             &(struct strings){}, &(struct strings){});
    assert_string_equal(config.state_dir, "/state");
    assert_false(config.uses_baselines);
}

TEST(a_sample_keeps_its_nanoseconds)
{
    struct worker_message message = {WORKER_MESSAGE_STEP, .samples = {{1.234567e-3, 90}, 2}};
    CLEANUP(worker_message_free) struct worker_message decoded = {};
    encode_and_decode(&worker_message_schema, &message, &decoded);
    assert_doubles_equal(decoded.samples.seconds[0] * 1e9, 1234567);
    assert_doubles_equal(decoded.samples.seconds[1], 90);
}

TEST(a_merge_keeps_the_longest_durations_and_the_highest_outcome)
{
    struct step_samples own_steps[] = {{{1, 4}, 2}, {{5}, 1}}, member_steps[] = {{{3, 2}, 2}};
    struct trial_result own = {OUTCOME_HANG,       .detail = "own", .duration_seconds = 7,
                               .setup_seconds = 1, own_steps,       2};
    CLEANUP(trial_result_free) struct trial_result merged = {};
    schema_copy(&trial_result_schema, &own, &merged);

    assert_true(trial_result_merge(
        &merged, &(struct trial_result){OUTCOME_ERROR, 3, "member", .duration_seconds = 6,
                                        .setup_seconds = 2, member_steps, 1}));
    assert_false(trial_result_merge(&merged, &own));
    assert_int_equal(merged.outcome, OUTCOME_ERROR);
    assert_string_equal(merged.detail, "member");
    assert_int_equal(merged.local_gpu_index, 3);
    assert_doubles_equal(merged.duration_seconds, 7);
    assert_doubles_equal(merged.setup_seconds, 2);
    assert_int_equal(merged.step_count, 1);
    assert_doubles_equal(merged.steps[0].seconds[0], 3);
    assert_doubles_equal(merged.steps[0].seconds[1], 4);
}

TEST(a_timeout_hides_no_other_failure_in_a_merge)
{
    const struct trial_result ascending[] = {
        {OUTCOME_OK},
        {OUTCOME_INCONCLUSIVE, .is_timed_out = true},
        {OUTCOME_HANG, .is_timed_out = true},
        {OUTCOME_HANG},
        {OUTCOME_ERROR},
        {OUTCOME_WRONG_DATA, .is_timed_out = true},
        {OUTCOME_INCONCLUSIVE},
    };
    for (size_t i = 1; i < COUNT_OF(ascending); i++) {
        struct trial_result merged = ascending[i - 1];
        assert_true(trial_result_merge(&merged, &ascending[i]));
        assert_false(trial_result_merge(&merged, &ascending[i - 1]));
        assert_int_equal(merged.outcome, ascending[i].outcome);
        assert_int_equal(merged.is_timed_out, ascending[i].is_timed_out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_result_keeps_its_outcome_and_symptoms),
        cmocka_unit_test(an_invalid_worker_message_is_rejected),
        cmocka_unit_test(an_invalid_worker_request_is_rejected),
        cmocka_unit_test(an_invalid_round_message_is_rejected),
        cmocka_unit_test(a_successful_sweep_step_needs_its_measurement),
        cmocka_unit_test(only_the_runner_of_a_gate_uses_baselines),
        cmocka_unit_test(a_runner_without_baselines_still_reads_the_history),
        cmocka_unit_test(a_sample_keeps_its_nanoseconds),
        cmocka_unit_test(a_timeout_hides_no_other_failure_in_a_merge),
        cmocka_unit_test(a_merge_keeps_the_longest_durations_and_the_highest_outcome),
    };
    return RUN_TESTS(tests);
}
