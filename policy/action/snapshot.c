/* Queries and destructors of a cluster snapshot. */
#include "policy/action/snapshot.h"

#include <string.h>

const struct node_snapshot *snapshot_find_node(const struct cluster_snapshot *snapshot,
                                               const char *node_name)
{
    for (int i = 0; i < snapshot->node_count; i++)
        if (strcmp(snapshot->nodes[i].name, node_name) == 0)
            return &snapshot->nodes[i];
    return nullptr;
}

static int compare_node_names(const void *left, const void *right, void *context)
{
    const struct node_snapshot *nodes = context;
    return strverscmp(nodes[*(const int *)left].name, nodes[*(const int *)right].name);
}

int *snapshot_list_same_type_nodes(const struct cluster_snapshot *snapshot,
                                   const struct node_snapshot *node, int *count)
{
    int *indexes = xcalloc((size_t)snapshot->node_count, sizeof *indexes);
    *count = 0;
    for (int i = 0; i < snapshot->node_count; i++)
        if (snapshot->nodes[i].is_in_partition && snapshot->nodes[i].gres_type == node->gres_type)
            indexes[(*count)++] = i;
    qsort_r(indexes, (size_t)*count, sizeof *indexes, compare_node_names, snapshot->nodes);
    return indexes;
}

struct strings snapshot_list_same_type_names(const struct cluster_snapshot *snapshot,
                                             const char *node_name)
{
    const struct node_snapshot *node = snapshot_find_node(snapshot, node_name);
    int count = 0;
    AUTO_FREE int *indexes = node ? snapshot_list_same_type_nodes(snapshot, node, &count) : nullptr;
    struct strings names = {};
    for (int i = 0; i < count; i++)
        strings_add(&names, xstrdup(snapshot->nodes[indexes[i]].name));
    return names;
}

void snapshot_clear_job(struct cluster_snapshot *snapshot)
{
    struct job_snapshot *job = &snapshot->job;
    free(job->batch_host);
    free(job->reservation_name);
    strings_free(&job->required_nodes);
    strings_free(&job->excluded_nodes);
    job_comment_free(&job->comment);
    *job = (struct job_snapshot){};
}

void snapshot_clear_nodes(struct cluster_snapshot *snapshot)
{
    for (int i = 0; i < snapshot->reservation_count; i++) {
        free(snapshot->reservations[i].name);
        strings_free(&snapshot->reservations[i].nodes);
    }
    free(STEAL(snapshot->reservations));
    free(STEAL(snapshot->nodes));
    snapshot->reservation_count = snapshot->node_count = 0;
}

void snapshot_clear_other_jobs(struct cluster_snapshot *snapshot)
{
    for (int i = 0; i < snapshot->other_job_count; i++)
        strings_free(&snapshot->other_jobs[i].nodes);
    free(STEAL(snapshot->other_jobs));
    snapshot->other_job_count = 0;
}

void snapshot_clear_drain_records(struct cluster_snapshot *snapshot)
{
    for (int i = 0; i < snapshot->drain_record_count; i++)
        drain_record_free(&snapshot->drain_records[i]);
    free(STEAL(snapshot->drain_records));
    snapshot->drain_record_count = 0;
}

void cluster_snapshot_free(struct cluster_snapshot *snapshot)
{
    snapshot_clear_job(snapshot);
    snapshot_clear_nodes(snapshot);
    snapshot_clear_other_jobs(snapshot);
    snapshot_clear_drain_records(snapshot);
    strings_free(&snapshot->nodes_under_retest);
}
