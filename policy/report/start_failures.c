/* The failures of nodes whose workers do not run. */
#include "policy/report/start_failures.h"

#include "policy/analysis/small_job.h"
#include "policy/report/result_text.h"

/* The caller frees the result. */
static char *format_start_error(const struct check *check, const struct start_record *record)
{
    const struct trial *trial = &check->trials[record->trial_index];
    if (!record->is_pending)
        return format_trial_error_without_node(check, trial);
    char *text = xformat("the start did not finish within %.0f s", record->attempt_seconds);
    if (trial->detail) {
        AUTO_FREE char *error_text = format_trial_error_without_node(check, trial);
        xappend(&text, " (%s)", error_text);
    }
    return text;
}

/* A failure that only its repetition makes a node's own has the same cause whatever its symptoms.
 */
static symptom_set get_flagged_start_symptoms(const struct verdict_builder *builder, int node_index)
{
    symptom_set symptoms = collect_start_symptoms(builder->analysis, node_index);
    if (builder->analysis->start_records[node_index].rule == RULE_START_FAILS_REPEATEDLY)
        symptom_set_add_all(&symptoms,
                            SYMPTOM_SET(SYMPTOM_START_FAILS_REPEATEDLY, SYMPTOM_HARD_FAILURE));
    return symptoms;
}

struct flagged_node create_flagged_start(const struct verdict_builder *builder, int node_index)
{
    const struct check *check = builder->check;
    const struct start_record *record = &builder->analysis->start_records[node_index];
    const struct cause *cause = find_cause(get_flagged_start_symptoms(builder, node_index));
    return (struct flagged_node){
        .node_index = node_index,
        .stage = STAGE_START,
        .is_faulty = record->result == START_RESULT_FAULTY,
        .cause = cause,
        .slurm_gpu_index = get_slurm_gpu_index(
            &check->nodes[node_index], check->trials[record->trial_index].reporter_local_gpu_index),
        .reason = xstrdup(cause->description),
        .evidence = format_start_error(check, record),
    };
}

/* Returns symptoms that select a cause which the check owns, so that the verdict is "unknown". */
static symptom_set get_inconclusive_start_symptoms(const struct verdict_builder *builder,
                                                   int node_index)
{
    symptom_set symptoms = collect_start_symptoms(builder->analysis, node_index);
    return find_cause(symptoms)->owner == OWNER_CHECK ? symptoms : SYMPTOM_SET(SYMPTOM_AT_START);
}

void evaluate_starts(struct verdict_builder *builder)
{
    const struct check *check = builder->check;
    const struct start_record *records = builder->analysis->start_records;
    int failed_node_count = summarize_starts(check, records).failed_node_count;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        const struct start_record *record = &records[node_index];
        if (record->failure_count == 0)
            continue;
        AUTO_FREE char *error_text = format_start_error(check, record);
        char *summary = xformat("%s: %s", check->nodes[node_index].name, error_text);
        if (record->result < START_RESULT_SUSPECT) {
            add_unattributed_failure(builder, RULE_START_INCONCLUSIVE,
                                     get_inconclusive_start_symptoms(builder, node_index),
                                     node_index, summary);
            continue;
        }
        symptom_set symptoms = get_flagged_start_symptoms(builder, node_index);
        /* An error of the node's own hardware is no fault of the site if any peer has started. */
        bool is_own_error = record->result == START_RESULT_FAULTY && !record->is_pending &&
                            failed_node_count < check->node_count;
        if (is_site_wide_failure(failed_node_count, check->node_count, 1) && !is_own_error)
            symptom_set_add(&symptoms, SYMPTOM_ON_MOST_NODES);
        add_flagged_node(builder, record->rule, create_flagged_start(builder, node_index), symptoms,
                         summary);
    }
}
