/* What a verdict says about a check that did not finish. */
#include "policy/report/timeout_failures.h"

#include <sys/param.h>

#include "policy/analysis/small_job.h"
#include "policy/plan/timeouts.h"
#include "policy/report/result_text.h"
#include "policy/report/start_failures.h"

/* A trial that the deadline ends is suspicious after this multiple of its stage's median duration,
 * and of the longest setup in earlier stages, but not before the minimum. */
static constexpr double UNFINISHED_TRIAL_FACTOR = 3;
static constexpr double MIN_UNFINISHED_TRIAL_SECONDS = 3;
/* If it is the only group of its stage, it is suspicious after this long without completing a step.
 * That is twice the longest published setup of a node's communicator. */
static constexpr double MIN_UNFINISHED_SETUP_SECONDS = 6;

/* Returns the stage whose rounds and delays took longest, and sets `*seconds` to that time. */
static enum stage find_longest_stage(const struct check *check, double *seconds)
{
    double seconds_by_stage[STAGE_COUNT] = {};
    for (int i = 0; i < check->round_count; i++) {
        const struct round *round = &check->rounds[i];
        seconds_by_stage[round->stage] += round->delay_seconds + round->duration_seconds;
    }
    enum stage longest_stage = STAGE_START;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (seconds_by_stage[stage] > seconds_by_stage[longest_stage])
            longest_stage = stage;
    *seconds = seconds_by_stage[longest_stage];
    return longest_stage;
}

/* The caller frees the result. */
static char *format_timeout(const struct check *check)
{
    double timeout = get_effective_timeout(check), stage_seconds;
    enum stage stage = find_longest_stage(check, &stage_seconds);
    char *text =
        timeout < check->timeout_seconds
            ? xformat("nothing failed in the %.0f s that Slurm's BatchStartTimeout leaves for it",
                      timeout)
        : is_check_shortened(check)
            ? xformat("the check did not finish in the %.0f s that the job allows", timeout)
            : xformat("the check did not finish within its Timeout of %.0f s", timeout);
    xappend(&text, "; the %s stage took %.0f s", get_stage(stage)->name, stage_seconds);
    /* No later job has more time. */
    if (check->is_retest_job)
        xappend(&text, "; raise Timeout, or lower Size");
    return text;
}

/* The caller frees the result. */
static char *format_last_aborted_trial(const struct check *check)
{
    for (int trial_index = check->trial_count - 1; trial_index >= 0; trial_index--)
        if (is_trial_aborted(&check->trials[trial_index]))
            return format_trial_error(check, &check->trials[trial_index]);
    return xstrdup("the check reached its limit of rounds");
}

void evaluate_completeness(struct verdict_builder *builder)
{
    const struct check *check = builder->check;
    struct verdict *verdict = &builder->verdict;
    if (verdict->kind == VERDICT_FAIL && check->elapsed_seconds >= check->timeout_seconds) {
        AUTO_FREE char *timeout_text = format_timeout(check);
        xappend(&verdict->summary, "; %s", timeout_text);
    } else if (!is_check_complete(builder->analysis)) {
        update_verdict(builder, RULE_INCOMPLETE_CHECK, VERDICT_UNKNOWN, FAULT_DOMAIN_NONE,
                       has_check_timed_out(check) ? format_timeout(check)
                                                  : format_last_aborted_trial(check));
    }
}

/* `usual_seconds` is how long a trial of its stage takes, or 0 if none has completed. */
static bool is_trial_suspiciously_long(const struct check *check, const struct trial *trial,
                                       double usual_seconds)
{
    if (!trial->is_timed_out || trial->outcome != OUTCOME_INCONCLUSIVE)
        return false;
    if (usual_seconds > 0)
        return trial->duration_seconds >=
               MAX(MIN_UNFINISHED_TRIAL_SECONDS, UNFINISHED_TRIAL_FACTOR * usual_seconds);
    return get_trial_round(check, trial)->group_count == 1 && trial->step_result_count == 0 &&
           trial->duration_seconds >= MIN_UNFINISHED_SETUP_SECONDS;
}

/* Returns the first suspiciously long trial of `node_index` in the stage of `analysis`, or null. */
static const struct trial *find_unfinished_trial(const struct stage_analysis *analysis,
                                                 int node_index, double usual_seconds)
{
    if (analysis->node_results[node_index].status != NODE_STATUS_UNTESTED)
        return nullptr;
    const int *offsets = analysis->trial_offsets;
    for (int i = offsets[node_index]; i < offsets[node_index + 1]; i++) {
        const struct trial *trial = &analysis->check->trials[analysis->trial_indexes[i]];
        if (is_trial_suspiciously_long(analysis->check, trial, usual_seconds))
            return trial;
    }
    return nullptr;
}

static struct flagged_node create_unfinished_suspect(const struct check *check,
                                                     const struct trial *trial, int node_index)
{
    enum stage stage = get_trial_round(check, trial)->stage;
    const char *test_name = get_test(get_failed_step(check, trial)->test)->name;
    return (struct flagged_node){
        .node_index = node_index,
        .stage = stage,
        .cause = find_cause(SYMPTOM_SET(SYMPTOM_UNFINISHED)),
        .slurm_gpu_index = NO_INDEX,
        .reason = xformat("the %s test did not finish", test_name),
        .evidence =
            xformat("the %s test did not finish within %.0f s", test_name, trial->duration_seconds),
    };
}

static void add_unfinished_trial_suspects(struct verdict_builder *builder,
                                          const struct stage_analysis *analysis)
{
    const struct check *check = builder->check;
    double usual_seconds = compute_median_trial_seconds(check, analysis->stage);
    if (usual_seconds > 0)
        usual_seconds = MAX(usual_seconds, find_max_setup_seconds(check, analysis->stage));
    int suspect_count = 0;
    for (int node_index = 0; node_index < check->node_count; node_index++)
        suspect_count += find_unfinished_trial(analysis, node_index, usual_seconds) != nullptr;
    int group_node_count = get_stage(analysis->stage)->group_node_count;
    if (suspect_count > group_node_count &&
        is_site_wide_failure(suspect_count, analysis->participant_count, group_node_count))
        return;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        const struct trial *trial = find_unfinished_trial(analysis, node_index, usual_seconds);
        if (trial)
            list_tentative_suspect(builder, RULE_UNFINISHED_TRIAL,
                                   create_unfinished_suspect(check, trial, node_index));
    }
}

void evaluate_tentative_suspects(struct verdict_builder *builder)
{
    if (builder->verdict.kind != VERDICT_UNKNOWN || builder->check->is_retest_job)
        return;
    for (int node_index = 0; node_index < builder->check->node_count; node_index++) {
        const struct start_record *record = &builder->analysis->start_records[node_index];
        if (record->result == START_RESULT_TENTATIVE)
            list_tentative_suspect(builder, record->rule,
                                   create_flagged_start(builder, node_index));
    }
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct stage_analysis *analysis = get_stage_analysis(builder->analysis, stage);
        if (analysis)
            add_unfinished_trial_suspects(builder, analysis);
    }
}
