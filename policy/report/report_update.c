/* The changes that are made to a report after its check. */
#include "policy/report/report_update.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"

static constexpr double MILLISECONDS_PER_SECOND = 1e3;

void report_set_header(struct report *report, const struct report_header *header, double start_time)
{
    struct report_header copy;
    schema_copy(&report_header_schema, header, &copy);
    copy.end_time = time(nullptr);
    copy.duration_seconds =
        round((clock_now() - start_time) * MILLISECONDS_PER_SECOND) / MILLISECONDS_PER_SECOND;
    schema_free(&report_header_schema, &report->header);
    report->header = copy;
}

void report_add_note(struct report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    strings_add(&report->notes, xvformat(format, args));
    va_end(args);
}

void record_applied_action(struct flagged_entry *entry, enum applied_action action,
                           const char *skip_reason)
{
    if (entry && action != APPLIED_ACTION_NONE)
        entry->action = action;
    if (entry && skip_reason)
        replace_text(&entry->skip_reason, skip_reason);
}

/* Removes the item at `index` from the `*entry_count` `entries`, and returns it. */
static struct flagged_entry remove_entry(struct flagged_entry *entries, int *entry_count, int index)
{
    struct flagged_entry removed = entries[index];
    (*entry_count)--;
    memmove(&entries[index], &entries[index + 1], (size_t)(*entry_count - index) * sizeof removed);
    return removed;
}

struct flagged_entry *report_promote_suspect(struct report *report, struct flagged_entry *suspect)
{
    struct flagged_entry *entry = PUSH(report->faulty_nodes, report->faulty_node_count);
    *entry =
        remove_entry(report->suspects, &report->suspect_count, (int)(suspect - report->suspects));
    report->fault_domain = FAULT_DOMAIN_NODE;
    return entry;
}

void report_demote_faulty_node(struct report *report, int index)
{
    *PUSH(report->suspects, report->suspect_count) =
        remove_entry(report->faulty_nodes, &report->faulty_node_count, index);
    if (report->faulty_node_count == 0)
        report->fault_domain = FAULT_DOMAIN_UNRESOLVED;
}
