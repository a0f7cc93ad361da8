/* Decides which round a check runs next. The planner is a pure function of the check: it reads no
 * clock, draws no random numbers, and keeps no state between calls. */
#pragma once

#include "policy/model/check.h"

/* Overwrites `round` with the next round of `check`. The caller passes it to check_add_round() or
 * round_free(). Returns false if no round remains and the verdict is due; `round` then owns no
 * memory. */
bool plan_next_round(const struct check *check, struct round *round);
