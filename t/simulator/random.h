/* Seeded pseudo-random numbers that do not depend on the C library. Each draw_...() function
 * advances the generator `random`. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state;
};

/* Returns a generator that is independent for each `seed` and `key`. A permanent property of the
 * model can thus be recomputed from its key, and needs no storage. */
struct random create_random_stream(uint64_t seed, uint64_t key);

/* Returns a uniform number above 0 and below 1. */
double draw_fraction(struct random *random);

/* Returns a uniform number above `low` and below `high`. */
double draw_uniform(struct random *random, double low, double high);

/* Returns a uniform integer from 0 to `count` - 1. `count` must be positive. */
int draw_index(struct random *random, int count);

/* Returns a number from the standard normal distribution. */
double draw_normal(struct random *random);

/* Puts the `count` integers in `items` in a random order. */
void shuffle_items(struct random *random, int *items, int count);
