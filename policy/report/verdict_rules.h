/* The rules of fault isolation that turn the analysis of a check into failures of its verdict. */
#pragma once

#include "policy/report/verdict_builder.h"

/* Adds to `builder` every failure in its analysis. The verdict stays VERDICT_PASS, without a
 * summary, if there is none and the check is complete. */
void apply_verdict_rules(struct verdict_builder *builder);
