/* The rules by which a node's health record follows its checks. docs/history.md explains them. */
#pragma once

#include "policy/history/history.h"

/* Applies `entry`, the node's next check, to `record`. */
void update_health_record(struct health_record *record, const struct history_entry *entry);

/* Returns the flag of `record` that decides the node's status: the latest one that finds the node
 * faulty, or else the latest one. Returns null if no flag is unresolved. */
const struct unresolved_flag *find_unresolved_flag(const struct health_record *record);

/* Returns the part of `record` that a check uses. The caller frees it. */
struct prior_results extract_prior_results(const struct health_record *record);
