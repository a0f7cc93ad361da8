/* The partition and the peers of a recheck job. */
#include "cli/admin/recheck_plan.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "spank/client/own_job.h"

/* In order of preference. */
enum peer_preference { PEER_IDLE, PEER_POWERED_DOWN, PEER_BUSY, PEER_PREFERENCE_COUNT };

enum { SCORE_PER_THRESHOLD = 2, DRAIN_ACTION_SCORE = 1, ALLOWS_PEERS_SCORE = INT_MAX };

/* The partition with the most thresholds scores highest, as one of those has drained the node;
 * Action=drain breaks a tie. A partition with either of the two whose MaxNodes allows a job with
 * two peers scores higher than all others. */
static long score_partition(const struct admin_context *context, const char *partition)
{
    CLEANUP(settings_free)
    struct settings settings =
        config_resolve_settings(&context->conf, partition, RETEST_NODE_COUNT);
    long score = (long)SCORE_PER_THRESHOLD * settings.thresholds.count +
                 (settings.action == ACTION_MODE_DRAIN ? DRAIN_ACTION_SCORE : 0);
    bool allows_peers = get_partition_max_nodes(&context->table, partition) >= RETEST_NODE_COUNT;
    return score > 0 && allows_peers ? score + ALLOWS_PEERS_SCORE : score;
}

const char *choose_recheck_partition(const struct admin_context *context, const node_info_t *node)
{
    const char *best_partition = nullptr;
    long best_score = -1;
    for (int i = 0; i < context->conf.partitions.count; i++) {
        const char *partition = context->conf.partitions.items[i];
        if (!node_is_in_partition(node, partition))
            continue;
        long score = score_partition(context, partition);
        if (score > best_score) {
            best_partition = partition;
            best_score = score;
        }
    }
    return best_partition;
}

/* A powered-down node counts as reachable: power saving switches a drained node off, and only a job
 * switches it on again. */
static bool is_node_reachable(const node_info_t *node)
{
    return (node->node_state & NODE_STATE_BASE) != NODE_STATE_DOWN &&
           (node_is_responsive(node) || (node->node_state & NODE_STATE_POWERED_DOWN));
}

static enum peer_preference get_peer_preference(const node_info_t *node)
{
    if (!node_is_idle(node))
        return PEER_BUSY;
    return node_is_responsive(node) ? PEER_IDLE : PEER_POWERED_DOWN;
}

/* Returns those of `candidates` that can be peers of `node_name`, the best first. */
static struct strings list_peers(const struct node_table *table, const char *node_name,
                                 const struct strings *candidates)
{
    CLEANUP(strings_free)
    struct strings reserved_nodes =
        list_reserved_nodes(&table->reservations, RESERVATION_SITE | RESERVATION_QUARANTINE);
    struct strings peers = {};
    for (enum peer_preference preference = 0; preference < PEER_PREFERENCE_COUNT; preference++)
        for (int i = 0; i < candidates->count; i++) {
            const node_info_t *peer = node_table_find_node(table, candidates->items[i]);
            if (get_peer_preference(peer) == preference && strcmp(peer->name, node_name) != 0 &&
                node_is_in_service(peer) && is_node_reachable(peer) && node_has_all_gpus(peer) &&
                !strings_contain(&reserved_nodes, peer->name))
                strings_add(&peers, xstrdup(peer->name));
        }
    return peers;
}

bool plan_recheck_job(const struct node_table *table, const node_info_t *node,
                      const char *partition, struct strings *required_nodes, int *extra_node_count,
                      struct error *error)
{
    if (!is_node_reachable(node))
        return error_set(error, "it is down, or does not respond");
    if (!node_has_all_gpus(node))
        return error_set(error, "Slurm has drained one of its GPUs");
    if (!node_is_idle(node))
        return error_set(error, "it still has jobs");
    if (!partition)
        return error_set(error, "it is in no partition of slurm.conf");
    int max_node_count = get_partition_max_nodes(table, partition);
    if (max_node_count == 0)
        return error_set(error, "its partition %s is not up", partition);
    CLEANUP(strings_free)
    struct strings same_gres_nodes = list_nodes_with_same_gres(table, node->name, partition);
    CLEANUP(strings_free) struct strings peers = list_peers(table, node->name, &same_gres_nodes);
    /* With only one peer, a node that is slow but above its threshold would pass. So the job has
     * fewer than two peers only if the partition allows no more. */
    int peer_count = MIN(MIN(same_gres_nodes.count, max_node_count), RETEST_NODE_COUNT) - 1;
    if (peers.count < peer_count)
        return error_set(error, "too few nodes of the same hardware type are in service as peers");
    strings_add(required_nodes, xstrdup(node->name));
    *extra_node_count = can_partition_preempt(table, partition) ? 0 : peer_count;
    for (int i = 0; i < peer_count - *extra_node_count; i++)
        strings_add(required_nodes, xstrdup(peers.items[i]));
    return true;
}
