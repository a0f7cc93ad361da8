/* Matches the symptoms of a run of nccl-tests with the table of causes. */
#include "policy/nccl_tests/findings.h"

#include <string.h>

#include "policy/analysis/check_analysis.h"
#include "policy/report/report_builder.h"

/* Returns the symptoms that follow from the outcome and the speed of `run`. */
static symptom_set get_result_symptoms(const struct perf_run *run, bool is_slow)
{
    symptom_set symptoms = SYMPTOM_SET(SYMPTOM_LOG_ONLY);
    if (get_perf_run_outcome(run) != OUTCOME_OK)
        symptom_set_add_all(&symptoms, get_outcome_symptoms(get_perf_run_outcome(run)));
    if (is_slow)
        symptom_set_add(&symptoms, SYMPTOM_SLOW);
    if (get_perf_run_node_count(run) == 1)
        symptom_set_add(&symptoms, SYMPTOM_INTRA_NODE);
    return symptoms;
}

/* The gate's rounds show where a fault is and on how many nodes. A single run cannot, so a cause
 * that needs such symptoms is assumed to have them. */
static bool matches_at_any_location(const struct cause *cause, symptom_set symptoms)
{
    symptom_set location_symptoms =
        SYMPTOM_SET(SYMPTOM_AT_START, SYMPTOM_INTRA_NODE, SYMPTOM_ON_RAIL, SYMPTOM_ON_MOST_NODES);
    symptom_set_add_all(&symptoms,
                        symptom_set_intersection(get_required_symptoms(cause), location_symptoms));
    return cause_matches(cause, symptoms);
}

static const struct log_excerpt *find_evidence(const struct perf_run *run,
                                               const struct cause *cause)
{
    for (int i = 0; i < run->evidence_count; i++)
        if (symptom_set_contains_any(run->evidence[i].symptoms, get_required_symptoms(cause)))
            return &run->evidence[i];
    return nullptr;
}

static void add_finding(struct perf_finding_list *findings, const struct perf_run *run,
                        int run_number, const struct cause *cause)
{
    *PUSH(findings->items, findings->count) = (struct perf_finding){
        create_cause_text(cause), run_number, copy_log_excerpt(find_evidence(run, cause))};
}

/* Returns true if an item of `findings` from `start_index` on has the id of `cause`. */
static bool has_finding(const struct perf_finding_list *findings, int start_index,
                        const struct cause *cause)
{
    for (int i = start_index; i < findings->count; i++)
        if (strcmp(findings->items[i].cause.id, cause->id) == 0)
            return true;
    return false;
}

void add_run_findings(struct perf_finding_list *findings, const struct perf_run *run,
                      int run_number, bool is_slow)
{
    /* Messages without a run are assumed to come from a failure. */
    symptom_set result_symptoms = run_number > 0
                                      ? get_result_symptoms(run, is_slow)
                                      : SYMPTOM_SET(SYMPTOM_LOG_ONLY, SYMPTOM_HARD_FAILURE);
    bool has_failed =
        symptom_set_contains_any(result_symptoms, SYMPTOM_SET(SYMPTOM_HARD_FAILURE, SYMPTOM_SLOW));
    symptom_set logged_symptoms = run->nccl.symptoms;
    if (run->has_mixed_models)
        symptom_set_add(&logged_symptoms, SYMPTOM_MIXED_MODELS);

    int start_index = findings->count;
    bool is_explained = false;
    for (const struct cause *cause = causes; cause < causes + cause_count; cause++) {
        if (!symptom_set_contains_any(logged_symptoms, get_required_symptoms(cause)) ||
            (cause->effect == CAUSE_EXPLAINS_FAILURE && !has_failed) ||
            !matches_at_any_location(cause, symptom_set_union(logged_symptoms, result_symptoms)) ||
            has_finding(findings, start_index, cause))
            continue;
        add_finding(findings, run, run_number, cause);
        is_explained |= cause->effect != CAUSE_WARNS;
    }
    /* Wrong data is always reported, and any other failure if no message explains it. */
    if (run_number > 0 && (symptom_set_contains(result_symptoms, SYMPTOM_WRONG_DATA) ||
                           (has_failed && !is_explained)))
        add_finding(findings, run, run_number, find_cause(result_symptoms));
}
