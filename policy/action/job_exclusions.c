/* Finds replacements for a job's flagged nodes. */
#include "policy/action/job_exclusions.h"

#include <string.h>

#include "policy/action/contention.h"

bool is_flagged_node_removed(const struct cluster_snapshot *snapshot,
                             const struct flagged_entry *entry)
{
    const struct node_snapshot *node = snapshot_find_node(snapshot, entry->node_name);
    return entry->action == APPLIED_ACTION_DRAIN || entry->action == APPLIED_ACTION_QUARANTINE ||
           (node && !node->is_in_service);
}

/* A job in a reservation can use only that reservation's nodes. Any other job can use only nodes
 * that the site has not reserved. */
static bool is_node_allowed_by_reservations(const struct cluster_snapshot *snapshot,
                                            const struct node_snapshot *node)
{
    const char *name = snapshot->job.reservation_name;
    if (!name)
        return !node->is_reserved_by_site;
    for (int i = 0; i < snapshot->reservation_count; i++)
        if (strcmp(snapshot->reservations[i].name, name) == 0)
            return strings_contain(&snapshot->reservations[i].nodes, node->name);
    return false;
}

/* The job's constraints are not known, so `node` must have all that `flagged` has. */
static bool can_replace_node(const struct cluster_snapshot *snapshot,
                             const struct node_snapshot *node, const struct node_snapshot *flagged)
{
    return node->is_in_partition && node->is_in_service && node->has_all_gpus &&
           node->gres_type == flagged->gres_type && node->cpu_count >= flagged->cpu_count &&
           node->memory_megabytes >= flagged->memory_megabytes &&
           node->tmp_disk_megabytes >= flagged->tmp_disk_megabytes &&
           (!snapshot->job.has_feature_constraint ||
            strcmp(node->features, flagged->features) == 0) &&
           (!snapshot->request.has_block_topology ||
            get_switch_id(&node->topology, ALL_RAILS) ==
                get_switch_id(&flagged->topology, ALL_RAILS));
}

/* Finds a node outside the job and `used_nodes` that the job could use in place of `node_name`, and
 * adds it to `used_nodes`. Returns false if there is none. */
static bool claim_replacement(const struct cluster_snapshot *snapshot, const char *node_name,
                              struct strings *used_nodes)
{
    const struct strings *job_nodes = snapshot->request.nodes;
    const struct node_snapshot *flagged = snapshot_find_node(snapshot, node_name);
    if (!flagged || strings_contain(&snapshot->job.required_nodes, node_name) ||
        (snapshot->job.is_contiguous && job_nodes->count > 1))
        return false;
    for (int i = 0; i < snapshot->node_count; i++) {
        const struct node_snapshot *node = &snapshot->nodes[i];
        if (can_replace_node(snapshot, node, flagged) && !strings_contain(used_nodes, node->name) &&
            !strings_contain(job_nodes, node->name) &&
            is_node_allowed_by_reservations(snapshot, node)) {
            strings_add(used_nodes, xstrdup(node->name));
            return true;
        }
    }
    return false;
}

struct job_exclusions choose_job_exclusions(const struct report *report,
                                            const struct cluster_snapshot *snapshot)
{
    struct job_exclusions exclusions = {.covers_faulty_nodes = true};
    CLEANUP(strings_free) struct strings used_nodes = strings_copy(&snapshot->job.excluded_nodes);
    for (int i = 0; i < report_count_flagged(report); i++) {
        const struct flagged_entry *entry = report_get_flagged(report, i);
        if (is_slowed_by_contention(report, entry))
            continue;
        /* A removed node needs no exclusion, but it uses up a replacement too. */
        bool has_replacement = claim_replacement(snapshot, entry->node_name, &used_nodes);
        if (is_flagged_node_removed(snapshot, entry))
            continue;
        if (has_replacement)
            strings_add(&exclusions.nodes, xstrdup(entry->node_name));
        else if (report_find_faulty_node(report, entry->node_name))
            exclusions.covers_faulty_nodes = false;
    }
    return exclusions;
}

void job_exclusions_free(struct job_exclusions *exclusions)
{
    strings_free(&exclusions->nodes);
}
