/* The rules for the number of samples of a step, and for its result. */
#include "policy/plan/sampling.h"

#include <math.h>

#include "common/statistics.h"
#include "policy/model/check.h"

struct sampling_limits {
    double min_seconds;
    /* Of the slowest rank's time, which is the sample's result, to the fastest rank's. A high ratio
     * means that the slowest may have been waiting for a rank that started late. */
    double max_rank_time_ratio;
};

static constexpr struct sampling_limits FIRST_ROUND_LIMITS = {.min_seconds = 0.05,
                                                              .max_rank_time_ratio = 1.25};
/* Stricter, because a retest can confirm a node as faulty. */
static constexpr struct sampling_limits RETEST_LIMITS = {.min_seconds = 0.4,
                                                         .max_rank_time_ratio = 1.05};

/* The largest fraction of the sample that the host may have spent enqueuing the operation. */
static constexpr double MAX_ENQUEUE_FRACTION = 0.02;

/* A sample that exceeds its expected time by more than this ratio is long only because it was
 * disturbed. */
static constexpr double MAX_OVERRUN_RATIO = 1.25;

/* The time that the samples of a step should fill. At 400 Gb/s that is about the 20 operations that
 * nccl-tests times. */
static constexpr double TARGET_STEP_SECONDS = 0.025;

/* The extremes of the ranks' timings. */
struct timing_summary {
    double min_seconds, max_seconds, expected_seconds, enqueue_seconds;
};

static struct timing_summary summarize_timings(const struct sample_timing *timings, int rank_count)
{
    struct timing_summary summary = {.min_seconds = INFINITY};
    for (const struct sample_timing *timing = timings; timing < timings + rank_count; timing++) {
        summary.min_seconds = fmin(summary.min_seconds, timing->seconds);
        summary.max_seconds = fmax(summary.max_seconds, timing->seconds);
        /* The rank that started the previous size last received its data immediately, so its
         * expected time is too low. */
        summary.expected_seconds = fmax(summary.expected_seconds, timing->expected_seconds);
        summary.enqueue_seconds = fmax(summary.enqueue_seconds, timing->enqueue_seconds);
    }
    return summary;
}

static bool is_first_sample_sufficient(const struct timing_summary *summary, bool is_retest)
{
    struct sampling_limits limits = is_retest ? RETEST_LIMITS : FIRST_ROUND_LIMITS;
    return summary->min_seconds >= limits.min_seconds &&
           summary->max_seconds <= limits.max_rank_time_ratio * summary->min_seconds &&
           summary->enqueue_seconds <= MAX_ENQUEUE_FRACTION * summary->min_seconds &&
           summary->max_seconds <= MAX_OVERRUN_RATIO * summary->expected_seconds;
}

int choose_sample_count(const struct sample_timing *timings, int rank_count, int planned_count,
                        struct sampling_options options)
{
    struct timing_summary summary = summarize_timings(timings, rank_count);
    bool must_keep_load = options.is_concurrent && options.is_retest;
    if (!must_keep_load && is_first_sample_sufficient(&summary, options.is_retest))
        return 1;
    /* The first sample may include the time to make connections, which the extrapolation lacks. */
    double sample_seconds = summary.expected_seconds > 0
                                ? fmin(summary.min_seconds, summary.expected_seconds)
                                : summary.min_seconds;
    return (int)fmin(fmax(ceil(TARGET_STEP_SECONDS / sample_seconds), planned_count),
                     MAX_SAMPLE_COUNT);
}

double select_sample_seconds(const double *seconds, int count, bool is_concurrent)
{
    double valid_seconds[MAX_SAMPLE_COUNT];
    int valid_count = 0;
    for (int i = 0; i < count; i++)
        if (seconds[i] > 0)
            valid_seconds[valid_count++] = seconds[i];
    /* Noise can only lengthen a sample, so a short one counts. But of two rails that share a link,
     * the one that ends later has it alone for its last samples. */
    return select_nth_smallest(valid_seconds, valid_count,
                               (valid_count - 1) / (is_concurrent ? 2 : 4));
}
