/* Decides how many samples a step takes, and which is its result. A brief disturbance distorts a
 * short sample, so the shorter the samples are, the more a step takes. A long sample averages such
 * disturbances out. */
#pragma once

/* One rank's measurement of the first sample. Ranks exchange it as an array of floats. */
struct sample_timing {
    float seconds;
    float expected_seconds; /* extrapolated from the previous size; 0 if there is none */
    float enqueue_seconds;  /* that the host needed to enqueue the operation */
};

/* All ranks of a communicator have the same. */
struct sampling_options {
    bool is_retest; /* the limits for ending after one sample are stricter */
    /* Other communicators measure at the same time. In a retest, one sample is then never
     * sufficient, as a rail that ended early would leave a shared link to the others. */
    bool is_concurrent;
};

/* Returns the number of samples, the first included, for a step whose sample_count is
 * `planned_count`. It is 1 if the first is long and consistent enough to be the result, and more
 * than `planned_count`, up to MAX_SAMPLE_COUNT, if samples are short. `timings` has one item for
 * each of `rank_count` ranks. */
int choose_sample_count(const struct sample_timing *timings, int rank_count, int planned_count,
                        struct sampling_options options);

/* Returns the result among the `count` durations in `seconds`, or 0 if none is positive. `count` is
 * at most MAX_SAMPLE_COUNT. The result is the lower quartile, which is the shortest of up to four,
 * or the median if the stage `is_concurrent`. */
double select_sample_seconds(const double *seconds, int count, bool is_concurrent);
