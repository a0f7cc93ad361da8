/* The results of a stage that runs collectives in large groups. Each group must pass once, and has
 * failed when two of its trials were hard failures, or two were slow. */
#pragma once

#include "policy/model/check.h"

struct collective_analysis {
    int round_count;
    bool is_complete;             /* the stage has run, and every group has passed or failed */
    int hard_failure_trial_index; /* the latest of a group with two hard failures, or NO_INDEX */
    int slow_trial_index; /* the best of the slowest group with two slow trials, or NO_INDEX */
    struct group *pending_groups; /* those that must run again; the check owns their `nodes` */
    int pending_group_count;
};

/* Analyzes the trials of `stage`. If the check `has_ended`, one failure that could not be repeated
 * sets the trial indexes as two do. The result is valid until `check` changes. Free it with
 * collective_analysis_free(). */
struct collective_analysis analyze_collective_stage(const struct check *check, enum stage stage,
                                                    bool has_ended);

/* Frees what `analysis` owns. It may be zeroed. */
void collective_analysis_free(struct collective_analysis *analysis);

/* Returns the best allreduce busbw of the whole allocation at its largest size, in GB/s, or 0 if
 * none was measured. */
double get_best_allreduce_busbw(const struct check *check);

/* Returns true if that busbw was measured and is below the job's own `user_threshold`. */
bool is_below_user_threshold(const struct check *check);

/* Returns the result of the last step of `test` that `trial` completed, which has the largest size,
 * or null. `trial` owns it. */
const struct step_result *find_largest_size_result(const struct check *check,
                                                   const struct trial *trial, enum test test);
