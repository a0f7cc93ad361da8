/* Fuzzes the decoders of the runner's messages, and the merging of decoded results. */
#include "runner/protocol/round_messages.h"
#include "runner/protocol/runner_messages.h"
#include "runner/protocol/worker_messages.h"
#include "t/fuzz/fuzz.h"

/* A message that has been decoded must be valid when it is encoded again. */
static void check_round_trip(const struct schema *schema, const char *text, size_t size)
{
    AUTO_FREE void *message = xcalloc(1, schema->size);
    struct error error;
    if (!schema_parse(schema, text, size, message, &error))
        return;
    AUTO_FREE char *encoded = schema_format(schema, message, (struct json_style){});
    schema_free(schema, message);
    assert(schema_parse(schema, encoded, strlen(encoded), message, &error));
    schema_free(schema, message);
}

static void check_sample_counts(const char *text, size_t size)
{
    CLEANUP(worker_request_free) struct worker_request request = {};
    struct error error;
    if (!schema_parse(&worker_request_schema, text, size, &request, &error))
        return;
    for (int i = 0; i < request.step_count; i++)
        assert(request.steps[i].sample_count >= 1 &&
               request.steps[i].sample_count <= MAX_SAMPLE_COUNT);
}

/* A merge must lose no member's failure, and keep no step that a member has not completed. */
static void check_merge(const char *text, size_t size)
{
    CLEANUP(round_response_free) struct round_response response = {};
    struct error error;
    if (!schema_parse(&round_response_schema, text, size, &response, &error))
        return;
    for (int i = 1; i < response.result_count; i++) {
        struct trial_result *merged = &response.results[0];
        trial_result_merge(merged, &response.results[i]);
        assert(merged->outcome >= response.results[i].outcome);
        assert(merged->step_count <= response.results[i].step_count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct schema *const schemas[] = {
        &runner_config_schema, &start_message_schema,  &sweep_header_schema,
        &sweep_result_schema,  &worker_request_schema, &worker_message_schema,
        &round_request_schema, &round_response_schema,
    };
    const char *text = (const char *)data;
    for (size_t i = 0; i < COUNT_OF(schemas); i++)
        check_round_trip(schemas[i], text, size);
    check_sample_counts(text, size);
    check_merge(text, size);
    return 0;
}
