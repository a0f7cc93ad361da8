/* One run of an nccl-tests program, as parsed from its log. */
#pragma once

#include "policy/analysis/nccl_log.h"
#include "policy/model/check.h"
#include "policy/nccl_tests/row_parser.h"

enum collective {
    COLLECTIVE_UNKNOWN,
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALLTOALL,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_SENDRECV,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER,
    COLLECTIVE_SCATTER,
    COLLECTIVE_HYPERCUBE,
    COLLECTIVE_ALLTOALLV,
};

/* The names of nccl-tests' programs without "_perf", indexed by enum collective. Ends with null. */
extern const char *const collective_names[];

/* A line of the log that a report quotes. */
struct log_excerpt {
    int64_t line_number;  /* from 1 */
    char *text;           /* null if there is no such line */
    symptom_set symptoms; /* those that this line was the first to show */
};

struct perf_node {
    int gpu_count; /* the number of its ranks */
    int max_device_index;
    char gpu_model[GPU_MODEL_BUFFER_SIZE];
};

struct perf_run {
    long first_line_number;
    enum collective collective; /* COLLECTIVE_UNKNOWN unless the log names it */
    int rank_count;             /* the highest listed rank plus 1 */
    int listed_rank_count;      /* the number of Rank lines */
    bool is_split;              /* into several communicators, by NCCL_TESTS_SPLIT */
    bool has_mixed_models;
    struct perf_node *nodes; /* those of the listed ranks: see get_perf_run_node_count() */
    int node_count;

    struct perf_row *rows;
    int row_count;
    int malformed_row_count; /* truncated or corrupted rows, which `rows` omits */

    bool has_footer;
    bool has_wrong_values;
    struct log_excerpt termination; /* the first line that reports a failure or a cancellation */
    bool was_timed_out;             /* that line is a timeout or a cancellation */

    struct nccl_log nccl;
    struct log_excerpt *evidence; /* the lines that added to the symptoms of `nccl` */
    int evidence_count;
};

/* Returns the collective that the `length` bytes of `name` denote in any spelling, such as
 * allreduce, AllReduce or build/all_reduce_perf. Returns COLLECTIVE_UNKNOWN if there is none. */
enum collective find_collective(const char *name, size_t length);

/* Returns how `run` ended. A run without a footer or an error counts as a hang. */
enum outcome get_perf_run_outcome(const struct perf_run *run);

/* Returns the number of nodes of `run`, or 0 unless the log lists every rank. */
int get_perf_run_node_count(const struct perf_run *run);

/* Returns the fastest row of `run` among those of the largest size, or null if it has no rows. */
const struct perf_row *find_largest_row(const struct perf_run *run);

/* Returns the only collective that can have printed the rows of `run`, or COLLECTIVE_UNKNOWN. */
enum collective infer_collective(const struct perf_run *run);

/* Adds the NCCL symptoms and network of `source` to `run`, and moves its evidence there. */
void move_run_messages(struct perf_run *run, struct perf_run *source);

/* Returns an allocated deep copy of `excerpt`, or null if `excerpt` or its text is null. */
struct log_excerpt *copy_log_excerpt(const struct log_excerpt *excerpt);

/* Frees all that `run` owns, and zeroes it. */
void perf_run_free(struct perf_run *run);
