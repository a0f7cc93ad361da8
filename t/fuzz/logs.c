/* Fuzzes the parsers of nccl-tests and NCCL logs, and the report of `nccl-check judge`. */
#include <sys/param.h>

#include "policy/nccl_tests/perf_report.h"
#include "t/fuzz/fuzz.h"

enum { MAX_CHUNK_BYTES = 61 };
/* nccl_log.c appends no further NIC to the name of a fused device that has this length. */
enum { MAX_FUSED_NAME_LENGTH = 255 };

static struct threshold thresholds[] = {
    {.test = TEST_NODE, .min_value = 400},
    {.test = TEST_RAIL, .bytes = 1 << 20, .min_value = 40},
    {.test = TEST_ALLREDUCE, .bytes = 1 << 30, .min_value = 300, .node_count = {2, 8}},
    {.test = TEST_ALLREDUCE, .bytes = 1 << 20, .min_value = 10, .gpu_model = "H100"},
    {.test = TEST_ALLTOALL, .bytes = 1 << 20, .min_value = 45, .gpus_per_node = {1, 4}},
};
static int gpus_per_node_values[] = {2, 8};
static const struct perf_parameters parameters = {.site = {{thresholds, COUNT_OF(thresholds)},
                                                           gpus_per_node_values,
                                                           COUNT_OF(gpus_per_node_values)}};

static void assert_run_is_valid(const struct perf_run_report *run)
{
    assert(run->node_count <= run->rank_count);
    assert(run->outcome == OUTCOME_OK || run->verdict == VERDICT_FAIL);
    assert(run->row_count > 0 || run->verdict != VERDICT_PASS);
    assert_one_line(or_empty(run->gpu_model));
    assert_one_line(or_empty(run->network));
    if (run->termination)
        assert_one_line(run->termination->text);
}

static void assert_report_is_valid(const struct perf_report *report)
{
    assert(report->findings.count > 0 || report->verdict != VERDICT_FAIL);
    for (int i = 0; i < report->findings.count; i++) {
        const struct perf_finding *finding = &report->findings.items[i];
        assert(strcmp(finding->cause.id, "check-failed") != 0);
        if (finding->evidence)
            assert_one_line(finding->evidence->text);
    }
    for (int i = 0; i < report->run_count; i++)
        assert_run_is_valid(&report->runs[i]);
}

/* Returns the report as JSON, or the error for which the log is rejected. */
static char *evaluate_in_chunks(const char *bytes, size_t size, size_t chunk_size)
{
    CLEANUP(perf_log_free) struct perf_log log = {};
    struct error error;
    for (size_t offset = 0; offset < size; offset += chunk_size)
        if (!perf_log_feed(&log, bytes + offset, MIN(size - offset, chunk_size), &error))
            return xstrdup(error.message);
    if (!perf_log_finish(&log, &error))
        return xstrdup(error.message);
    CLEANUP(perf_report_free) struct perf_report report = create_perf_report(&log, &parameters);
    assert_report_is_valid(&report);
    return schema_format(&perf_report_schema, &report, (struct json_style){});
}

static bool is_part_of_a_device(const struct nccl_log *log, const char *nic_name)
{
    for (int i = 0; i < log->devices.count; i++)
        if (strstr(log->devices.items[i], nic_name) ||
            strlen(log->devices.items[i]) >= MAX_FUSED_NAME_LENGTH)
            return true;
    return false;
}

/* The runner parses NCCL's lines unchanged, whereas judge first removes unprintable characters. */
static void parse_as_worker_output(const char *bytes, size_t size)
{
    AUTO_FREE char *text = xstrndup(bytes, size);
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(&log, text);
    for (int i = 0; i < log.physical_nics.count; i++)
        assert(is_part_of_a_device(&log, log.physical_nics.items[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    AUTO_FREE char *unchunked_result = evaluate_in_chunks(bytes, size, size);
    AUTO_FREE char *chunked_result = evaluate_in_chunks(bytes, size, 1 + size % MAX_CHUNK_BYTES);
    assert(strcmp(unchunked_result, chunked_result) == 0);
    parse_as_worker_output(bytes, size);
    return 0;
}
