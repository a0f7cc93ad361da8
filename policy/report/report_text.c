/* Formats a report as the lines that a job's owner sees. */
#include "policy/report/report_text.h"

#include <ctype.h>

#include "policy/report/result_text.h"

/* The limit for the faulty nodes, and again for the suspects. */
enum { MAX_LISTED_NODE_COUNT = 10 };

const char *get_applied_action_text(enum applied_action action)
{
    static const char *const texts[] = {
        [APPLIED_ACTION_NONE] = "",
        [APPLIED_ACTION_DRAIN] = "drained",
        [APPLIED_ACTION_QUARANTINE] = "quarantined",
        [APPLIED_ACTION_RETEST] = "gets a retest job",
    };
    return texts[action];
}

char *format_report_headline(const struct report *report)
{
    char *text = xstrdup(verdict_names[report->verdict]);
    for (char *cursor = text; *cursor; cursor++)
        *cursor = (char)toupper((unsigned char)*cursor);
    xappend(&text, " %s", or_empty(report->header.nodelist));
    if (report->verdict == VERDICT_PASS) {
        xappend(&text, " in %.1f s", report->header.duration_seconds);
        if (report->node_count > 1 && *or_empty(report->nodes[0].network))
            xappend(&text, " over %s", report->nodes[0].network);
    }
    xappend(&text, ": %s", or_empty(report->summary));
    return text;
}

/* `status_text` follows the name of a node to which no action was applied. */
static void add_flagged_lines(struct strings *lines, const struct flagged_entry *entries,
                              int entry_count, const char *status_text)
{
    for (int i = 0; i < entry_count && i < MAX_LISTED_NODE_COUNT; i++) {
        const struct flagged_entry *entry = &entries[i];
        char *line =
            xformat("%s %s", entry->node_name,
                    entry->action == APPLIED_ACTION_NONE ? status_text
                                                         : get_applied_action_text(entry->action));
        if (*or_empty(entry->skip_reason))
            xappend(&line, " (%s)", entry->skip_reason);
        xappend(&line, ": %s", or_empty(entry->evidence));
        strings_add(lines, line);
    }
    if (entry_count > MAX_LISTED_NODE_COUNT)
        strings_add(lines,
                    xformat("the report lists %d more nodes", entry_count - MAX_LISTED_NODE_COUNT));
}

static char *format_finding(const struct report *report, const struct finding_entry *finding)
{
    char *line = xstrdup(finding->cause.description);
    if (finding->details.count > 0) {
        xappend(&line, " (%s", finding->details.items[0]);
        if (finding->details.count > 1)
            xappend(&line, "; %d more in the report", finding->details.count - 1);
        xappend(&line, ")");
    } else if (finding->node_names.count > 0 && finding->node_names.count < report->node_count) {
        AUTO_FREE char *names = format_name_list(&finding->node_names);
        xappend(&line, " (%s)", names);
    }
    if (finding->switch_names.count > 0) {
        AUTO_FREE char *names = format_name_list(&finding->switch_names);
        xappend(&line, " (%s %s)", finding->switch_names.count == 1 ? "switch" : "switches", names);
    }
    xappend(&line, ": %s", finding->cause.remediation);
    return line;
}

char *format_report_lines(const struct report *report)
{
    CLEANUP(strings_free) struct strings lines = {};
    if (*or_empty(report->earlier_summary))
        strings_add(&lines, xformat("this job was requeued after %s", report->earlier_summary));
    strings_add(&lines, format_report_headline(report));
    add_flagged_lines(&lines, report->faulty_nodes, report->faulty_node_count, "is faulty");
    add_flagged_lines(&lines, report->suspects, report->suspect_count, "is a suspect");
    for (int i = 0; i < report->finding_count; i++)
        strings_add(&lines, format_finding(report, &report->findings[i]));
    for (int i = 0; i < report->notes.count; i++)
        strings_add(&lines, xstrdup(report->notes.items[i]));

    char *text = xstrdup("");
    for (int i = 0; i < lines.count; i++) {
        /* Parts of a line come from logs and from users, and must not control a terminal. */
        for (char *cursor = lines.items[i]; *cursor; cursor++)
            if (iscntrl((unsigned char)*cursor))
                *cursor = ' ';
        xappend(&text, "%snccl-check: %s", i > 0 ? "\n" : "", lines.items[i]);
    }
    return text;
}
