/* Generates random logs of all_reduce_perf, in the layout of any of its releases, and with the
 * changes that launchers, loggers and pastes make. */
#pragma once

#include "common/alloc.h"
#include "common/string_list.h"
#include "t/simulator/random.h"

enum { MAX_GENERATED_ROW_COUNT = 12 };

struct generated_run {
    int node_count, rank_count;
    int row_count;
    struct generated_row {
        uint64_t bytes;
        double busbw; /* out of place, as printed */
    } rows[MAX_GENERATED_ROW_COUNT];
    struct strings lines;
};

/* Returns a run drawn from `random`, with NCCL's messages between lines and within rows. The caller
 * frees its `lines`. */
struct generated_run generate_run(struct random *random);

/* Returns `lines` as one text, with prefixes, blanks and line terminators in one style drawn from
 * `random`. The caller frees it. */
char *format_log_lines(const struct strings *lines, struct random *random);
