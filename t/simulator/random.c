/* Seeded pseudo-random numbers, from the SplitMix64 generator. */
#include "t/simulator/random.h"

#include <math.h>

static uint64_t draw_bits(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

struct random create_random_stream(uint64_t seed, uint64_t key)
{
    struct random mixer = {seed};
    mixer.state = draw_bits(&mixer) ^ key;
    return (struct random){draw_bits(&mixer)};
}

double draw_fraction(struct random *random)
{
    /* The midpoint of one of 2^52 equal intervals. */
    return ((double)(draw_bits(random) >> 12) + 0.5) * 0x1p-52;
}

double draw_uniform(struct random *random, double low, double high)
{
    return low + (high - low) * draw_fraction(random);
}

int draw_index(struct random *random, int count)
{
    return (int)(draw_bits(random) % (uint64_t)count);
}

double draw_normal(struct random *random)
{
    /* The Box-Muller transform. */
    double radius = sqrt(-2 * log(draw_fraction(random)));
    return radius * cos(2 * M_PI * draw_fraction(random));
}

void shuffle_items(struct random *random, int *items, int count)
{
    for (int i = count - 1; i > 0; i--) {
        int j = draw_index(random, i + 1), item = items[i];
        items[i] = items[j];
        items[j] = item;
    }
}
