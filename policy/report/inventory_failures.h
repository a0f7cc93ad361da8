/* The failures and warnings that follow from the nodes' inventories, without a failed test. */
#pragma once

#include "policy/report/verdict_builder.h"

/* Flags in `builder` each node that started, and whose inventory has a fault. */
void evaluate_inventories(struct verdict_builder *builder);

/* Adds to `builder` a warning for each cause with CAUSE_WARNS that a node's inventory has. */
void add_inventory_warnings(struct verdict_builder *builder);
