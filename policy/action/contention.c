/* Finds the jobs that shared a node with the check. */
#include "policy/action/contention.h"

enum {
    /* Slurm's times are whole seconds, so a node's previous job can seem to overlap the check. */
    OVERLAP_MARGIN_SECONDS = 1,
    /* With this many reference peers that ran no other job, the other peers do not matter. */
    MIN_UNSHARED_REFERENCE_PEER_COUNT = 2,
};

/* Returns true if another job ran on `node_name` at any time during the check. */
static bool was_node_shared(const struct report *report, const struct cluster_snapshot *snapshot,
                            const char *node_name)
{
    time_t check_start_time =
        snapshot->request.is_epilog ? snapshot->job.end_time : snapshot->job.start_time;
    for (int i = 0; i < snapshot->other_job_count; i++) {
        const struct other_job *job = &snapshot->other_jobs[i];
        bool overlaps_check = job->state == OTHER_JOB_RUNNING ||
                              (job->state == OTHER_JOB_ENDED &&
                               job->end_time > check_start_time + OVERLAP_MARGIN_SECONDS);
        if (overlaps_check && strings_contain(&job->nodes, node_name))
            return true;
    }
    const struct inventory_entry *node = report_find_node(report, node_name);
    return node && node->is_contended;
}

static int count_shared_nodes(const struct report *report, const struct cluster_snapshot *snapshot,
                              const struct strings *node_names)
{
    int count = 0;
    for (int i = 0; i < node_names->count; i++)
        count += was_node_shared(report, snapshot, node_names->items[i]);
    return count;
}

bool may_be_slowed_by_other_job(const struct report *report,
                                const struct cluster_snapshot *snapshot,
                                const struct flagged_entry *entry)
{
    if (!entry->is_only_slow)
        return false;
    int unshared_reference_count = entry->reference_peers.count -
                                   count_shared_nodes(report, snapshot, &entry->reference_peers);
    return was_node_shared(report, snapshot, entry->node_name) ||
           (unshared_reference_count < MIN_UNSHARED_REFERENCE_PEER_COUNT &&
            count_shared_nodes(report, snapshot, &entry->failed_peers) > 0);
}

bool is_slowed_by_contention(const struct report *report, const struct flagged_entry *entry)
{
    const struct inventory_entry *node = report_find_node(report, entry->node_name);
    return entry->is_only_slow && node && node->is_contended;
}

bool is_failure_due_to_contention(const struct report *report)
{
    if (report->verdict != VERDICT_FAIL || report->has_hard_failure)
        return false;
    for (int i = 0; i < report_count_flagged(report); i++)
        if (!is_slowed_by_contention(report, report_get_flagged(report, i)))
            return false;
    for (int i = 0; i < report->node_count; i++)
        if (report->nodes[i].is_contended)
            return true;
    return false;
}
