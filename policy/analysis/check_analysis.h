/* The analysis of all trials and inventories of a check. It is the input of both the planner and
 * the verdict, and is recomputed after every round. The stage descriptors determine which stages
 * are analyzed in which way, and which nodes participate. */
#pragma once

#include "policy/analysis/causes.h"
#include "policy/analysis/collective_analysis.h"
#include "policy/analysis/inventory_diff.h"
#include "policy/analysis/stage_analysis.h"
#include "policy/analysis/start_analysis.h"

struct check_analysis {
    const struct check *check;
    bool has_ended; /* no further round will run */
    /* By node index. */
    struct start_record *start_records;
    struct inventory_diff *inventory_diffs;
    bool *has_inventory_fault; /* it has a cause that fails a node */

    /* By stage: the job's size allows it, and it has a test to run or a fault to search for. */
    bool is_stage_required[STAGE_COUNT];
    /* By stage. Read them with get_stage_analysis() and get_collective_analysis(). */
    struct stage_analysis stages[STAGE_COUNT];
    struct collective_analysis collectives[STAGE_COUNT];
    /* The `hard_failure_trial_index` of the first collective stage that has one, or NO_INDEX. */
    int failed_collective_trial_index;
};

/* Overwrites `analysis` with that of `check`, which has ended. It points to `check`, and is valid
 * until that changes. Free it with check_analysis_free(). */
void analyze_check(struct check_analysis *analysis, const struct check *check);

/* Does what analyze_check() does, for a `check` that may run more rounds. A single failure then
 * flags no node, and only nodes whose workers run participate in a stage. */
void analyze_running_check(struct check_analysis *analysis, const struct check *check);

/* Frees what `analysis` owns. Its check must still exist. */
void check_analysis_free(struct check_analysis *analysis);

/* Returns the analysis of `stage`, or null unless the stage has EVALUATION_PER_NODE. */
static inline const struct stage_analysis *get_stage_analysis(const struct check_analysis *analysis,
                                                              enum stage stage)
{
    return get_stage(stage)->evaluation == EVALUATION_PER_NODE ? &analysis->stages[stage] : nullptr;
}

/* Returns the analysis of `stage`, or null unless the stage has EVALUATION_PER_GROUP. */
static inline const struct collective_analysis *
get_collective_analysis(const struct check_analysis *analysis, enum stage stage)
{
    return get_stage(stage)->evaluation == EVALUATION_PER_GROUP ? &analysis->collectives[stage]
                                                                : nullptr;
}

/* Returns true if every participant and every group of the regular stages has a result that needs
 * no repeat. A fault search need not be complete. */
bool is_check_complete(const struct check_analysis *analysis);

/* Returns true if `node_index` has completed all per-node tests that the job allows, and neither
 * they nor its inventory indicate a fault. */
bool is_node_healthy(const struct check_analysis *analysis, int node_index);

/* Returns true if is_regression_shared() holds for any stage. */
bool have_most_nodes_regressed(const struct check_analysis *analysis);

/* Returns true if the peers of `node_index` have regressed together since it met a baseline. */
bool does_baseline_predate_shared_regression(const struct check_analysis *analysis, int node_index);

/* Returns the symptoms that `node_index` reported, and those from comparing its inventory. */
symptom_set get_inventory_symptoms(const struct check_analysis *analysis, int node_index);

/* Returns get_inventory_symptoms(), and the symptoms from retries with a feature disabled. */
symptom_set collect_node_symptoms(const struct check_analysis *analysis, int node_index);

/* Returns the symptoms that explain why the workers of `node_index` do not run. Its start record
 * must have a positive `failure_count`. */
symptom_set collect_start_symptoms(const struct check_analysis *analysis, int node_index);

/* Returns the symptoms for the type of a failure that ended with `outcome`. OUTCOME_OK gives
 * SYMPTOM_SLOW, and OUTCOME_INCONCLUSIVE none. */
symptom_set get_outcome_symptoms(enum outcome outcome);

/* Returns the symptoms for the location and the type of the failure of `trial`. */
symptom_set get_trial_symptoms(const struct check *check, const struct trial *trial);

/* Returns the step that `trial` was running when it ended: the first if it was still connecting,
 * and the last if it completed all. `check` owns the step. */
const struct step *get_failed_step(const struct check *check, const struct trial *trial);
