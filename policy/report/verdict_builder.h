/* A verdict under construction. The evaluators that verdict_rules.c lists add failures to it. */
#pragma once

#include "policy/analysis/check_analysis.h"
#include "policy/analysis/uplink_analysis.h"
#include "policy/report/verdict.h"

struct verdict_builder {
    const struct check_analysis *analysis;
    const struct check *check;
    const struct uplink_analysis *uplinks;
    struct verdict verdict; /* starts zeroed, which is VERDICT_PASS */
};

/* Returns Slurm's index of the GPU of `node` at `local_gpu_index`, or NO_INDEX if it has none. */
int get_slurm_gpu_index(const struct node *node, int local_gpu_index);

/* Returns the symptoms of `node_index`, and those for the location and type of the failure of
 * `trial`. */
symptom_set collect_failure_symptoms(const struct verdict_builder *builder,
                                     const struct trial *trial, int node_index);

/* Sets the verdict to `kind` and `fault_domain` by `rule`, if that is more severe than the current
 * one; among equals the first stays. Takes ownership of `summary`. */
void update_verdict(struct verdict_builder *builder, enum isolation_rule rule,
                    enum verdict_kind kind, enum fault_domain fault_domain, char *summary);

/* Adds `cause` as a finding that explains the verdict. `node_index` may be NO_INDEX. Returns the
 * finding, which is valid until the next one is added. */
struct finding *add_explanation(struct verdict_builder *builder, const struct cause *cause,
                                int node_index);

/* Adds `cause` as a finding that is only a warning, unless it already explains the verdict.
 * `node_index` may be NO_INDEX. Returns the same as add_explanation(). */
struct finding *add_warning(struct verdict_builder *builder, const struct cause *cause,
                            int node_index);

/* Records that most nodes have `miss`. Does nothing if it has no threshold. */
void add_shared_miss(struct verdict_builder *builder, struct missed_threshold miss);

/* Adds a failure that `rule` attributes to no node. `symptoms` select its cause and fault domain.
 * `node_index` is where it was observed, or NO_INDEX. Takes ownership of `summary`. */
void add_unattributed_failure(struct verdict_builder *builder, enum isolation_rule rule,
                              symptom_set symptoms, int node_index, char *summary);

/* Adds a failure that `rule` attributes to `flagged_node`. `symptoms` select its `cause` if that is
 * null. The node is not flagged, and the failure is added as unattributed, if `symptoms` has
 * SYMPTOM_ON_MOST_NODES (RULE_MOST_NODES_FAIL) or the cause's owner is not the node
 * (RULE_EXTERNAL_CAUSE). A node that is flagged twice keeps the entry with the stronger evidence.
 * Takes ownership of `summary` and of what `flagged_node` owns. */
void add_flagged_node(struct verdict_builder *builder, enum isolation_rule rule,
                      struct flagged_node flagged_node, symptom_set symptoms, char *summary);

/* Lists `suspect` by `rule` without changing the verdict: the evidence justifies a retest job, but
 * not stopping this one. It must have its `cause`. Takes ownership of what it owns. */
void list_tentative_suspect(struct verdict_builder *builder, enum isolation_rule rule,
                            struct flagged_node suspect);
