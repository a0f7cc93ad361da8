/* Builds the analysis of one stage whose groups are single nodes or pairs. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* Analyzes the trials of `stage`. `is_participant` has an item for each node of `check`; the other
 * nodes get NODE_STATUS_EXCLUDED. The result points to `check`, and is valid until that changes.
 * Free it with stage_analysis_free(). */
struct stage_analysis analyze_stage(const struct check *check, enum stage stage,
                                    const bool *is_participant);
