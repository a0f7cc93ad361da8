/* A verdict under construction. */
#include "policy/report/verdict_builder.h"

int get_slurm_gpu_index(const struct node *node, int local_gpu_index)
{
    bool is_valid = local_gpu_index >= 0 && local_gpu_index < node->gpu_count;
    return is_valid ? node->gpus[local_gpu_index].slurm_index : NO_INDEX;
}

symptom_set collect_failure_symptoms(const struct verdict_builder *builder,
                                     const struct trial *trial, int node_index)
{
    return symptom_set_union(collect_node_symptoms(builder->analysis, node_index),
                             get_trial_symptoms(builder->check, trial));
}

void update_verdict(struct verdict_builder *builder, enum isolation_rule rule,
                    enum verdict_kind kind, enum fault_domain fault_domain, char *summary)
{
    AUTO_FREE char *new_summary = summary;
    struct verdict *verdict = &builder->verdict;
    if (kind < verdict->kind || (kind == verdict->kind && fault_domain <= verdict->fault_domain))
        return;
    free(verdict->summary);
    verdict->summary = STEAL(new_summary);
    verdict->kind = kind;
    verdict->fault_domain = fault_domain;
    verdict->rule_id = get_rule_id(rule);
}

static struct finding *get_or_add_finding(struct verdict *verdict, const struct cause *cause)
{
    for (int i = 0; i < verdict->finding_count; i++)
        if (verdict->findings[i].cause == cause)
            return &verdict->findings[i];
    struct finding *finding = PUSH(verdict->findings, verdict->finding_count);
    *finding = (struct finding){.cause = cause, .owner = cause->owner};
    return finding;
}

static void add_finding_node(struct finding *finding, const struct check *check, int node_index)
{
    if (node_index != NO_INDEX)
        strings_add(&finding->node_names, xstrdup(check->nodes[node_index].name));
}

struct finding *add_explanation(struct verdict_builder *builder, const struct cause *cause,
                                int node_index)
{
    struct finding *finding = get_or_add_finding(&builder->verdict, cause);
    finding->explains_verdict = true;
    if (cause->owner == OWNER_NODE)
        finding->owner = OWNER_SITE;
    add_finding_node(finding, builder->check, node_index);
    return finding;
}

struct finding *add_warning(struct verdict_builder *builder, const struct cause *cause,
                            int node_index)
{
    struct finding *finding = get_or_add_finding(&builder->verdict, cause);
    if (!finding->explains_verdict)
        add_finding_node(finding, builder->check, node_index);
    return finding;
}

void add_shared_miss(struct verdict_builder *builder, struct missed_threshold miss)
{
    if (miss.threshold > 0)
        *PUSH(builder->verdict.shared_misses, builder->verdict.shared_miss_count) = miss;
}

void add_unattributed_failure(struct verdict_builder *builder, enum isolation_rule rule,
                              symptom_set symptoms, int node_index, char *summary)
{
    const struct cause *cause = find_cause(symptoms);
    add_explanation(builder, cause, node_index);
    if (cause->owner == OWNER_CHECK) {
        update_verdict(builder, rule, VERDICT_UNKNOWN, FAULT_DOMAIN_NONE, summary);
        return;
    }
    bool is_fabric =
        symptom_set_contains(symptoms, SYMPTOM_BETWEEN_PASSED_NODES) && cause->owner != OWNER_SITE;
    builder->verdict.has_hard_failure |= symptom_set_contains(symptoms, SYMPTOM_HARD_FAILURE);
    update_verdict(builder, rule, VERDICT_FAIL, is_fabric ? FAULT_DOMAIN_FABRIC : FAULT_DOMAIN_SITE,
                   summary);
}

/* Returns the rule that prevents flagging a node, or RULE_NONE. */
static enum isolation_rule find_overriding_rule(const struct cause *cause, symptom_set symptoms)
{
    /* Such a cause is read from the node's own hardware, and no setting can produce it. */
    if (cause->effect == CAUSE_FAILS_NODE)
        return RULE_NONE;
    if (symptom_set_contains(symptoms, SYMPTOM_ON_MOST_NODES))
        return RULE_MOST_NODES_FAIL;
    return cause->owner == OWNER_NODE ? RULE_NONE : RULE_EXTERNAL_CAUSE;
}

static bool has_stronger_evidence(const struct flagged_node *node, const struct flagged_node *other)
{
    if (node->is_faulty != other->is_faulty)
        return node->is_faulty;
    return !node->is_only_slow && other->is_only_slow;
}

/* Takes ownership of what `node` owns. */
static void store_flagged_node(struct verdict *verdict, struct flagged_node node)
{
    for (int i = 0; i < verdict->flagged_node_count; i++) {
        struct flagged_node *earlier = &verdict->flagged_nodes[i];
        if (earlier->node_index != node.node_index)
            continue;
        if (has_stronger_evidence(&node, earlier)) {
            flagged_node_free(earlier);
            *earlier = node;
        } else {
            flagged_node_free(&node);
        }
        return;
    }
    *PUSH(verdict->flagged_nodes, verdict->flagged_node_count) = node;
}

void add_flagged_node(struct verdict_builder *builder, enum isolation_rule rule,
                      struct flagged_node flagged_node, symptom_set symptoms, char *summary)
{
    if (!flagged_node.cause)
        flagged_node.cause = find_cause(symptoms);
    enum isolation_rule overriding_rule = find_overriding_rule(flagged_node.cause, symptoms);
    if (overriding_rule != RULE_NONE) {
        add_unattributed_failure(builder, overriding_rule, symptoms, flagged_node.node_index,
                                 summary);
        flagged_node_free(&flagged_node);
        return;
    }
    struct verdict *verdict = &builder->verdict;
    flagged_node.rule_id = get_rule_id(rule);
    flagged_node.is_only_slow = symptom_set_contains(symptoms, SYMPTOM_SLOW);
    verdict->has_hard_failure |= symptom_set_contains(symptoms, SYMPTOM_HARD_FAILURE);
    update_verdict(builder, rule, VERDICT_FAIL,
                   flagged_node.is_faulty ? FAULT_DOMAIN_NODE : FAULT_DOMAIN_UNRESOLVED, summary);
    store_flagged_node(verdict, flagged_node);
}

void list_tentative_suspect(struct verdict_builder *builder, enum isolation_rule rule,
                            struct flagged_node suspect)
{
    suspect.rule_id = get_rule_id(rule);
    store_flagged_node(&builder->verdict, suspect);
}
