/* Order statistics. Each function returns 0 if `count` is 0. */
#pragma once

/* Returns the one of `count` `values` that sorting would put at `index`. Reorders `values`. */
double select_nth_smallest(double *values, int count, int index);

/* Returns the median of `count` `values`; for an even count, the higher of the two middle values.
 * Reorders `values`. */
double compute_median(double *values, int count);

/* Returns an estimate of the standard deviation of `count` `values` that outliers do not affect.
 * Overwrites `values`. */
double compute_robust_deviation(double *values, int count);
