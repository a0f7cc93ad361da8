/* Converts the nodes of a check to the inventory of its report. */
#pragma once

#include "policy/analysis/check_analysis.h"
#include "policy/report/report.h"

/* Appends to `report` an entry for each node of the check of `analysis`, in their order. */
void add_node_entries(struct report *report, const struct check_analysis *analysis);
