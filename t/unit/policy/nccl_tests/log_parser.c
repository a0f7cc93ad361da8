/* The parser of nccl-tests logs, in the cases that the generated logs of properties.c lack. */
#include "policy/nccl_tests/log_parser.h"
#include "policy/nccl_tests/line_reader.h"
#include "t/unit/lib/support.h"

#define RANK(number, host)                                                                         \
    "#  Rank " #number " Group 0 Pid 9 on " #host " device 0 [0000:1b:00] NVIDIA H100\n"
#define TITLE "#   out-of-place   in-place\n"
#define HEADER                                                                                     \
    TITLE "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
#define START "# nThread 1 nGpus 1\n# Using devices\n" RANK(0, a) RANK(1, b) HEADER
#define PREAMBLE "1048576 262144 float sum -1"
#define RESULT "  100.0 10.49 10.49 0"
#define ROW PREAMBLE RESULT RESULT "\n"
#define FOOTER "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 10.49\n"
#define MESSAGE "a:9:9 [0] NCCL INFO Connected all trees\n"

static struct perf_log parsed_log;
static struct error parse_error;

static int free_parsed_log(void **)
{
    perf_log_free(&parsed_log);
    return 0;
}

static bool parse_text(const char *text)
{
    perf_log_free(&parsed_log);
    return perf_log_feed(&parsed_log, text, strlen(text), &parse_error) &&
           perf_log_finish(&parsed_log, &parse_error);
}

static const struct perf_run *parse_single_run(const char *text)
{
    assert_true(parse_text(text));
    assert_int_equal(parsed_log.run_count, 1);
    return parsed_log.runs;
}

/* `expected` has "outcome bytes=busbw ..." for each run, with | between them. */
static void assert_runs(const char *text, const char *expected)
{
    assert_true(parse_text(text));
    CLEANUP(strings_free) struct strings runs = {};
    for (const struct perf_run *run = parsed_log.runs; run < parsed_log.runs + parsed_log.run_count;
         run++) {
        char *summary = xstrdup(outcome_names[get_perf_run_outcome(run)]);
        for (int i = 0; i < run->row_count; i++)
            xappend(&summary, " %s=%g", format_size(run->rows[i].bytes).text,
                    get_evaluated_result(&run->rows[i])->busbw);
        strings_add(&runs, summary);
    }
    assert_strings(&runs, expected);
}

TEST(columns_may_be_absent_or_blank)
{
    assert_runs(TITLE "# size count type time algbw busbw error time algbw busbw error\n"
                      "1048576 32768 float 50.0 20.97 18.35 N/A 49.0 21.40 18.72 N/A\n" FOOTER,
                "complete 1M=18.35");
    assert_runs(TITLE "# size count type redop time algbw busbw error time algbw busbw error\n"
                      "0 0 float 9.0 0.00 0.00 0e+00 9.0 0.00 0.00 N/A\n"
                      "1048576 32768 float 50.0 20.97 18.35 0e+00 49.0 21.40 18.72 N/A\n" FOOTER,
                "complete 0=0 1M=18.35");
    assert_runs(TITLE "# size count type root time algbw busbw error time algbw busbw error\n"
                      "1048576 262144 float 3 50.0 20.97 20.97 0e+00 49.0 21.4 21.4 0e+00\n" FOOTER,
                "complete 1M=20.97");
}

TEST(a_row_may_have_only_its_in_place_result)
{
    assert_runs(START PREAMBLE "                                " RESULT "\n" FOOTER,
                "complete 1M=10.49");
    assert_false(parsed_log.runs->rows->results[OUT_OF_PLACE].is_measured);
}

TEST(numbers_may_have_exponents_or_no_decimals)
{
    assert_runs(START "17179869184 4294967296 float sum -1 2.1e+07 0.81 0.81 0 2.1e+07 0.8 0.8 0\n"
                      "34359738368 8589934592 float sum -1 34000 1011 1011 0 34000 1011 1011 0\n",
                "hang 16G=0.81 32G=1011");
}

TEST(a_count_of_wrong_values_fails_a_run_and_a_rounding_error_does_not)
{
    assert_runs(START PREAMBLE RESULT " 100.0 10.49 10.49 1.2e+06\n" ROW,
                "wrong-values 1M=10.49 1M=10.49");
    assert_runs(START ROW "# Out of bounds values : 3 FAILED\n", "wrong-values 1M=10.49");
    assert_runs(TITLE
                "# size count type redop time algbw busbw error time algbw busbw error\n"
                "1048576 524288 half sum 100.0 10.49 10.49 2e+00 100.0 10.4 10.4 2e+00\n" FOOTER,
                "complete 1M=10.49");
}

TEST(a_host_name_with_leading_digits_may_follow_a_field_without_a_blank)
{
    assert_runs(START PREAMBLE RESULT "7f" MESSAGE RESULT "\n" FOOTER, "complete 1M=10.49");
    assert_runs(START PREAMBLE " 100.0 10.49 10.49 N/A7f" MESSAGE " 100.0 10.49 10.49 N/A\n" FOOTER,
                "complete 1M=10.49");
}

TEST(fragments_of_two_rows_make_no_row)
{
    assert_runs(START PREAMBLE MESSAGE " 100.0 20.97 20.97 0 100.0 20.97 20.97 0\n" FOOTER,
                "complete");
    assert_int_equal(parsed_log.runs->malformed_row_count, 1);
}

TEST(the_end_of_a_wrapped_message_is_no_count_of_wrong_values)
{
    assert_runs(START PREAMBLE " 100.0 10.49 10.49 N\n/A" MESSAGE "11\n" RESULT "\n" FOOTER,
                "complete");
}

TEST(a_size_that_lost_its_first_digits_makes_no_row)
{
    assert_runs("4304 1048576 float sum 0.042 100.22 150.33 1e-06 0.042 100.5 150.8 1e-06\n" FOOTER,
                "complete");
}

TEST(other_tables_of_numbers_make_no_row)
{
    assert_runs(START "a:9:9 [0] NCCL INFO Channel 00/02 :    0   1   2   3   4   5   6   7   8\n"
                      "  AllReduce |  7.2/ 31.0 |  14.0/ 92.0 |  0.0/  0.0 |\n" ROW FOOTER
                      "1024 256 12 13 14 15.0 16.0 17.0 0 18.0 19.0 20.0 0\n",
                "complete 1M=10.49");
}

TEST(a_truncated_run_does_not_include_the_next)
{
    assert_runs(START ROW PREAMBLE START ROW FOOTER, "hang 1M=10.49|complete 1M=10.49");
    assert_runs(RANK(0, a) RANK(1, b) RANK(0, a) RANK(1, b) HEADER ROW FOOTER,
                "hang|complete 1M=10.49");
    assert_runs(ROW FOOTER ROW FOOTER FOOTER, "complete 1M=10.49|complete 1M=10.49");
}

TEST(labels_separate_concurrent_runs)
{
    assert_runs("a: # Using devices\nb: # Using devices\n"
                "a: " ROW "b: 8 2 float sum -1 9.0 0.00 0.00 0 9.0 0.00 0.00 0\n"
                "a: # Out of bounds values : 0 OK\n",
                "complete 1M=10.49|hang 8=0");
}

TEST(an_error_is_distinguished_from_a_timeout)
{
    assert_runs(START "b: Test NCCL failure common.cu:1 'internal error'\n", "error");
    assert_int_equal(parsed_log.runs->termination.line_number, 7);
    assert_runs(START "mpirun noticed that process rank 1 exited on signal 9 (Killed).\n", "error");
    assert_runs("a: Test CUDA failure common.cu:9 'system not yet initialized'\n", "error");
    assert_runs(START ROW "slurmstepd: error: *** STEP 1.0 ON a CANCELLED AT 2026-01-01 ***\n"
                          "srun: error: b: task 1: Exited with exit code 1\n",
                "hang 1M=10.49");
    assert_runs(START ROW FOOTER "srun: error: b: task 1: Exited with exit code 1\n",
                "complete 1M=10.49");
}

TEST(nodes_are_counted_only_if_every_rank_is_listed)
{
    assert_int_equal(get_perf_run_node_count(parse_single_run(START ROW)), 2);
    assert_int_equal(get_perf_run_node_count(parse_single_run(RANK(0, a) RANK(15, b) HEADER ROW)),
                     0);
    assert_int_equal(parsed_log.runs->rank_count, 16);
    /* Only 16 ranks give this busbw for this algbw. */
    const char *truncated_log = START PREAMBLE " 100.0 10.49 19.66 0 100.0 10.49 19.66 0\n";
    assert_int_equal(get_perf_run_node_count(parse_single_run(truncated_log)), 0);
}

TEST(a_collective_is_inferred_only_if_no_other_prints_such_rows)
{
    static const struct {
        const char *row;
        enum collective collective;
    } cases[] = {
        {"1024 256 float sum -1 1 1.02 1.79 N/A 1 1.02 1.79 N/A", COLLECTIVE_ALL_REDUCE},
        {"1024 256 float sum -1 1 1.02 1.02 0 1 1.02 1.02 N/A", COLLECTIVE_SENDRECV},
        {"1024 256 float sum -1 1 1.02 1.02 N/A 1 1.02 1.02 N/A", COLLECTIVE_UNKNOWN},
        {"1024 32 float sum -1 1 1.02 0.90 0 1 1.02 0.90 0", COLLECTIVE_REDUCE_SCATTER},
        {"1024 32 float none -1 1 1.02 0.90 0 1 1.02 0.90 0", COLLECTIVE_ALL_GATHER},
        {"1024 32 float none -1 1 1.02 0.90 0 1 1.02 0.90 N/A", COLLECTIVE_ALLTOALL},
        {"1024 32 float none -1 1 1.02 0.90 N/A 1 1.02 0.90 N/A", COLLECTIVE_UNKNOWN},
        {"1024 256 float none 0 1 1.02 1.02 0 1 1.02 1.02 0", COLLECTIVE_BROADCAST},
        {"1024 256 float sum 0 1 1.02 1.02 0 1 1.02 1.02 0", COLLECTIVE_REDUCE},
        {"1024 32 float none 0 1 1.02 0.90 0 1 1.02 0.90 0", COLLECTIVE_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text = xformat(HEADER "%s\n", cases[i].row);
        assert_int_equal(parse_single_run(text)->row_count, 1);
        assert_int_equal(infer_collective(parsed_log.runs), cases[i].collective);
    }
}

TEST(a_message_belongs_to_the_run_that_it_is_in_or_before)
{
    assert_true(parse_text(START FOOTER "b:9:9 [0] NCCL INFO Using network Socket  \n" START FOOTER
                                        "b:9:9 [0] NCCL INFO Connected all rings, PXN 0 GDR 0\n"));
    assert_true(symptom_set_is_empty(parsed_log.runs[0].nccl.symptoms));
    assert_true(symptom_set_equals(parsed_log.runs[1].nccl.symptoms,
                                   SYMPTOM_SET(SYMPTOM_SOCKETS, SYMPTOM_GDR_DISABLED)));
    assert_int_equal(parsed_log.runs[1].evidence_count, 2);
}

TEST(a_list_of_devices_is_bounded)
{
    AUTO_FREE char *devices = repeat_text("[1]mlx5_1:1/IB ", 5000);
    AUTO_FREE char *text = xformat(START "a:9:9 [0] NCCL INFO NET/IB : Using %s\n", devices);
    assert_int_equal(parse_single_run(text)->nccl.devices.count, 512);
}

static void assert_limit(const char *text, size_t max_count, const char *expected_error)
{
    AUTO_FREE char *copies = repeat_text(text, max_count + 1);
    assert_true(parse_text(copies + strlen(text)));
    assert_false(parse_text(copies));
    assert_contains(parse_error.message, expected_error);
}

TEST(a_log_is_parsed_up_to_each_limit_and_rejected_beyond_it)
{
    assert_limit("# Using devices\n", MAX_PERF_RUN_COUNT, "at most 10000 runs");
    assert_limit(ROW, MAX_PERF_ROW_COUNT, "at most 200000 rows");
    assert_limit("Rank 1 on a device 0\n", MAX_PERF_RANK_COUNT, "at most 1000000 ranks");
    assert_limit("NCCL INFO 16 B, ", MAX_LOG_LINE_BYTES / 16, "line 1 is too long");
}

int main(void)
{
#define LOG_TEST(name) cmocka_unit_test_teardown(name, free_parsed_log)
    const struct CMUnitTest tests[] = {
        LOG_TEST(columns_may_be_absent_or_blank),
        LOG_TEST(a_row_may_have_only_its_in_place_result),
        LOG_TEST(numbers_may_have_exponents_or_no_decimals),
        LOG_TEST(a_count_of_wrong_values_fails_a_run_and_a_rounding_error_does_not),
        LOG_TEST(a_host_name_with_leading_digits_may_follow_a_field_without_a_blank),
        LOG_TEST(fragments_of_two_rows_make_no_row),
        LOG_TEST(the_end_of_a_wrapped_message_is_no_count_of_wrong_values),
        LOG_TEST(a_size_that_lost_its_first_digits_makes_no_row),
        LOG_TEST(other_tables_of_numbers_make_no_row),
        LOG_TEST(a_truncated_run_does_not_include_the_next),
        LOG_TEST(labels_separate_concurrent_runs),
        LOG_TEST(an_error_is_distinguished_from_a_timeout),
        LOG_TEST(nodes_are_counted_only_if_every_rank_is_listed),
        LOG_TEST(a_collective_is_inferred_only_if_no_other_prints_such_rows),
        LOG_TEST(a_message_belongs_to_the_run_that_it_is_in_or_before),
        LOG_TEST(a_list_of_devices_is_bounded),
        LOG_TEST(a_log_is_parsed_up_to_each_limit_and_rejected_beyond_it),
    };
    return RUN_TESTS(tests);
}
