/* Whether the workers of each node run, and the rules that classify a node whose workers do not. */
#include "policy/analysis/start_analysis.h"

#include <sys/param.h>

#include "policy/analysis/causes.h"
#include "policy/analysis/small_job.h"

/* A driver call hangs if it has taken this fraction of the Timeout directive. Without persistence
 * mode, a healthy one may take 30 s, which is half of the default. */
static constexpr double HANG_TIMEOUT_FRACTION = 0.7;
/* It also hangs after this multiple of the slowest start in persistence mode, but not before the
 * minimum. */
static constexpr double HANG_REFERENCE_FACTOR = 3;
static constexpr double MIN_HANG_SECONDS = 5;

/* The failed starts in a node's previous checks that make a fault of one that is only unfinished.
 * Two jobs lead to a retest job, whose whole Timeout lets NCCL fill its cache of compiled kernels.
 */
enum { MIN_PRIOR_UNFINISHED_START_COUNT = 3 };

static void record_start_trial(struct start_record *record, const struct trial *trial,
                               double round_start_time)
{
    if (!record->is_pending) {
        record->attempt_start_time = round_start_time;
        record->failure_count++;
    }
    record->attempt_seconds =
        round_start_time + trial->duration_seconds - record->attempt_start_time;
    record->is_pending = is_start_pending(trial);
    record->hard_failure_count += is_hard_failure(trial) && !record->is_pending;
    if (trial->outcome != OUTCOME_OK)
        return;
    record->failure_count = record->hard_failure_count = 0;
    record->has_started = true;
    record->start_seconds = MAX(record->start_seconds, record->attempt_seconds);
}

static void record_aborted_trial(struct start_record *record, const struct trial *trial,
                                 int trial_index)
{
    record->aborted_round_count += trial->round_index != record->last_aborted_round_index;
    record->last_aborted_round_index = trial->round_index;
    if (record->aborted_round_count < MAX_ABORTED_ROUND_COUNT)
        return;
    record->has_aborted = true;
    record->failure_count = MAX_START_FAILURE_COUNT;
    record->trial_index = trial_index;
}

static void record_round(const struct check *check, int round_index, double round_start_time,
                         struct start_record *records)
{
    const struct round *round = &check->rounds[round_index];
    for (int i = round->first_trial_index;
         i < check->trial_count && check->trials[i].round_index == round_index; i++) {
        const struct trial *trial = &check->trials[i];
        if (round->stage == STAGE_START) {
            struct start_record *record = &records[get_trial_group(check, trial)->nodes[0]];
            record_start_trial(record, trial, round_start_time);
            record->trial_index = i;
        } else if (is_trial_aborted(trial) && trial->reporter_node_index != NO_INDEX) {
            record_aborted_trial(&records[trial->reporter_node_index], trial, i);
        }
    }
}

struct start_record *collect_start_records(const struct check *check)
{
    struct start_record *records = xcalloc((size_t)check->node_count, sizeof *records);
    for (int node_index = 0; node_index < check->node_count; node_index++)
        records[node_index].trial_index = records[node_index].last_aborted_round_index = NO_INDEX;
    double time = 0;
    for (int round_index = 0; round_index < check->round_count; round_index++) {
        const struct round *round = &check->rounds[round_index];
        time += round->delay_seconds;
        if (round->disabled_feature == FEATURE_NONE)
            record_round(check, round_index, time, records);
        time += round->duration_seconds;
    }
    return records;
}

struct start_summary summarize_starts(const struct check *check, const struct start_record *records)
{
    struct start_summary summary = {};
    for (int i = 0; i < check->node_count; i++) {
        summary.failed_node_count += records[i].failure_count > 0;
        if (!symptom_set_contains(check->nodes[i].symptoms, SYMPTOM_NO_PERSISTENCE))
            summary.reference_start_seconds =
                MAX(summary.reference_start_seconds, records[i].start_seconds);
    }
    return summary;
}

static bool is_inside_driver(const struct check *check, const struct start_record *record)
{
    return record->is_pending && check->trials[record->trial_index].outcome == OUTCOME_HANG;
}

static bool is_start_hung(const struct check *check, const struct start_summary *summary,
                          const struct start_record *record)
{
    double min_seconds = HANG_TIMEOUT_FRACTION * get_unshortened_timeout(check);
    if (summary->reference_start_seconds > 0)
        min_seconds = MIN(min_seconds, MAX(MIN_HANG_SECONDS, HANG_REFERENCE_FACTOR *
                                                                 summary->reference_start_seconds));
    return is_inside_driver(check, record) && record->attempt_seconds >= min_seconds;
}

void discard_interrupted_restarts(const struct check *check, struct start_record *records)
{
    struct start_summary summary = summarize_starts(check, records);
    for (struct start_record *record = records; record < records + check->node_count; record++)
        if (record->has_started && record->is_pending && record->failure_count == 1 &&
            !is_start_hung(check, &summary, record)) {
            record->failure_count = 0;
            record->is_pending = false;
        }
}

bool is_waiting_for_fabric(const struct node *node)
{
    return symptom_set_contains_any(node->symptoms,
                                    SYMPTOM_SET(SYMPTOM_FABRIC_NOT_READY, SYMPTOM_FABRIC_STARTING));
}

bool has_transient_start_symptom(const struct node *node)
{
    return is_waiting_for_fabric(node) || symptom_set_contains(node->symptoms, SYMPTOM_GPU_FAULT);
}

/* The input of the rules. */
struct start_evidence {
    const struct check *check;
    const struct start_summary *summary;
    const struct node *node;
    const struct start_record *record;
    symptom_set symptoms;
    bool is_hung;
    bool has_working_peer; /* other nodes have completed the stage that this one could not */
};

static bool has_working_peer(const struct check *check, const struct start_summary *summary,
                             int node_index, const struct start_record *record)
{
    if (summary->failed_node_count == check->node_count)
        return false;
    if (!record->has_aborted)
        return true;
    enum stage stage = get_trial_round(check, &check->trials[record->trial_index])->stage;
    FOR_EACH_STAGE_TRIAL (i, check, stage)
        if (check->trials[i].outcome == OUTCOME_OK &&
            !is_node_in_group(get_trial_group(check, &check->trials[i]), node_index))
            return true;
    return false;
}

static bool has_too_few_hard_failures(const struct start_evidence *evidence)
{
    return !evidence->is_hung && evidence->record->hard_failure_count < MAX_START_FAILURE_COUNT;
}

static bool do_most_nodes_fail(const struct start_evidence *evidence)
{
    return is_site_wide_failure(evidence->summary->failed_node_count, evidence->check->node_count,
                                1);
}

/* These causes end by themselves, or affect only the check and not the job. */
static bool has_harmless_cause(const struct start_evidence *evidence)
{
    symptom_set symptoms = evidence->symptoms;
    return symptom_set_contains(symptoms, SYMPTOM_FABRIC_STARTING) ||
           symptom_set_contains_all(symptoms,
                                    SYMPTOM_SET(SYMPTOM_NO_FABRIC_DOMAIN, SYMPTOM_CXI_NIC)) ||
           (evidence->record->is_pending &&
            symptom_set_contains(symptoms, SYMPTOM_NO_PERSISTENCE)) ||
           (evidence->node->is_contended &&
            symptom_set_contains_any(symptoms,
                                     SYMPTOM_SET(SYMPTOM_GPU_IN_USE, SYMPTOM_OUT_OF_MEMORY)));
}

/* Returns true if the node did not start in its previous check either, and this check's evidence
 * alone would not flag it. */
static bool is_repeated(const struct start_evidence *evidence)
{
    return evidence->node->prior.failed_start_count > 0 && !do_most_nodes_fail(evidence) &&
           !has_harmless_cause(evidence) &&
           (has_too_few_hard_failures(evidence) ||
            find_cause(evidence->symptoms)->owner != OWNER_NODE);
}

static bool is_repeated_in_retest_job(const struct start_evidence *evidence)
{
    return evidence->check->is_retest_job && is_repeated(evidence) && evidence->has_working_peer &&
           (!evidence->record->is_pending ||
            evidence->node->prior.failed_start_count >= MIN_PRIOR_UNFINISHED_START_COUNT);
}

static bool is_repeated_beside_working_peer(const struct start_evidence *evidence)
{
    return is_repeated(evidence) && evidence->has_working_peer && !evidence->record->is_pending;
}

/* Without a peer the cause may be the site's, which no retest job resolves. So only a cause that a
 * single node may have counts, and at intervals that double. */
static bool is_repeated_without_proof(const struct start_evidence *evidence)
{
    int prior_count = evidence->node->prior.failed_start_count;
    bool is_power_of_two = (prior_count & (prior_count - 1)) == 0;
    symptom_set node_symptoms = SYMPTOM_SET(SYMPTOM_WORKER_CRASHED, SYMPTOM_COMPUTE_PROHIBITED,
                                            SYMPTOM_OUT_OF_MEMORY, SYMPTOM_GPU_IN_USE);
    return !evidence->check->is_retest_job && is_repeated(evidence) &&
           (evidence->has_working_peer ||
            (is_power_of_two && symptom_set_contains_any(evidence->symptoms, node_symptoms)));
}

static bool may_hang(const struct start_evidence *evidence)
{
    return !evidence->check->is_retest_job && has_too_few_hard_failures(evidence) &&
           is_inside_driver(evidence->check, evidence->record) &&
           evidence->record->attempt_seconds >= MIN_HANG_SECONDS && !do_most_nodes_fail(evidence) &&
           !has_harmless_cause(evidence);
}

static bool may_need_longer_than_shortened_check(const struct start_evidence *evidence)
{
    return is_check_shortened(evidence->check) &&
           (evidence->is_hung || has_transient_start_symptom(evidence->node));
}

/* The first start on a healthy node can be slow, because its storage or driver may be cold. */
static bool is_hang_outside_retest_job(const struct start_evidence *evidence)
{
    return evidence->is_hung && !evidence->check->is_retest_job;
}

/* A peer that starts excludes a site-wide cause. A missing or unusable GPU needs no such peer. */
static bool may_have_site_wide_cause(const struct start_evidence *evidence)
{
    return !evidence->has_working_peer &&
           !symptom_set_contains_any(get_required_symptoms(find_cause(evidence->symptoms)),
                                     SYMPTOM_SET(SYMPTOM_GPU_MISSING, SYMPTOM_GPU_FAULT));
}

/* The first row that matches applies. */
static const struct start_rule {
    enum isolation_rule rule;
    enum start_result result;
    bool (*matches)(const struct start_evidence *evidence); /* null: always */
} start_rules[] = {
    {RULE_START_FAILS_REPEATEDLY, START_RESULT_FAULTY, is_repeated_in_retest_job},
    {RULE_START_FAILS_REPEATEDLY, START_RESULT_SUSPECT, is_repeated_beside_working_peer},
    {RULE_START_FAILS_REPEATEDLY, START_RESULT_TENTATIVE, is_repeated_without_proof},
    {RULE_UNFINISHED_TRIAL, START_RESULT_TENTATIVE, may_hang},
    {RULE_START_INCONCLUSIVE, START_RESULT_UNKNOWN, has_too_few_hard_failures},
    {RULE_SHORTENED_CHECK, START_RESULT_SUSPECT, may_need_longer_than_shortened_check},
    {RULE_START_HANG, START_RESULT_SUSPECT, is_hang_outside_retest_job},
    {RULE_START_WITHOUT_PEER, START_RESULT_SUSPECT, may_have_site_wide_cause},
    {RULE_START_FAILURE, START_RESULT_FAULTY, nullptr},
};

void apply_start_rules(const struct check *check, const struct start_summary *summary,
                       int node_index, symptom_set symptoms, struct start_record *record)
{
    struct start_evidence evidence = {
        .check = check,
        .summary = summary,
        .node = &check->nodes[node_index],
        .record = record,
        .symptoms = symptoms,
        .is_hung = is_start_hung(check, summary, record),
        .has_working_peer = has_working_peer(check, summary, node_index, record),
    };
    const struct start_rule *row = start_rules;
    while (row->matches && !row->matches(&evidence))
        row++;
    record->rule = row->rule;
    record->result = row->result;
}
