/* The data that the tests move. Its type is float32, so that NCCL runs the kernels that nccl-tests
 * times. Its values are small integers, so that a sum is exact in any order of addition. */
#pragma once

#include <stdint.h>

/* Defines the values of a buffer that holds the sum of the data of one or more ranks. */
struct data_pattern {
    uint32_t first_index; /* of the buffer's first element in the sequence; varies by step */
    uint32_t rank_count;  /* the number of ranks in the sum */
    uint32_t weight;      /* the sum of their get_rank_weight() */
};

/* With weights up to this, sums of up to 53,000 ranks stay below 2^24, and so exact in float32. */
enum { MAX_RANK_WEIGHT = 31 };

/* Returns the factor that distinguishes the data of `rank` from that of its neighbours. */
static inline uint32_t get_rank_weight(int rank)
{
    return (uint32_t)rank % MAX_RANK_WEIGHT + 1;
}

/* Returns the element at `index` of a buffer with `pattern`. A back end's kernel computes the same.
 * Six bits of a multiplicative hash give the part that all ranks share, and three more the part
 * that is weighted. */
static inline float compute_pattern_value(struct data_pattern pattern, uint32_t index)
{
    uint32_t hash = (pattern.first_index + index) * 0x9E3779B1U;
    hash = (hash ^ (hash >> 15)) * 0x85EBCA77U;
    return (float)((hash >> 26) * pattern.rank_count + (((hash >> 23) & 7) + 1) * pattern.weight);
}
