/* Checks a run of nccl-tests against the thresholds that the gate would apply to such a job. */
#pragma once

#include "policy/nccl_tests/run.h"

/* The parts of slurm.conf that apply to a log. */
struct site_thresholds {
    struct threshold_list thresholds;
    int *gpus_per_node_values; /* the distinct numbers of GPUs that its nodes have; may be empty */
    int gpus_per_node_value_count;
};

/* One threshold, with the row that it was compared with. */
struct applied_threshold {
    enum test test;
    uint64_t bytes;
    double busbw, min_busbw; /* in GB/s */
    bool is_met;
};

struct threshold_check_result {
    struct applied_threshold *applied;
    int applied_count;
    bool is_slow;         /* a threshold is not met */
    bool is_incomplete;   /* a threshold that may apply could not be checked */
    struct strings notes; /* the reasons for that, and the assumptions that were made */
};

/* Checks `run`, as a run of `collective`, against the thresholds of `site`. The caller frees the
 * result. */
struct threshold_check_result check_run_thresholds(const struct perf_run *run,
                                                   enum collective collective,
                                                   const struct site_thresholds *site);

/* Frees all that `result` owns, and zeroes it. */
void threshold_check_result_free(struct threshold_check_result *result);

/* Frees all that `site` owns, and zeroes it. */
void site_thresholds_free(struct site_thresholds *site);
