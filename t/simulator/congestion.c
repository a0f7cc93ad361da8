/* Generates the bursts of congestion of one leaf switch. */
#include "t/simulator/congestion.h"

#include <math.h>

/* These are assumptions. */
static constexpr double CONGESTED_TIME_FRACTION = 0.01;
static constexpr double MIN_BURST_RATIO = 0.2;
static constexpr double MAX_BURST_RATIO = 0.7;
static constexpr double BURST_MEDIAN_SECONDS = 3;

/* If the clock is set back by more, the bursts are generated again from time 0. */
static constexpr double CHECKPOINT_AGE_SECONDS = 300;

/* Returns the burst that is in progress at time 0. It is empty if none is. */
static struct burst create_first_burst(struct random stream, double sigma)
{
    struct burst burst = {.random = stream};
    /* Its duration is length-biased. */
    if (draw_fraction(&burst.random) < CONGESTED_TIME_FRACTION) {
        burst.end_seconds =
            BURST_MEDIAN_SECONDS * exp(sigma * (sigma + draw_normal(&burst.random)));
        burst.end_seconds *= draw_fraction(&burst.random);
    }
    burst.ratio = draw_uniform(&burst.random, MIN_BURST_RATIO, MAX_BURST_RATIO);
    return burst;
}

static void advance_burst(struct burst *burst, double sigma)
{
    double mean_gap_seconds =
        BURST_MEDIAN_SECONDS * exp(sigma * sigma / 2) * (1 / CONGESTED_TIME_FRACTION - 1);
    burst->previous_end_seconds = burst->end_seconds;
    burst->start_seconds =
        burst->end_seconds - mean_gap_seconds * log(draw_fraction(&burst->random));
    burst->end_seconds =
        burst->start_seconds + BURST_MEDIAN_SECONDS * exp(sigma * draw_normal(&burst->random));
    burst->ratio = draw_uniform(&burst->random, MIN_BURST_RATIO, MAX_BURST_RATIO);
}

double get_congestion_ratio(struct congestion *congestion, struct random stream, double sigma,
                            double now_seconds)
{
    struct burst *burst = &congestion->current;
    if (congestion->stream.state != stream.state || congestion->sigma != sigma ||
        now_seconds < congestion->checkpoint.previous_end_seconds) {
        struct burst first = create_first_burst(stream, sigma);
        *congestion = (struct congestion){stream, sigma, first, first};
    }
    if (now_seconds < burst->previous_end_seconds)
        *burst = congestion->checkpoint;
    while (now_seconds >= burst->end_seconds) {
        advance_burst(burst, sigma);
        if (burst->previous_end_seconds <= now_seconds - CHECKPOINT_AGE_SECONDS)
            congestion->checkpoint = *burst;
    }
    return now_seconds < burst->start_seconds ? 1 : burst->ratio;
}
