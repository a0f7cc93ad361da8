/* Lists of actions, and the actions that change only the report. */
#include "policy/action/action.h"

#include <string.h>

#include "policy/report/report_builder.h"
#include "policy/report/report_update.h"

struct action *add_action(struct action_list *list, enum action_type type, const char *node_name)
{
    struct action *action = PUSH(list->items, list->count);
    action->type = type;
    action->node_name = copy_nullable_text(node_name);
    return action;
}

struct action *add_best_effort_action(struct action_list *list, enum action_type type,
                                      const char *node_name)
{
    struct action *action = add_action(list, type, node_name);
    action->is_best_effort = true;
    return action;
}

void add_applied_action_record(struct action_list *list, const char *node_name,
                               enum applied_action applied_action, const char *skip_reason)
{
    struct action *action = add_action(list, ACTION_RECORD_APPLIED_ACTION, node_name);
    action->applied_action = applied_action;
    action->text = copy_nullable_text(skip_reason);
}

void add_suspect_clearance(struct action_list *list, const struct report *report,
                           enum fault_domain fault_domain)
{
    struct action *action = add_action(list, ACTION_CLEAR_SUSPECTS, nullptr);
    action->fault_domain = fault_domain;
    for (int i = 0; i < report->suspect_count; i++)
        strings_add(&action->nodes, xstrdup(report->suspects[i].node_name));
}

static void action_free(struct action *action)
{
    free(action->node_name);
    free(action->text);
    strings_free(&action->nodes);
    strings_free(&action->alternative_peers);
    strings_free(&action->notes);
    drain_record_free(&action->drain_record);
    retest_state_free(&action->retest_state);
    if (action->job_comment)
        job_comment_free(action->job_comment);
    free(action->job_comment);
}

void action_list_free(struct action_list *list)
{
    for (int i = 0; i < list->count; i++)
        action_free(&list->items[i]);
    free(list->items);
    *list = (struct action_list){};
}

static void promote_suspect(struct report *report, const struct action *action)
{
    struct flagged_entry *entry =
        report_promote_suspect(report, report_find_suspect(report, action->node_name));
    if (action->may_be_uplink_fault)
        xappend(&entry->reason, ", node or its uplink");
    strings_free(&entry->reference_peers);
    entry->reference_peers = strings_copy(&action->nodes);
}

static void demote_faulty_node(struct report *report, const char *node_name)
{
    const struct flagged_entry *entry = report_find_faulty_node(report, node_name);
    report_demote_faulty_node(report, (int)(entry - report->faulty_nodes));
}

static void clear_suspects(struct report *report, const struct action *action)
{
    int kept_count = 0;
    for (int i = 0; i < report->suspect_count; i++)
        if (strings_contain(&action->nodes, report->suspects[i].node_name))
            schema_free(&flagged_entry_schema, &report->suspects[i]);
        else
            report->suspects[kept_count++] = report->suspects[i];
    report->suspect_count = kept_count;
    if (report_count_flagged(report) == 0)
        report->fault_domain = action->fault_domain;
}

static void record_contention(struct report *report, const char *node_name)
{
    struct inventory_entry *node = report_find_node(report, node_name);
    if (node)
        node->is_contended = true;
}

static struct finding_entry *find_or_add_finding(struct report *report, const struct cause *cause)
{
    for (int i = 0; i < report->finding_count; i++)
        if (strcmp(report->findings[i].cause.id, cause->id) == 0)
            return &report->findings[i];
    struct finding_entry *finding = PUSH(report->findings, report->finding_count);
    finding->cause = create_cause_text(cause);
    finding->owner = cause->owner;
    return finding;
}

static void record_slow_uplink(struct report *report, const char *node_name)
{
    struct finding_entry *finding =
        find_or_add_finding(report, find_cause(SYMPTOM_SET(SYMPTOM_UPLINK_SLOW)));
    if (!strings_contain(&finding->node_names, node_name))
        strings_add(&finding->node_names, xstrdup(node_name));
    const struct inventory_entry *node = report_find_node(report, node_name);
    for (int i = 0; node && i < node->gpu_count; i++) {
        const char *switch_name = node->gpus[i].switch_name;
        if (switch_name && !strings_contain(&finding->switch_names, switch_name))
            strings_add(&finding->switch_names, xstrdup(switch_name));
    }
}

void apply_report_action(struct report *report, const struct action *action)
{
    switch (action->type) {
    case ACTION_RECORD_APPLIED_ACTION:
        record_applied_action(report_find_flagged(report, action->node_name),
                              action->applied_action, action->text);
        break;
    case ACTION_RECORD_NOTE:
        report_add_note(report, "%s", action->text);
        break;
    case ACTION_RECORD_JOB_REFUSAL:
        report->is_job_refused = true;
        break;
    case ACTION_RECORD_EARLIER_SUMMARY:
        replace_text(&report->earlier_summary, action->text);
        break;
    case ACTION_DEMOTE_FAULTY_NODE:
        demote_faulty_node(report, action->node_name);
        break;
    case ACTION_PROMOTE_SUSPECT:
        promote_suspect(report, action);
        break;
    case ACTION_CLEAR_SUSPECTS:
        clear_suspects(report, action);
        break;
    case ACTION_RECORD_SLOW_UPLINK:
        record_slow_uplink(report, action->node_name);
        break;
    case ACTION_RECORD_CONTENTION:
        record_contention(report, action->node_name);
        break;
    default:
        break;
    }
}
