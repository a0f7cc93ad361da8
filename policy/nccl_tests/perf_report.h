/* The verdict on a log of nccl-tests, with its causes. docs/judge.md describes the JSON fields. */
#pragma once

#include "policy/nccl_tests/findings.h"
#include "policy/nccl_tests/log_parser.h"
#include "policy/nccl_tests/threshold_check.h"

/* What a log is evaluated against. */
struct perf_parameters {
    struct site_thresholds site;
    char *threshold_source;        /* says where the thresholds come from, or why there are none */
    bool are_thresholds_ambiguous; /* partitions differ in theirs, and none was chosen */
    enum collective default_collective; /* of the runs that do not name theirs */
};

/* The evaluated result of a run's largest size. */
struct largest_result {
    uint64_t bytes;
    double busbw; /* in GB/s */
};

struct perf_run_report {
    int64_t first_line_number;
    enum verdict_kind verdict;
    enum collective named_collective;     /* by the log or by `default_collective` */
    enum collective evaluated_collective; /* the same, or else the one that the rows imply */
    int rank_count, node_count;           /* each is 0 if it is unknown */
    char *gpu_model, *network;            /* each is null if it is unknown */
    enum outcome outcome;
    struct log_excerpt *termination; /* as in struct perf_run, or null */
    struct largest_result *largest;  /* null if there are no rows */
    struct applied_threshold *applied_thresholds;
    int applied_threshold_count;
    int malformed_row_count;
    struct strings notes;
    struct perf_row *rows;
    int row_count;
};

/* It owns all that it points to. */
struct perf_report {
    enum verdict_kind verdict; /* the worst of its runs' */
    char *threshold_source;
    int applied_threshold_count;       /* in all runs */
    struct perf_finding_list findings; /* in the order of their runs */
    struct perf_run_report *runs;
    int run_count;
};

/* Describes struct perf_report. The JSON has only some members of a row. */
extern const struct schema perf_report_schema;

/* Returns the report of `log`, which perf_log_finish() has accepted, under `parameters`. The caller
 * frees it. */
struct perf_report create_perf_report(const struct perf_log *log,
                                      const struct perf_parameters *parameters);

/* Frees all that `report` owns, and zeroes it. */
void perf_report_free(struct perf_report *report);

/* Frees all that `parameters` owns. */
void perf_parameters_free(struct perf_parameters *parameters);
