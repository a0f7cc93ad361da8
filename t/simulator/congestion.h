/* Bursts of congestion on the uplinks of one leaf switch. They are a function of a random stream
 * and the time, so a check does not change them. Times are in seconds. */
#pragma once

#include "t/simulator/random.h"

/* A burst, and the interval without congestion that precedes it. */
struct burst {
    double previous_end_seconds, start_seconds, end_seconds;
    double ratio;         /* the fraction of the bandwidth that it leaves */
    struct random random; /* generates the next burst */
};

/* A cache of the bursts around the latest time that was asked for. A zeroed one is empty. */
struct congestion {
    struct random stream;
    double sigma;
    struct burst current;
    struct burst checkpoint; /* an earlier one, for when the clock is set back */
};

/* Returns the fraction of the uplinks' bandwidth that is left at `now_seconds`. `stream` determines
 * the bursts, whose lognormal duration has `sigma`. Updates `congestion`. */
double get_congestion_ratio(struct congestion *congestion, struct random stream, double sigma,
                            double now_seconds);
