/* Formats the log lines of a busy cluster. */
#include "t/simulator/trace.h"

#include "common/log.h"
#include "policy/report/report_text.h"

void log_host_event(const struct model *model, int host, char *text)
{
    log_info("%.0f s: %s: %s", model->cluster.now_seconds, model->cluster.hosts[host].name, text);
    free(text);
}

static bool includes_host(const struct simulated_job *job, int host)
{
    for (int i = 0; i < job->host_count; i++)
        if (job->hosts[i] == host)
            return true;
    return false;
}

void trace_check(const struct model *model, int traced_host, const struct simulated_job *job)
{
    if (!includes_host(job, traced_host))
        return;
    char *text = job->retest.suspect ? xformat("retest job of %s on", job->retest.suspect)
                                     : xformat("job %u on", job->id);
    for (int i = 0; i < job->host_count; i++)
        xappend(&text, " %s/%d%s", model->cluster.hosts[job->hosts[i]].name,
                model->host_groups[job->hosts[i]] + 1,
                model_find_fault(model, job->hosts[i]) ? "*" : "");
    if (model->faults.slow_leaf != UNKNOWN_SWITCH)
        xappend(&text, "; s%d is slow", model->faults.slow_leaf + 1);
    AUTO_FREE char *headline = format_report_headline(&job->report);
    xappend(&text, " => %s [%s]", headline, or_empty(job->report.rule_id));
    const struct flagged_entry *entry =
        report_find_flagged(&job->report, model->cluster.hosts[traced_host].name);
    if (entry)
        xappend(&text, " [%s: %s]", entry->rule_id, entry->evidence);
    log_host_event(model, traced_host, text);
}

void trace_action(const struct model *model, int traced_host, const struct action *action)
{
    static const char *const action_names[ACTION_TYPE_COUNT] = {
        [ACTION_DRAIN_NODE] = "drain",
        [ACTION_QUARANTINE_NODE] = "quarantine",
        [ACTION_RELEASE_NODE] = "release",
        [ACTION_SUBMIT_RETEST_JOB] = "submit",
        [ACTION_CANCEL_RETEST_JOBS] = "cancel retest jobs",
        [ACTION_DEMOTE_FAULTY_NODE] = "demote",
        [ACTION_PROMOTE_SUSPECT] = "promote",
        [ACTION_RECORD_APPLIED_ACTION] = "record",
    };
    if (!action_names[action->type] || traced_host == NO_INDEX ||
        cluster_find_host(&model->cluster, action->node_name) != traced_host)
        return;
    AUTO_FREE char *nodes = strings_join(&action->nodes, ",");
    log_host_event(model, traced_host,
                   xformat("    %s %s%s%s", action_names[action->type], nodes,
                           action->is_background ? " in the background" : "",
                           or_empty(action->text)));
}
