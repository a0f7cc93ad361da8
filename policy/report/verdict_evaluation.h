/* Computes the verdict on a finished check. */
#pragma once

#include "policy/analysis/check_analysis.h"
#include "policy/report/verdict.h"

/* Applies the rules of fault isolation to `analysis`. The result points into `analysis` and its
 * check. Free it with verdict_free(). */
struct verdict compute_verdict(const struct check_analysis *analysis);
