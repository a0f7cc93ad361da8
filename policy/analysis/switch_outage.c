/* Compares a port that is down with the same port on the other nodes of its switch. */
#include "policy/analysis/switch_outage.h"

#include <string.h>
#include <sys/param.h>

/* The nodes of a switch are searched for within this many node indexes, which keeps the time
 * linear. */
enum { MAX_SWITCH_PEER_DISTANCE = 64 };

enum switch_relation { RELATION_UNKNOWN, RELATION_SAME_SWITCH, RELATION_OTHER_SWITCH };

/* A port that is down has no discovered switch. Nodes that share the switches of most other NICs
 * are cabled alike, and so share that one too. */
static enum switch_relation compare_discovered_switches(const struct node *node,
                                                        const struct node *peer)
{
    int known_count = 0, equal_count = 0;
    for (const struct nic *nic = node->nics; nic < node->nics + node->nic_count; nic++) {
        const struct nic *peer_nic = nic->switch_name ? find_node_nic(peer, nic->name) : nullptr;
        if (!peer_nic || !peer_nic->switch_name)
            continue;
        known_count++;
        equal_count += strcmp(nic->switch_name, peer_nic->switch_name) == 0;
    }
    if (known_count == 0)
        return RELATION_UNKNOWN;
    return 2 * equal_count > known_count ? RELATION_SAME_SWITCH : RELATION_OTHER_SWITCH;
}

static enum switch_relation compare_switches(const struct node *node, const struct node *peer)
{
    int switch_id = node->topology.node_switch_id, peer_switch_id = peer->topology.node_switch_id;
    if (switch_id == UNKNOWN_SWITCH || peer_switch_id == UNKNOWN_SWITCH)
        return compare_discovered_switches(node, peer);
    return switch_id == peer_switch_id ? RELATION_SAME_SWITCH : RELATION_OTHER_SWITCH;
}

bool is_switch_down(const struct check *check, int node_index, const char *nic_name)
{
    const struct node *node = &check->nodes[node_index];
    int last_index = MIN(node_index + MAX_SWITCH_PEER_DISTANCE, check->node_count - 1);
    bool is_down_on_switch_peer = false;
    for (int i = MAX(node_index - MAX_SWITCH_PEER_DISTANCE, 0); i <= last_index; i++) {
        const struct node *peer = &check->nodes[i];
        const struct nic *peer_nic = find_node_nic(peer, nic_name);
        if (i == node_index || peer->node_class != node->node_class || !peer_nic)
            continue;
        enum switch_relation relation = compare_switches(node, peer);
        if (relation == RELATION_SAME_SWITCH && !peer_nic->is_down)
            return false;
        bool is_adjacent = abs(i - node_index) == 1;
        is_down_on_switch_peer |=
            peer_nic->is_down &&
            (relation == RELATION_SAME_SWITCH || (relation == RELATION_UNKNOWN && is_adjacent));
    }
    return is_down_on_switch_peer;
}
