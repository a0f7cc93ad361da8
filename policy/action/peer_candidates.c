/* Which nodes a retest job can require, when they are free, and which share a switch. */
#include "policy/action/peer_candidates.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "common/name_index.h"

/* If names follow switches of at least eight nodes, all nodes within this distance on one side of a
 * node are on its switch. */
enum { MAX_NEARBY_DISTANCE = 4 };

/* For a node that is busy although it has no job, as while its epilog runs. */
enum { COMPLETION_WAIT_SECONDS = 1 };

/* Returns the first reservation of the site's that has `node_name`, or null. */
static const struct reservation_snapshot *
find_site_reservation(const struct cluster_snapshot *snapshot, const char *node_name)
{
    for (int i = 0; i < snapshot->reservation_count; i++) {
        const struct reservation_snapshot *reservation = &snapshot->reservations[i];
        if (reservation->is_owned_by_site && strings_contain(&reservation->nodes, node_name))
            return reservation;
    }
    return nullptr;
}

/* `suspect_reservation` is the site's reservation that has the suspect, or null. The retest job can
 * use the nodes of that one, but of no other. */
static bool can_be_peer(const struct report *report, const struct node_snapshot *node,
                        const struct reservation_snapshot *suspect_reservation)
{
    bool is_usable =
        !node->is_reserved_by_site ||
        (suspect_reservation && strings_contain(&suspect_reservation->nodes, node->name));
    return is_usable && node->is_in_service && node->is_responsive && node->has_all_gpus &&
           !report_find_faulty_node(report, node->name);
}

/* The response to the job is decided later, and depends on this retest. So this is a prediction,
 * and the deadline of the retest job bounds the cost of a wrong one. */
static bool does_job_keep_node(const struct report *report, const struct cluster_snapshot *snapshot,
                               const struct retest_state *state, const char *node_name)
{
    const struct job_request *request = &snapshot->request;
    if (request->retest || request->is_probe || request->is_epilog)
        return false;
    if (request->spare_count >= report_count_flagged(report))
        return !report_find_flagged(report, node_name);
    return state->basis != RETEST_FOR_FAILURE || request->on_fail == ON_FAIL_WARN ||
           snapshot->job.is_heterogeneous;
}

/* Returns, for each node of `snapshot`, the seconds until it is free. The caller frees them. */
static double *compute_wait_seconds(const struct report *report,
                                    const struct cluster_snapshot *snapshot,
                                    const struct retest_state *state)
{
    double *waits = xcalloc((size_t)snapshot->node_count, sizeof *waits);
    CLEANUP(name_index_free) struct name_index node_indexes = {};
    for (int i = 0; i < snapshot->node_count; i++) {
        name_index_set(&node_indexes, snapshot->nodes[i].name, i);
        waits[i] = snapshot->nodes[i].is_idle ? 0 : COMPLETION_WAIT_SECONDS;
    }
    for (int i = 0; i < snapshot->request.nodes->count; i++) {
        const char *name = snapshot->request.nodes->items[i];
        int index = name_index_find(&node_indexes, name);
        if (index >= 0)
            waits[index] = does_job_keep_node(report, snapshot, state, name)
                               ? MAX((double)snapshot->job.end_time - snapshot->now, 0)
                               : 0;
    }
    for (int i = 0; i < snapshot->other_job_count; i++) {
        const struct other_job *job = &snapshot->other_jobs[i];
        for (int j = 0; job->state != OTHER_JOB_ENDED && j < job->nodes.count; j++) {
            int index = name_index_find(&node_indexes, job->nodes.items[j]);
            if (index >= 0)
                waits[index] = MAX(waits[index], (double)job->end_time - snapshot->now);
        }
    }
    return waits;
}

/* Compares the rail of `slurm_gpu_index`, or all rails if that is NO_INDEX. */
static bool have_same_switch_names(const struct inventory_entry *node,
                                   const struct inventory_entry *peer, int slurm_gpu_index)
{
    int compared_count = 0;
    for (int i = 0; node && peer && i < node->gpu_count && i < peer->gpu_count; i++) {
        if (slurm_gpu_index != NO_INDEX && node->gpus[i].slurm_index != slurm_gpu_index)
            continue;
        const char *name = node->gpus[i].switch_name;
        if (!name || strcmp(name, or_empty(peer->gpus[i].switch_name)) != 0)
            return false;
        compared_count++;
    }
    return compared_count > 0;
}

static bool has_slurm_switch(const struct node_snapshot *node)
{
    return count_shared_switches(&node->topology, &node->topology) > 0;
}

static int count_known_shared_switches(const struct node_snapshot *suspect,
                                       const struct node_snapshot *node)
{
    return has_slurm_switch(suspect)
               ? count_shared_switches(&suspect->topology, &node->topology)
               : count_shared_switches(&suspect->discovered_topology, &node->discovered_topology);
}

static bool has_discovered_switch(const struct report *report, const struct node_snapshot *node)
{
    const struct inventory_entry *entry = report_find_node(report, node->name);
    for (int i = 0; entry && i < entry->gpu_count; i++)
        if (entry->gpus[i].switch_name)
            return true;
    return false;
}

/* `indexes` has the `count` nodes of the suspect's hardware type, candidates or not. */
static enum switch_knowledge get_switch_knowledge(const struct report *report,
                                                  const struct cluster_snapshot *snapshot,
                                                  const struct retest_state *state,
                                                  const int *indexes, int count)
{
    const struct node_snapshot *suspect = snapshot_find_node(snapshot, state->suspect);
    bool is_suspect_published = count_known_shared_switches(suspect, suspect) > 0;
    bool may_have_switch_peer = false;
    for (int i = 0; i < count; i++) {
        const struct node_snapshot *node = &snapshot->nodes[indexes[i]];
        if (node != suspect && count_known_shared_switches(suspect, node) > 0)
            return SWITCH_PEERS_KNOWN;
        bool is_published = is_suspect_published && count_known_shared_switches(node, node) > 0;
        may_have_switch_peer |= !is_published && !strings_contain(&state->tested_nodes, node->name);
    }
    return may_have_switch_peer && !has_slurm_switch(suspect) &&
                   has_discovered_switch(report, suspect)
               ? SWITCH_PEERS_UNKNOWN
               : SWITCH_UNKNOWN;
}

bool is_failure_isolated(const struct flagged_entry *entry)
{
    return entry->reference_peers.count > 0 || get_stage(entry->stage)->link == LINK_NONE;
}

static struct peer_candidate create_candidate(const struct report *report,
                                              const struct cluster_snapshot *snapshot,
                                              const struct node_snapshot *node,
                                              const struct drain_record *record,
                                              const struct failure_signature *signature)
{
    /* A suspect of a retest job's report does not count, as it gets no retest of its own. */
    const struct flagged_entry *entry =
        snapshot->request.retest ? nullptr : report_find_suspect(report, node->name);
    struct failure_signature own_signature = entry ? get_failure_signature(entry) : *signature;
    return (struct peer_candidate){
        .name = node->name,
        .has_similar_failure = has_similar_failure(record, (time_t)snapshot->now, signature) ||
                               (entry && is_failure_isolated(entry) &&
                                are_failures_similar(&own_signature, signature)),
        .is_behind_slow_uplink = has_similar_failure(record, (time_t)snapshot->now, signature) &&
                                 record->failure.status == FAILURE_SLOW_UPLINK,
        .is_suspect = entry || node->quarantine_end_time != 0 ||
                      strings_contain(&snapshot->nodes_under_retest, node->name),
        .is_quarantined = node->quarantine_end_time != 0,
        .is_quarantined_elsewhere =
            node->quarantine_end_time != 0 && !strings_contain(snapshot->request.nodes, node->name),
    };
}

/* A quarantine usually ends early. The reservation of `recheck` is longer, and may not. */
static double get_quarantine_wait_seconds(const struct node_snapshot *node, double now)
{
    double seconds = MAX((double)node->quarantine_end_time - now, 0);
    return seconds <= RETEST_QUARANTINE_SECONDS ? MIN(seconds, PROMPT_WAIT_SECONDS) : seconds;
}

/* A job that requires a node which is then drained never starts, so suspects are avoided as peers,
 * unless that leaves too few. */
static void admit_suspects_if_needed(struct peer_candidate_list *list)
{
    int non_suspect_count = 0;
    for (int i = 0; i < list->count; i++)
        non_suspect_count += !list->items[i].is_suspect;
    list->includes_suspects = non_suspect_count < RETEST_PEER_COUNT;
    for (int i = 0; list->includes_suspects && i < list->count; i++)
        list->items[i].is_suspect = false;
}

static int count_tested_similar_nodes(const struct peer_candidate_list *list,
                                      const struct retest_state *state)
{
    int count = 0;
    for (int i = 0; i < list->count; i++)
        count += list->items[i].has_similar_failure &&
                 strings_contain(&state->tested_nodes, list->items[i].name);
    return MAX(count, state->similar_peer_count);
}

/* A recurrent failure does not wait for a busy node with a similar failure if it is a hard one, or
 * if another such node has turned out to have a fault of its own. */
static void mark_dispensable_candidates(struct peer_candidate_list *list,
                                        const struct retest_state *state)
{
    bool may_skip_busy_nodes = state->signature.is_hard_failure || list->tested_similar_count > 0;
    for (int i = 0; may_skip_busy_nodes && i < list->count; i++)
        list->items[i].is_dispensable = list->items[i].wait_seconds > PROMPT_WAIT_SECONDS &&
                                        !list->items[i].is_behind_slow_uplink;
}

/* The two nearest candidates are adjacent: those at distance 1, unless one of them is missing. */
static void mark_adjacent_candidates(struct peer_candidate_list *list)
{
    int nearest = INT_MAX, second_nearest = INT_MAX;
    for (int i = 0; i < list->count; i++) {
        if (list->items[i].is_suspect)
            continue;
        second_nearest = MIN(second_nearest, MAX(nearest, list->items[i].distance));
        nearest = MIN(nearest, list->items[i].distance);
    }
    for (int i = 0; i < list->count; i++)
        list->items[i].is_adjacent = list->items[i].distance <= second_nearest;
}

/* A recurrent failure should not wait for two particular nodes. So any nearby node can replace the
 * adjacent one on its side, unless that one is free soon. `is_side_tested` says whether the suspect
 * has been tested with a nearby node on that side, which may be no candidate now. */
static void widen_adjacent_candidates(struct peer_candidate_list *list, bool is_before_suspect,
                                      bool is_side_tested)
{
    for (int i = 0; i < list->count; i++) {
        const struct peer_candidate *candidate = &list->items[i];
        if (candidate->is_before_suspect == is_before_suspect && candidate->is_adjacent &&
            !candidate->is_suspect && candidate->wait_seconds <= PROMPT_WAIT_SECONDS)
            return;
    }
    for (int i = 0; i < list->count; i++)
        if (list->items[i].is_before_suspect == is_before_suspect)
            list->items[i].is_adjacent =
                !is_side_tested && list->items[i].distance <= MAX_NEARBY_DISTANCE;
}

struct peer_candidate_list find_peer_candidates(const struct report *report,
                                                const struct cluster_snapshot *snapshot,
                                                const struct retest_state *state,
                                                double *suspect_wait_seconds)
{
    const struct node_snapshot *suspect = snapshot_find_node(snapshot, state->suspect);
    int node_count, suspect_position = NO_INDEX;
    AUTO_FREE int *indexes = snapshot_list_same_type_nodes(snapshot, suspect, &node_count);
    for (int i = 0; i < node_count; i++)
        if (&snapshot->nodes[indexes[i]] == suspect)
            suspect_position = i;
    const struct reservation_snapshot *reservation = find_site_reservation(snapshot, suspect->name);
    AUTO_FREE double *waits = compute_wait_seconds(report, snapshot, state);
    *suspect_wait_seconds = waits[suspect - snapshot->nodes];
    struct peer_candidate_list list = {
        .items = xcalloc((size_t)node_count, sizeof *list.items),
        .switch_knowledge = get_switch_knowledge(report, snapshot, state, indexes, node_count),
    };
    bool is_side_tested[2] = {}; /* by `is_before_suspect` */
    for (int i = 0; i < node_count; i++) {
        const struct node_snapshot *node = &snapshot->nodes[indexes[i]];
        if (node != suspect && abs(i - suspect_position) <= MAX_NEARBY_DISTANCE)
            is_side_tested[i < suspect_position] |=
                strings_contain(&state->tested_nodes, node->name);
        if (node == suspect || !can_be_peer(report, node, reservation))
            continue;
        struct peer_candidate *candidate = &list.items[list.count++];
        *candidate = create_candidate(report, snapshot, node, &snapshot->drain_records[i],
                                      &state->signature);
        candidate->wait_seconds =
            MAX(waits[indexes[i]], get_quarantine_wait_seconds(node, snapshot->now));
        candidate->shared_switch_count = count_known_shared_switches(suspect, node);
        if (candidate->shared_switch_count == 0 && list.switch_knowledge == SWITCH_PEERS_UNKNOWN)
            candidate->shared_switch_count =
                have_same_switch_names(report_find_node(report, suspect->name),
                                       report_find_node(report, node->name), NO_INDEX);
        candidate->is_before_suspect = i < suspect_position;
        candidate->distance = abs(i - suspect_position);
    }
    list.tested_similar_count = count_tested_similar_nodes(&list, state);
    admit_suspects_if_needed(&list);
    mark_adjacent_candidates(&list);
    if (is_failure_recurrent(state)) {
        mark_dispensable_candidates(&list, state);
        widen_adjacent_candidates(&list, true, is_side_tested[true]);
        widen_adjacent_candidates(&list, false, is_side_tested[false]);
    }
    return list;
}

void peer_candidate_list_free(struct peer_candidate_list *list)
{
    free(list->items);
    *list = (struct peer_candidate_list){};
}

bool has_same_switch_peer(const struct report *report, const struct cluster_snapshot *snapshot,
                          const struct flagged_entry *entry, const struct strings *peer_names)
{
    const struct node_snapshot *node = snapshot_find_node(snapshot, entry->node_name);
    for (int i = 0; i < peer_names->count; i++) {
        const struct node_snapshot *peer = snapshot_find_node(snapshot, peer_names->items[i]);
        if ((node && peer &&
             nics_share_switch(&node->topology, ALL_RAILS, &peer->topology, ALL_RAILS)) ||
            have_same_switch_names(report_find_node(report, entry->node_name),
                                   report_find_node(report, peer_names->items[i]),
                                   entry->slurm_gpu_index))
            return true;
    }
    return false;
}
