/* Chooses the steps of a round: its tests, and the sizes of each. */
#pragma once

#include "policy/model/check.h"

/* The sample count of a warm-up size, which is not evaluated; an evaluated size has more. There are
 * two because the first sample may include the time to make connections. */
enum { WARMUP_SAMPLE_COUNT = 2 };

/* Appends to `round`, which has its groups, the steps of each test that `check` runs in the round's
 * stage. Tests are in the order of enum test, and the sizes of each ascend. */
void add_stage_steps(const struct check *check, struct round *round);

/* Appends to `round` the steps of `source` that run `*only_test`, or all if that is null. */
void copy_round_steps(struct round *round, const struct round *source, const enum test *only_test);
