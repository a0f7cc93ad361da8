/* The timeouts and delays of a check's rounds.
 *
 * A falsely detected hang costs far more than a late verdict. The longest wait without progress on
 * healthy nodes is the setup of a communicator, so a progress timeout is a multiple of the setup
 * times that the check has measured. docs/timeouts.md has the resulting times. */
#include "policy/plan/timeouts.h"

#include <sys/param.h>

#include "common/statistics.h"

/* The first round waits for the workers this long, or for the check's timeout divided by
 * START_TIMEOUT_DIVISOR if that is less. */
static constexpr double MAX_START_TIMEOUT_SECONDS = 4;
enum { START_TIMEOUT_DIVISOR = 3 };

/* The Timeout directive is divided by these to give the extension for the first connections over a
 * link, and the highest progress timeout that the workers' start time justifies. */
enum { CONNECT_TIMEOUT_DIVISOR = 6, UNMEASURED_TIMEOUT_DIVISOR = 10 };

/* The fraction of the check's timeout that retries may use. The rest is reserved for the
 * collectives, which run if the retries pass. */
static constexpr double RETRY_TIME_FRACTION = 0.85;

static constexpr double MIN_PROGRESS_TIMEOUT_SECONDS = 3;

/* A retry without GPUDirect RDMA waits for the NIC's error, which takes up to 3.2 s. */
static constexpr double MIN_GDR_RETRY_TIMEOUT_SECONDS = 4;

/* The ratio of a progress timeout to the setup time that it is derived from. */
static constexpr double SETUP_TIME_FACTOR = 2;
/* The ratio of any other time limit to the measured time that it is derived from. */
static constexpr double TIMEOUT_SAFETY_FACTOR = 1.5;

/* The timeout of a collective is this multiple of a pair's, plus a time for each rank. That has no
 * upper limit, because thousands of healthy ranks may need minutes to set up. */
static constexpr double COLLECTIVE_TIMEOUT_FACTOR = 1.5;
static constexpr double COLLECTIVE_SECONDS_PER_RANK = 0.05;

/* A repeated round detects a hang this long before the check's deadline, if it can. */
static constexpr double DEADLINE_MARGIN_SECONDS = 1;

/* The timeout of a repeated round is a multiple of the median trial time of its stage, within
 * limits that are multiples of the first round's timeout. */
static constexpr double REPEAT_TRIAL_TIME_FACTOR = 3;
static constexpr double MIN_REPEAT_TIMEOUT_FACTOR = 1.25;
static constexpr double MAX_REPEAT_TIMEOUT_FACTOR = 4;
/* The multiple of the first round's timeout if no trial of the stage has completed. */
static constexpr double DEFAULT_REPEAT_TIMEOUT_FACTOR = 2;

/* The delay before a retest is this fraction of the elapsed time, so it grows exponentially. */
static constexpr double RETEST_BACKOFF_FRACTION = 0.5;
/* No retest is planned if the time that remains allows a shorter delay than this. */
static constexpr double MIN_AVAILABLE_DELAY_SECONDS = 1;

double compute_median_trial_seconds(const struct check *check, enum stage stage)
{
    AUTO_FREE double *durations = xcalloc((size_t)check->trial_count, sizeof *durations);
    int count = 0;
    FOR_EACH_STAGE_TRIAL (i, check, stage)
        if (check->trials[i].outcome == OUTCOME_OK)
            durations[count++] = check->trials[i].duration_seconds;
    return compute_median(durations, count);
}

double find_max_setup_seconds(const struct check *check, enum stage stage)
{
    double max_seconds = 0;
    for (int i = 0; i < check->trial_count; i++) {
        const struct trial *trial = &check->trials[i];
        if (trial->outcome == OUTCOME_OK && get_trial_round(check, trial)->stage < stage)
            max_seconds = MAX(max_seconds, trial->setup_seconds);
    }
    return max_seconds;
}

double get_remaining_seconds(const struct check *check)
{
    return get_effective_timeout(check) - check->elapsed_seconds;
}

double get_remaining_retry_seconds(const struct check *check)
{
    return RETRY_TIME_FRACTION * get_effective_timeout(check) - check->elapsed_seconds;
}

double compute_start_timeout(double check_timeout)
{
    return MIN(MAX_START_TIMEOUT_SECONDS, check_timeout / START_TIMEOUT_DIVISOR);
}

static double compute_first_round_timeout(const struct check *check, const struct round *round,
                                          double setup_seconds)
{
    double timeout = SETUP_TIME_FACTOR * setup_seconds;
    /* Before the first communicator, only the start shows how fast the nodes are. */
    if (setup_seconds == 0 && compute_connect_timeout(check, round) == 0)
        timeout = MIN(TIMEOUT_SAFETY_FACTOR * compute_median_trial_seconds(check, STAGE_START),
                      get_unshortened_timeout(check) / UNMEASURED_TIMEOUT_DIVISOR);
    timeout = MAX(timeout, round->disabled_feature == FEATURE_GDR ? MIN_GDR_RETRY_TIMEOUT_SECONDS
                                                                  : MIN_PROGRESS_TIMEOUT_SECONDS);
    if (get_stage(round->stage)->scope != SCOPE_GROUP)
        return timeout;
    int rank_count = get_group_rank_count(check, round->stage, round->groups);
    return COLLECTIVE_TIMEOUT_FACTOR * timeout + COLLECTIVE_SECONDS_PER_RANK * rank_count;
}

static double compute_repeat_timeout(const struct check *check, enum stage stage,
                                     double first_timeout)
{
    double median_seconds = compute_median_trial_seconds(check, stage);
    if (median_seconds <= 0)
        return DEFAULT_REPEAT_TIMEOUT_FACTOR * first_timeout;
    return MAX(
        MIN_REPEAT_TIMEOUT_FACTOR * first_timeout,
        MIN(REPEAT_TRIAL_TIME_FACTOR * median_seconds, MAX_REPEAT_TIMEOUT_FACTOR * first_timeout));
}

double compute_progress_timeout(const struct check *check, const struct round *round)
{
    double setup_seconds = find_max_setup_seconds(check, round->stage);
    double timeout = compute_first_round_timeout(check, round, setup_seconds);
    if (count_stage_rounds(check, round->stage) == 0 || round->disabled_feature != FEATURE_NONE)
        return timeout;
    /* A hang may begin after the setup. */
    double available_seconds = get_remaining_seconds(check) - round->delay_seconds - setup_seconds -
                               compute_connect_timeout(check, round) - DEADLINE_MARGIN_SECONDS;
    return MAX(timeout,
               MIN(compute_repeat_timeout(check, round->stage, timeout), available_seconds));
}

double compute_connect_timeout(const struct check *check, const struct round *round)
{
    /* These are the first rounds that set up NVLink, within a node and between nodes, so no
     * measured time predicts how long NCCL needs for that. */
    bool is_unpredictable =
        round->stage == STAGE_NODE || get_stage(round->stage)->link == LINK_NVLINK;
    return is_unpredictable ? get_unshortened_timeout(check) / CONNECT_TIMEOUT_DIVISOR : 0;
}

bool compute_retest_delay(const struct check *check, double min_delay_seconds,
                          double *delay_seconds)
{
    double round_seconds = check->rounds[check->round_count - 1].duration_seconds;
    double available_seconds =
        get_remaining_retry_seconds(check) - TIMEOUT_SAFETY_FACTOR * round_seconds;
    if (available_seconds < MIN_AVAILABLE_DELAY_SECONDS || check->skip_delayed_retests)
        return false;
    double backoff_seconds = RETEST_BACKOFF_FRACTION * check->elapsed_seconds;
    *delay_seconds = MIN(MAX(min_delay_seconds, backoff_seconds), available_seconds);
    return true;
}
