/* Parses the output of nccl-tests into runs, in bounded memory. It tolerates prefixes, other
 * programs' output and missing lines: see docs/judge.md. */
#pragma once

#include "policy/nccl_tests/rank_parser.h"
#include "policy/nccl_tests/run.h"

/* The limits of a log, besides MAX_PERF_RANK_COUNT and MAX_LOG_LINE_BYTES. */
enum { MAX_PERF_LOG_BYTES = 1 << 30, MAX_PERF_RUN_COUNT = 10000, MAX_PERF_ROW_COUNT = 200000 };

/* It starts zeroed. */
struct perf_log {
    struct perf_run *runs;
    int run_count;
    /* NCCL's messages since the last footer. They go to the next run, or finally to the last one,
     * so they remain here only if the log has no run. */
    struct perf_run unassigned_messages;
    struct perf_parser *parser; /* private */
};

/* Fails if a log of `size` bytes exceeds MAX_PERF_LOG_BYTES, so that it need not be read. */
[[nodiscard]] bool validate_perf_log_size(uint64_t size, struct error *error);

/* Parses the next `size` `bytes` into `log`. A chunk may end anywhere. Fails if the log exceeds a
 * limit or has lost its line terminators; all later calls then fail too. */
[[nodiscard]] bool perf_log_feed(struct perf_log *log, const char *bytes, size_t size,
                                 struct error *error);

/* Completes `log` after its last bytes. Fails as perf_log_feed() does, and if the log has no output
 * of nccl-tests or NCCL. */
[[nodiscard]] bool perf_log_finish(struct perf_log *log, struct error *error);

/* Frees all that `log` owns, and zeroes it. */
void perf_log_free(struct perf_log *log);
