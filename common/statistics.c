#include "common/statistics.h"

#include <math.h>

/* The standard deviation of a normal distribution, in median absolute deviations. */
static constexpr double SIGMA_PER_MAD = 1.4826;

/* Quickselect, because the planner computes many medians for a large job and sorting is too slow.
 */
double select_nth_smallest(double *values, int count, int index)
{
    int low = 0, high = count - 1;
    while (low < high) {
        double pivot = values[index];
        int left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                double value = values[left];
                values[left++] = values[right];
                values[right--] = value;
            }
        }
        low = right < index ? left : low;
        high = left > index ? right : high;
    }
    return count ? values[index] : 0;
}

double compute_median(double *values, int count)
{
    return select_nth_smallest(values, count, count / 2);
}

double compute_robust_deviation(double *values, int count)
{
    double median = compute_median(values, count);
    for (int i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    return SIGMA_PER_MAD * compute_median(values, count);
}
