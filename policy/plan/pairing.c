/* Chooses the peers in a round of pairs. A "position" is an index into the pairing order. */
#include "policy/plan/pairing.h"

#include <string.h>
#include <sys/param.h>

enum {
    /* A retest considers this many available nodes, nearest first, to limit the cost in a large
     * job. Up to MAX_PASSED_ONLY_DISTANCE, only nodes that have passed count, so that consecutive
     * failing nodes cannot exhaust the limit. */
    MAX_CANDIDATE_COUNT = 48,
    MAX_PASSED_ONLY_DISTANCE = 4 * MAX_CANDIDATE_COUNT,
    /* Failure counts up to this are equal in the order of the retest requests. */
    MIN_SORT_KEY_FAILURE_COUNT = 2,
};

/* The score of a candidate peer: the higher, the more evidence a trial with it gives. */
enum {
    SCORE_SWITCH_PEER = 800,     /* has passed, and can rule out the uplink */
    SCORE_SHARED_UPLINK = 700,   /* has not passed, and may be behind the same slow uplink */
    SCORE_NEW_REFERENCE = 600,   /* has passed, and has not run with the node */
    SCORE_KNOWN_REFERENCE = 400, /* has passed, and has run with the node */
    SCORE_NEW_FAILING_PEER = 360,
    PENALTY_OTHER_HARDWARE = 250,
    /* Tie breaks. Their sum is below MIN_USEFUL_SCORE. */
    BONUS_PASSED_ALL_RAILS = 40,
    BONUS_SAME_SWITCH = 20,
    BONUS_NO_SHARED_ROUNDS = 10, /* less 1 for each round that the two have run together */
    MIN_USEFUL_SCORE = 100,
};

/* How much evidence about a node is missing. */
enum evidence_gap { GAP_NONE, GAP_REFERENCE_PEERS, GAP_UNTESTED };

struct pairing_state {
    const struct stage_analysis *analysis;
    struct round *round;
    int *nodes; /* the index of the node at each position */
    int node_count;
    bool *is_paired; /* by position */
};

/* A node that needs a peer for a retest. */
struct retest_request {
    int position;
    enum retest_mode mode;
    enum evidence_gap evidence_gap;
    int failure_count; /* at least MIN_SORT_KEY_FAILURE_COUNT */
    double best_value; /* 0 if the node has had only hard failures */
};

static int compare_pairing_order(const void *left, const void *right, void *context)
{
    const struct stage_analysis *analysis = ((const struct pairing_state *)context)->analysis;
    const struct node *nodes = analysis->check->nodes;
    int left_index = *(const int *)left, right_index = *(const int *)right;
    if (!can_nodes_pair(analysis->check, analysis->stage, left_index, right_index))
        return strcmp(nodes[left_index].nvlink_clique, nodes[right_index].nvlink_clique);
    if (nodes[left_index].node_class != nodes[right_index].node_class)
        return nodes[left_index].node_class - nodes[right_index].node_class;
    int switch_order = get_switch_id(&nodes[left_index].topology, ALL_RAILS) -
                       get_switch_id(&nodes[right_index].topology, ALL_RAILS);
    return switch_order != 0 ? switch_order : left_index - right_index;
}

static struct pairing_state create_pairing_state(const struct stage_analysis *analysis,
                                                 struct round *round)
{
    const struct check *check = analysis->check;
    struct pairing_state state = {
        .analysis = analysis,
        .round = round,
        .nodes = xcalloc((size_t)check->node_count, sizeof(int)),
        .is_paired = xcalloc((size_t)check->node_count, sizeof(bool)),
    };
    for (int i = 0; i < check->node_count; i++)
        if (analysis->node_results[i].status != NODE_STATUS_EXCLUDED)
            state.nodes[state.node_count++] = i;
    qsort_r(state.nodes, (size_t)state.node_count, sizeof(int), compare_pairing_order, &state);
    return state;
}

static void pairing_state_free(struct pairing_state *state)
{
    free(state->nodes);
    free(state->is_paired);
}

static bool can_pair_positions(const struct pairing_state *state, int first_position,
                               int second_position)
{
    return can_nodes_pair(state->analysis->check, state->analysis->stage,
                          state->nodes[first_position], state->nodes[second_position]);
}

/* Does nothing if the two nodes lack the link that the stage tests. */
static void add_pair(struct pairing_state *state, int first_position, int second_position)
{
    if (!can_pair_positions(state, first_position, second_position))
        return;
    state->is_paired[first_position] = state->is_paired[second_position] = true;
    round_add_group(state->round,
                    (int[]){state->nodes[first_position], state->nodes[second_position]}, 2);
}

static bool has_node_passed(const struct stage_analysis *analysis, int node_index)
{
    return analysis->node_results[node_index].status == NODE_STATUS_PASSED;
}

static bool are_switch_peers_on_all_rails(const struct stage_analysis *analysis, int first,
                                          int second)
{
    return are_switch_peers(analysis, first, second, ALL_RAILS);
}

static bool are_in_same_class(const struct stage_analysis *analysis, int first, int second)
{
    return analysis->check->nodes[first].node_class == analysis->check->nodes[second].node_class;
}

static bool are_different_nodes(const struct stage_analysis *, int first, int second)
{
    return first != second;
}

void pair_adjacent_nodes(const struct stage_analysis *analysis, struct round *round)
{
    static bool (*const criteria[])(const struct stage_analysis *, int, int) = {
        are_switch_peers_on_all_rails, are_in_same_class, are_different_nodes};
    CLEANUP(pairing_state_free) struct pairing_state state = create_pairing_state(analysis, round);
    for (size_t i = 0; i < COUNT_OF(criteria); i++) {
        int unpaired_position = NO_INDEX;
        for (int position = 0; position < state.node_count; position++) {
            if (state.is_paired[position])
                continue;
            bool is_match =
                unpaired_position != NO_INDEX &&
                can_pair_positions(&state, unpaired_position, position) &&
                criteria[i](analysis, state.nodes[unpaired_position], state.nodes[position]);
            if (is_match)
                add_pair(&state, unpaired_position, position);
            unpaired_position = is_match ? NO_INDEX : position;
        }
    }
}

bool has_single_same_switch_slow_trial(const struct node_result *result)
{
    return !result->has_hard_failure && result->same_switch_failure_count == 1;
}

bool has_enough_reference_peers(const struct node_result *result)
{
    return result->reference_peer_count >= MIN_REFERENCE_PEER_COUNT;
}

/* Scores the node at `peer_index` as a peer for a retest of the node at `node_index`. The two have
 * run together in `shared_round_count` rounds; a higher count never raises the score. */
static int score_peer(const struct stage_analysis *analysis, int node_index, int peer_index,
                      int shared_round_count)
{
    const struct node_result *result = &analysis->node_results[node_index];
    const struct node_result *peer_result = &analysis->node_results[peer_index];
    bool is_switch_peer = are_switch_peers(analysis, node_index, peer_index, result->rail_index);
    int bonus = (has_node_passed(analysis, peer_index) ? BONUS_PASSED_ALL_RAILS : 0) +
                (is_switch_peer ? BONUS_SAME_SWITCH : 0) +
                MAX(0, BONUS_NO_SHARED_ROUNDS - shared_round_count);
    int penalty = are_in_same_class(analysis, node_index, peer_index) ? 0 : PENALTY_OTHER_HARDWARE;
    if (has_passed_on_rail(analysis, peer_index, result->rail_index)) {
        /* A node first collects its reference peers, and then runs on its own switch. */
        int score = has_enough_reference_peers(result) && is_switch_peer ? SCORE_SWITCH_PEER
                    : shared_round_count == 0                            ? SCORE_NEW_REFERENCE
                                                                         : SCORE_KNOWN_REFERENCE;
        return score - penalty + bonus;
    }
    /* Two healthy nodes behind one slow uplink fail with every peer but each other. */
    bool may_share_uplink =
        has_enough_reference_peers(result) && has_enough_reference_peers(peer_result);
    bool is_repeat_useful =
        may_share_uplink && is_switch_peer && has_single_same_switch_slow_trial(result);
    if ((shared_round_count > 0 && !is_repeat_useful) || peer_result->status == NODE_STATUS_FAULTY)
        return bonus;
    return (may_share_uplink ? SCORE_SHARED_UPLINK : SCORE_NEW_FAILING_PEER) - penalty + bonus;
}

/* Returns the position of the unpaired node with the highest score for the node at `position`, or
 * NO_INDEX if none reaches `min_score`. Of equal scores, the nearest is chosen. */
static int find_best_peer(const struct pairing_state *state, int position, int min_score)
{
    const struct stage_analysis *analysis = state->analysis;
    int node_index = state->nodes[position];
    int best_position = NO_INDEX, best_score = min_score - 1, candidate_count = 0;
    for (int distance = 1; distance < state->node_count && candidate_count < MAX_CANDIDATE_COUNT;
         distance++)
        for (int peer_position = position - distance; peer_position <= position + distance;
             peer_position += 2 * distance) {
            if (peer_position < 0 || peer_position >= state->node_count ||
                state->is_paired[peer_position] ||
                !can_pair_positions(state, position, peer_position))
                continue;
            int peer_index = state->nodes[peer_position];
            candidate_count +=
                has_node_passed(analysis, peer_index) || distance > MAX_PASSED_ONLY_DISTANCE;
            /* get_pair_history() is expensive, so first test the upper bound of the score. */
            if (score_peer(analysis, node_index, peer_index, 0) <= best_score)
                continue;
            int score = score_peer(analysis, node_index, peer_index,
                                   get_pair_history(analysis, node_index, peer_index).round_count);
            if (score > best_score) {
                best_position = peer_position;
                best_score = score;
            }
        }
    return best_position;
}

/* Orders the requests by priority. An untested node comes early because it has missed a round, and
 * so has the fewest left in which to be flagged. Fewer failures come first, so that no node is left
 * out indefinitely. Then the slowest do, so that a marginal node takes no faulty node's peer. */
static int compare_retest_requests(const void *left, const void *right)
{
    const struct retest_request *a = left, *b = right;
    if (a->mode != b->mode)
        return (int)b->mode - (int)a->mode;
    if (a->evidence_gap != b->evidence_gap)
        return (int)b->evidence_gap - (int)a->evidence_gap;
    if (a->failure_count != b->failure_count)
        return a->failure_count - b->failure_count;
    if (a->best_value != b->best_value)
        return a->best_value < b->best_value ? -1 : 1;
    return a->position - b->position;
}

static enum evidence_gap get_evidence_gap(const struct node_result *result)
{
    if (result->status == NODE_STATUS_UNTESTED)
        return GAP_UNTESTED;
    return has_enough_reference_peers(result) ? GAP_NONE : GAP_REFERENCE_PEERS;
}

static void assign_peers(struct pairing_state *state, const struct retest_request *requests,
                         int request_count, int min_score)
{
    for (int i = 0; i < request_count; i++) {
        if (state->is_paired[requests[i].position])
            continue;
        int peer_position = find_best_peer(state, requests[i].position, min_score);
        if (peer_position != NO_INDEX)
            add_pair(state, requests[i].position, peer_position);
    }
}

void pair_nodes_for_retest(const struct stage_analysis *analysis, const enum retest_mode *modes,
                           struct round *round)
{
    CLEANUP(pairing_state_free) struct pairing_state state = create_pairing_state(analysis, round);
    AUTO_FREE struct retest_request *requests = xcalloc((size_t)state.node_count, sizeof *requests);
    int request_count = 0;
    for (int position = 0; position < state.node_count; position++) {
        int node_index = state.nodes[position];
        const struct node_result *result = &analysis->node_results[node_index];
        if (modes[node_index] != RETEST_NONE)
            requests[request_count++] = (struct retest_request){
                .position = position,
                .mode = modes[node_index],
                .evidence_gap = get_evidence_gap(result),
                .failure_count = MAX(result->failure_count, MIN_SORT_KEY_FAILURE_COUNT),
                .best_value = result->best_value,
            };
    }
    qsort(requests, (size_t)request_count, sizeof *requests, compare_retest_requests);
    assign_peers(&state, requests, request_count, MIN_USEFUL_SCORE);
    assign_peers(&state, requests, request_count, 0);
}

void pair_round_robin(const struct stage_analysis *analysis, int rotation_index,
                      struct round *round)
{
    CLEANUP(pairing_state_free) struct pairing_state state = create_pairing_state(analysis, round);
    /* The circle method: among an odd number of positions, those whose sum is `rotation_index`
     * modulo that number form a pair. The one that maps to itself gets the extra node, if any. */
    int circle_size = (state.node_count - 1) | 1;
    for (int position = 0; position < circle_size; position++) {
        int peer_position = (rotation_index + circle_size - position) % circle_size;
        if (position < peer_position)
            add_pair(&state, position, peer_position);
        else if (position == peer_position && circle_size < state.node_count)
            add_pair(&state, position, circle_size);
    }
}

static bool is_unpaired_and_passed(const struct pairing_state *state, int position)
{
    return !state->is_paired[position] && has_node_passed(state->analysis, state->nodes[position]);
}

void add_untested_pairs(const struct stage_analysis *analysis, int distance, struct round *round)
{
    CLEANUP(pairing_state_free) struct pairing_state state = create_pairing_state(analysis, round);
    for (int position = 0; position < state.node_count; position++) {
        int peer_position = (position + distance) % state.node_count;
        if (peer_position == position || !is_unpaired_and_passed(&state, position) ||
            !is_unpaired_and_passed(&state, peer_position))
            continue;
        struct pair_history history =
            get_pair_history(analysis, state.nodes[position], state.nodes[peer_position]);
        if (history.round_count == 0)
            add_pair(&state, position, peer_position);
    }
}

void repeat_failed_pairs(const struct stage_analysis *analysis, struct round *round)
{
    const struct check *check = analysis->check;
    AUTO_FREE bool *is_paired = xcalloc((size_t)check->node_count, sizeof *is_paired);
    FOR_EACH_STAGE_TRIAL (i, check, analysis->stage) {
        if (analysis->trial_passed[i])
            continue;
        const int *pair = get_trial_group(check, &check->trials[i])->nodes;
        if (is_paired[pair[0]] || is_paired[pair[1]] || !has_node_passed(analysis, pair[0]) ||
            !has_node_passed(analysis, pair[1]) ||
            get_pair_history(analysis, pair[0], pair[1]).round_count != 1)
            continue;
        is_paired[pair[0]] = is_paired[pair[1]] = true;
        round_add_group(round, pair, 2);
    }
}

bool has_passed_switch_peer(const struct stage_analysis *analysis, int node_index)
{
    const struct check *check = analysis->check;
    int rail_index = analysis->node_results[node_index].rail_index;
    /* Without a topology, this avoids a search of all nodes for each suspect. */
    if (get_switch_id(&check->nodes[node_index].topology, rail_index) == UNKNOWN_SWITCH)
        return false;
    for (int i = 0; i < check->node_count; i++)
        if (has_node_passed(analysis, i) && are_switch_peers(analysis, node_index, i, rail_index))
            return true;
    return false;
}
