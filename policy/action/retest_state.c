/* Collects the evidence on a suspect from its history and from reports. */
#include "policy/action/retest_state.h"

#include <sys/param.h>

static void add_unique_name(struct strings *list, const char *name)
{
    if (!strings_contain(list, name))
        strings_add(list, xstrdup(name));
}

static void add_unique_names(struct strings *list, const struct strings *names)
{
    for (int i = 0; i < names->count; i++)
        add_unique_name(list, names->items[i]);
}

/* If several rails are faulty, each check may name another one, so all rails count together. */
static void add_prior_failures(struct retest_state *state, const struct prior_results *prior)
{
    for (int i = 0; prior && i < prior->failure_count; i++) {
        const struct prior_failure *failure = &prior->failures[i];
        if (failure->stage != state->signature.stage || failure->check_count == 0)
            continue;
        state->failed_check_count +=
            state->basis == RETEST_FOR_FAILURE ? failure->user_job_count : failure->check_count;
        state->flagged_check_count += failure->check_count;
        state->first_failure_time = MIN(state->first_failure_time, failure->first_time);
        add_unique_names(&state->earlier_reference_peers, &failure->reference_peers);
    }
}

struct retest_state create_retest_state(const struct report *report,
                                        const struct flagged_entry *suspect,
                                        enum retest_basis basis, double now)
{
    struct retest_state state = {
        .suspect = xstrdup(suspect->node_name),
        .signature = get_failure_signature(suspect),
        .basis = basis,
        .start_time = now,
        .failed_check_count = 1,
        .flagged_check_count = 1,
        .first_failure_time = (int64_t)now,
    };
    const struct inventory_entry *node = report_find_node(report, suspect->node_name);
    add_prior_failures(&state, node ? node->prior : nullptr);
    add_unique_name(&state.tested_nodes, state.suspect);
    if (basis == RETEST_FOR_FAILURE) {
        add_unique_names(&state.earlier_reference_peers, &suspect->reference_peers);
        add_unique_names(&state.tested_nodes, &suspect->failed_peers);
    }
    add_unique_names(&state.tested_nodes, &state.earlier_reference_peers);
    return state;
}

void restore_earlier_evidence(struct retest_state *state, const struct drain_record *record)
{
    const struct failure_record *failure = &record->failure;
    if (state->failed_check_count <= 1 || failure->status != FAILURE_UNRESOLVED ||
        failure->signature.stage != state->signature.stage ||
        (double)failure->time < get_first_failure_time(state))
        return;
    add_unique_names(&state->tested_nodes, &failure->tested_peers);
    state->similar_peer_count = MAX(state->similar_peer_count, failure->similar_peer_count);
    state->has_same_switch_reference_peer |= failure->has_same_switch_reference_peer;
}

bool has_stronger_prior_failure(const struct report *report, const struct retest_state *state)
{
    const struct inventory_entry *node = report_find_node(report, state->suspect);
    int count = state->basis == RETEST_FOR_FAILURE ? state->failed_check_count : 1;
    for (int i = 0; node && node->prior && i < node->prior->failure_count; i++)
        if (node->prior->failures[i].user_job_count >= count)
            return true;
    return state->basis == RETEST_FOR_THRESHOLD;
}

static void record_failure(struct retest_state *state, const struct report *report,
                           const struct flagged_entry *entry)
{
    state->signature = get_failure_signature(entry);
    if (state->basis != RETEST_FOR_FAILURE && !entry->threshold_miss.is_never_met) {
        state->basis = RETEST_FOR_FAILURE;
        state->failed_check_count = 1;
        state->first_failure_time = 0;
    }
    for (int i = 0; i < entry->reference_peers.count; i++) {
        const char *peer = entry->reference_peers.items[i];
        if (!state->has_matched_peers || report_is_node_healthy(report, peer))
            add_unique_name(&state->reference_peers, peer);
    }
}

void record_retest_job(struct retest_state *state, const struct report *report)
{
    state->job_count++;
    /* A check without a verdict has not tested its peers. */
    if (report->verdict == VERDICT_UNKNOWN)
        return;
    for (int i = 0; i < report->node_count; i++)
        add_unique_name(&state->tested_nodes, report->nodes[i].name);
    const struct flagged_entry *entry = report_find_suspect(report, state->suspect);
    if (entry) {
        record_failure(state, report, entry);
    } else if (!state->has_flagged_peer) { /* two faulty nodes of three make every pair fail */
        state->uniform_failure_count += report->fault_domain == FAULT_DOMAIN_SITE ||
                                        report->fault_domain == FAULT_DOMAIN_FABRIC;
        /* Under a threshold that no node meets, a suspect that matched its peers once and is slower
         * later has met congestion. So from now on, a reference peer must meet the threshold. */
        state->has_matched_peers = true;
    }
}

bool has_suspect_passed(const struct retest_state *state, const struct report *report)
{
    /* A check skips some tests of pairs, such as that of NVLink between different cliques. */
    return report_is_node_healthy(report, state->suspect) &&
           (get_stage(state->signature.stage)->scope != SCOPE_RAIL ||
            has_passed_stage(report_find_node(report, state->suspect), state->signature.stage));
}

bool has_reference_peer(const struct retest_state *state)
{
    return state->reference_peers.count > 0 || state->earlier_reference_peers.count > 0;
}

struct strings list_all_reference_peers(const struct retest_state *state)
{
    struct strings peers = strings_copy(&state->earlier_reference_peers);
    add_unique_names(&peers, &state->reference_peers);
    return peers;
}

double get_first_failure_time(const struct retest_state *state)
{
    return state->first_failure_time != 0 ? (double)state->first_failure_time : state->start_time;
}

bool can_stage_cross_uplinks(enum stage stage)
{
    return get_stage(stage)->link == LINK_NETWORK || get_stage(stage)->link == LINK_AUTOMATIC;
}

struct retest_state retest_state_copy(const struct retest_state *state)
{
    struct retest_state copy;
    schema_copy(&retest_state_schema, state, &copy);
    return copy;
}

void retest_state_free(struct retest_state *state)
{
    schema_free(&retest_state_schema, state);
}
