/* Finds the communicators that a round can reuse. NCCL needs up to seconds to create one, and the
 * round of all rails together has the same pairs as the rail round before it. */
#pragma once

#include "policy/model/check.h"

/* Returns an array with one item for each group of the last round of `check`, which has no trials
 * yet: the index of the round that creates the group's communicators. That is an earlier round only
 * if the stage is concurrent, that round had the same pair over the same link, and neither node has
 * since had a hard failure, an inconclusive trial or a restart. The caller frees the array. */
int *choose_communicator_rounds(const struct check *check);
