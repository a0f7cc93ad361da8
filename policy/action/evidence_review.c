/* The rules that weaken a report's evidence against nodes. */
#include "policy/action/evidence_review.h"

#include <math.h>
#include <string.h>

#include "policy/action/contention.h"
#include "policy/action/peer_candidates.h"

/* So many histories show whether the partition has met a threshold. Each is a file to read. */
enum { MAX_BEST_VALUE_NODE_COUNT = 16 };

/* How far a healthy node may be below the best value ever, in multiples of the margin that it may
 * be below the median of its peers. */
static constexpr double BEST_VALUE_MARGIN_RATIO = 5.0 / 3;

static bool has_slow_suspect(const struct report *report)
{
    for (int i = 0; i < report->suspect_count; i++)
        if (report->suspects[i].is_only_slow)
            return true;
    return false;
}

/* Returns the partition's nodes that are like the first suspect. The caller frees the list. */
static struct strings list_partition_nodes(const struct procedure_context *context)
{
    return snapshot_list_same_type_names(context->snapshot, context->report->suspects[0].node_name);
}

static enum review_step load_drain_records(const struct procedure_context *context)
{
    if (!has_slow_suspect(context->report))
        return REVIEW_LOAD_OTHER_JOBS;
    /* Without the topology, a finding explains only the slowness of its own node. */
    add_best_effort_action(context->actions, ACTION_LOAD_TOPOLOGY, nullptr);
    add_action(context->actions, ACTION_LOAD_DRAIN_RECORDS, nullptr)->nodes =
        list_partition_nodes(context);
    return REVIEW_APPLY_DRAIN_RECORDS;
}

static void clear_all_suspects(const struct procedure_context *context, const char *note)
{
    add_suspect_clearance(context->actions, context->report, FAULT_DOMAIN_SITE);
    add_action(context->actions, ACTION_RECORD_NOTE, nullptr)->text = xstrdup(note);
}

void add_threshold_clearance(const struct procedure_context *context)
{
    clear_all_suspects(context, "no node is flagged, as other nodes may miss this threshold too");
}

/* Returns true if the job is too small to tell whether its threshold is too high. */
static bool have_all_nodes_missed_threshold(const struct procedure_context *context)
{
    const struct report *report = context->report;
    for (int i = 0; i < report->suspect_count; i++)
        if (report->suspects[i].threshold_miss.threshold == 0)
            return false;
    return report->suspect_count == context->snapshot->request.nodes->count &&
           !report->has_hard_failure;
}

static bool is_miss_shared(const struct cluster_snapshot *snapshot,
                           const struct missed_threshold *miss)
{
    for (int i = 0; i < snapshot->drain_record_count; i++)
        if (has_recent_threshold_miss(&snapshot->drain_records[i], (time_t)snapshot->now,
                                      snapshot->request.directives_digest, miss))
            return true;
    return false;
}

static bool are_all_misses_shared(const struct procedure_context *context)
{
    for (int i = 0; i < context->report->suspect_count; i++)
        if (!is_miss_shared(context->snapshot, &context->report->suspects[i].threshold_miss))
            return false;
    return true;
}

static enum review_step load_best_value(const struct procedure_context *context)
{
    CLEANUP(strings_free) struct strings names = list_partition_nodes(context);
    struct action *action = add_action(context->actions, ACTION_LOAD_BEST_VALUE, nullptr);
    action->threshold_miss = context->report->suspects[0].threshold_miss;
    int stride = 1 + (names.count - 1) / MAX_BEST_VALUE_NODE_COUNT;
    for (int i = 0; i < names.count; i++)
        if (i % stride == 0 || strings_contain(context->snapshot->request.nodes, names.items[i]))
            strings_add(&action->nodes, xstrdup(names.items[i]));
    return REVIEW_APPLY_BEST_VALUE;
}

/* `record_names` are the nodes of the snapshot's drain records. A finding applies to its own node,
 * and to the others on its switch. */
static bool is_explained_by_uplink(const struct procedure_context *context,
                                   const struct strings *record_names,
                                   const struct flagged_entry *entry)
{
    const struct cluster_snapshot *snapshot = context->snapshot;
    if (!entry->is_only_slow ||
        has_same_switch_peer(context->report, snapshot, entry, &entry->failed_peers))
        return false;
    struct failure_signature signature = get_failure_signature(entry);
    for (int i = 0; i < record_names->count; i++)
        if (is_behind_slow_uplink(&snapshot->drain_records[i], (time_t)snapshot->now, &signature) &&
            (strcmp(record_names->items[i], entry->node_name) == 0 ||
             has_same_switch_peer(context->report, snapshot, entry,
                                  &(struct strings){&record_names->items[i], 1})))
            return true;
    return false;
}

static bool was_slow_only_with(const struct flagged_entry *entry, const struct strings *node_names)
{
    for (int i = 0; i < entry->failed_peers.count; i++)
        if (!strings_contain(node_names, entry->failed_peers.items[i]))
            return false;
    return entry->is_only_slow && entry->failed_peers.count > 0;
}

/* A slow uplink also explains the slowness of the peers on its other side. */
static void clear_suspects_behind_slow_uplinks(const struct procedure_context *context)
{
    const struct report *report = context->report;
    CLEANUP(strings_free) struct strings record_names = list_partition_nodes(context);
    CLEANUP(strings_free) struct strings explained = {};
    for (int i = 0; i < report->suspect_count; i++)
        if (is_explained_by_uplink(context, &record_names, &report->suspects[i]))
            strings_add(&explained, xstrdup(report->suspects[i].node_name));
    if (explained.count == 0)
        return;
    struct action *action = add_action(context->actions, ACTION_CLEAR_SUSPECTS, nullptr);
    action->fault_domain = FAULT_DOMAIN_FABRIC;
    for (int i = 0; i < report->suspect_count; i++)
        if (strings_contain(&explained, report->suspects[i].node_name) ||
            was_slow_only_with(&report->suspects[i], &explained))
            strings_add(&action->nodes, xstrdup(report->suspects[i].node_name));
    for (int i = 0; i < explained.count; i++)
        add_action(context->actions, ACTION_RECORD_SLOW_UPLINK, explained.items[i]);
}

static enum review_step apply_drain_records(const struct procedure_context *context)
{
    clear_suspects_behind_slow_uplinks(context);
    return context->actions->count == 0 && have_all_nodes_missed_threshold(context)
               ? load_best_value(context)
               : REVIEW_LOAD_OTHER_JOBS;
}

/* A best value may be one lucky sample, so it counts only if `entry` is clearly below it. */
static bool has_partition_met_threshold(const struct flagged_entry *entry, double best_value)
{
    const struct missed_threshold *miss = &entry->threshold_miss;
    if (!miss->is_never_met)
        best_value = fmax(best_value, miss->threshold);
    enum stage stage = get_stage(entry->stage)->min_peer_margin > 0 ? entry->stage : STAGE_RAIL;
    double margin = BEST_VALUE_MARGIN_RATIO * get_stage(stage)->min_peer_margin;
    return best_value >= miss->threshold && miss->best_value < (1 - margin) * best_value;
}

/* If the partition has met the threshold, its other nodes may have recovered since they were seen
 * to miss it, so a retest job looks again. */
static enum review_step apply_best_value(const struct procedure_context *context,
                                         struct evidence_review *review)
{
    bool was_met =
        has_partition_met_threshold(&context->report->suspects[0], context->snapshot->best_value);
    bool is_shared = are_all_misses_shared(context);
    if (is_shared && !was_met) {
        clear_all_suspects(
            context,
            "other nodes have recently failed in the same way, so the threshold is too high");
        return REVIEW_DONE;
    }
    review->is_threshold_in_doubt = is_shared || !was_met;
    return REVIEW_LOAD_OTHER_JOBS;
}

static enum review_step load_other_jobs(const struct procedure_context *context)
{
    for (int i = 0; i < report_count_flagged(context->report); i++)
        if (report_get_flagged(context->report, i)->is_only_slow) {
            add_action(context->actions, ACTION_LOAD_OTHER_JOBS, nullptr);
            break;
        }
    return REVIEW_WEAKEN_EVIDENCE;
}

/* Either node may be null. */
static bool have_same_gpu_indexes(const struct inventory_entry *node,
                                  const struct inventory_entry *peer)
{
    for (int i = 0; node && peer && i < node->gpu_count && i < peer->gpu_count; i++)
        if (node->gpus[i].slurm_index != peer->gpus[i].slurm_index)
            return false;
    return true;
}

/* GPUs with different indexes may be on rails that are not connected to each other. */
static bool was_tested_across_rails(const struct report *report, const struct flagged_entry *entry)
{
    const struct inventory_entry *node = report_find_node(report, entry->node_name);
    for (int i = 0; i < entry->reference_peers.count; i++)
        if (!have_same_gpu_indexes(node, report_find_node(report, entry->reference_peers.items[i])))
            return true;
    return false;
}

/* If the other jobs cannot be read, there may be one. */
static enum review_step weaken_evidence(const struct procedure_context *context)
{
    const struct report *report = context->report;
    for (int i = 0; i < report_count_flagged(report); i++) {
        const struct flagged_entry *entry = report_get_flagged(report, i);
        bool is_contended = (entry->is_only_slow && context->error) ||
                            may_be_slowed_by_other_job(report, context->snapshot, entry);
        if (is_contended)
            add_action(context->actions, ACTION_RECORD_CONTENTION, entry->node_name);
        if (i < report->faulty_node_count &&
            (is_contended || was_tested_across_rails(report, entry)))
            add_action(context->actions, ACTION_DEMOTE_FAULTY_NODE, entry->node_name);
    }
    return REVIEW_DONE;
}

bool advance_evidence_review(const struct procedure_context *context,
                             struct evidence_review *review)
{
    switch (review->step) {
    case REVIEW_LOAD_DRAIN_RECORDS:
        review->step = load_drain_records(context);
        break;
    case REVIEW_APPLY_DRAIN_RECORDS:
        review->step = apply_drain_records(context);
        break;
    case REVIEW_APPLY_BEST_VALUE:
        review->step = apply_best_value(context, review);
        break;
    case REVIEW_LOAD_OTHER_JOBS:
        review->step = load_other_jobs(context);
        break;
    case REVIEW_WEAKEN_EVIDENCE:
        review->step = weaken_evidence(context);
        break;
    case REVIEW_DONE:
        break;
    }
    return review->step == REVIEW_DONE;
}

static bool has_rule(const struct flagged_entry *entry, enum isolation_rule rule)
{
    return strcmp(or_empty(entry->rule_id), get_rule_id(rule)) == 0;
}

enum retest_basis get_retest_basis(const struct report *report,
                                   const struct evidence_review *review,
                                   const struct flagged_entry *suspect)
{
    if (review->is_threshold_in_doubt)
        return RETEST_FOR_THRESHOLD;
    return report->verdict == VERDICT_UNKNOWN || has_rule(suspect, RULE_UPLINK_LOAD) ||
                   is_slowed_by_contention(report, suspect)
               ? RETEST_FOR_WEAK_EVIDENCE
               : RETEST_FOR_FAILURE;
}

/* These rules lack only evidence that other checks can add. The others doubt the failure itself, as
 * for a hang in a shortened check, or for a difference from one peer's inventory. */
static const enum isolation_rule conclusive_rules[] = {
    RULE_TOO_FEW_TRIALS,
    RULE_TOO_FEW_PEERS,
    RULE_UPLINK_NOT_EXCLUDED,
    RULE_SMALL_SHORTFALL,
    RULE_REGRESSION_POSSIBLY_SHARED,
};

bool is_failure_conclusive(const struct report *report, const struct flagged_entry *suspect)
{
    for (size_t i = 0; i < COUNT_OF(conclusive_rules); i++)
        if (has_rule(suspect, conclusive_rules[i]))
            return !was_tested_across_rails(report, suspect);
    return false;
}
