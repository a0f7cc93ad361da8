/* The changes that are made to a report after its check. */
#pragma once

#include "policy/report/report.h"

/* Replaces the header of `report` with a deep copy of `header`. Then sets its end time to now, and
 * its duration to the time since `start_time`, a clock_now() value. */
void report_set_header(struct report *report, const struct report_header *header,
                       double start_time);

/* Appends a line for the job's owner to `report`, formatted as printf() does. */
void report_add_note(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* Records `action` and a copy of `skip_reason` in `entry`. APPLIED_ACTION_NONE and a null
 * `skip_reason` each keep the earlier value. Does nothing if `entry` is null. */
void record_applied_action(struct flagged_entry *entry, enum applied_action action,
                           const char *skip_reason);

/* Moves `suspect`, one of the suspects of `report`, to the end of its faulty nodes, and sets the
 * fault domain to FAULT_DOMAIN_NODE. Returns the moved entry. Earlier pointers to flagged entries
 * become invalid. */
struct flagged_entry *report_promote_suspect(struct report *report, struct flagged_entry *suspect);

/* Moves the faulty node of `report` at `index` to the end of its suspects. If no faulty node
 * remains, sets the fault domain to FAULT_DOMAIN_UNRESOLVED. Earlier pointers to flagged entries
 * become invalid. */
void report_demote_faulty_node(struct report *report, int index);
