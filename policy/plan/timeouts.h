/* The timeouts and delays of a check's rounds. All results are in seconds. */
#pragma once

#include "policy/model/check.h"

/* Returns the time without progress after which a worker in `round` counts as hung. `round` is the
 * next round of `check`, has its groups, and is not of STAGE_START. */
double compute_progress_timeout(const struct check *check, const struct round *round);

/* Returns the extension of that timeout for an NCCL call in `round` that may make connections. */
double compute_connect_timeout(const struct check *check, const struct round *round);

/* Returns how long the first round waits for the workers to start, in a check whose timeout is
 * `check_timeout`. Later rounds continue to wait for those that need longer. */
double compute_start_timeout(double check_timeout);

/* Returns the time until the effective timeout of `check`. It may be negative. */
double get_remaining_seconds(const struct check *check);

/* Returns the part of that time which retries and late starts may use. It may be negative. */
double get_remaining_retry_seconds(const struct check *check);

/* Returns the median duration of the completed trials of `stage` in `check`, or 0 if there are
 * none.
 */
double compute_median_trial_seconds(const struct check *check, enum stage stage);

/* Returns the longest setup of a communicator in the completed trials of the stages of `check`
 * before `stage`, or 0 if none has been measured. */
double find_max_setup_seconds(const struct check *check, enum stage stage);

/* Sets `*delay_seconds` to the delay before the next retest of a suspect: `min_delay_seconds` or
 * more, limited by the time that remains. `check` must have a round. Returns false, and sets
 * nothing, if too little time remains or the check skips delayed retests. */
bool compute_retest_delay(const struct check *check, double min_delay_seconds,
                          double *delay_seconds);
