/* What a verdict says about a check that did not finish. These evaluators run after all others. */
#pragma once

#include "policy/report/verdict_builder.h"

/* Makes the verdict of `builder` at least "unknown" if a test has no result. If the check has timed
 * out, the summary of any verdict but a pass names the stage that used the most time. */
void evaluate_completeness(struct verdict_builder *builder);

/* If the verdict of `builder` is "unknown", lists as suspects the nodes that may be the reason. The
 * verdict stays, so the job starts, but each of them gets a retest job. */
void evaluate_tentative_suspects(struct verdict_builder *builder);
