/* Formats results for users and administrators. No code may depend on these texts. */
#include "policy/report/result_text.h"

#include <stdio.h>
#include <string.h>

#include "common/string_util.h"
#include "policy/analysis/check_analysis.h"

enum { MAX_LISTED_NAME_COUNT = 8 };

static const char *const hard_failure_verbs[] = {
    [OUTCOME_HANG] = "hangs",
    [OUTCOME_ERROR] = "fails",
    [OUTCOME_WRONG_DATA] = "returns wrong data",
};

/* The limit that a value is compared with. */
struct limit {
    const char *name;
    double value; /* 0 if there is none */
};

static struct limit create_threshold_limit(double threshold)
{
    return (struct limit){"min", threshold};
}

static struct limit get_missed_limit(const struct node_result *result)
{
    if (result->missed_threshold > 0)
        return create_threshold_limit(result->missed_threshold);
    if (result->missed_baseline > 0)
        return (struct limit){"baseline", result->missed_baseline};
    return (struct limit){"peer median", result->peer_median};
}

char *format_name_list(const struct strings *names)
{
    char *text = xstrdup("");
    for (int i = 0; i < names->count && i < MAX_LISTED_NAME_COUNT; i++) {
        const char *separator = i + 1 < names->count ? ", " : " and ";
        xappend(&text, "%s%s", i > 0 ? separator : "", names->items[i]);
    }
    if (names->count > MAX_LISTED_NAME_COUNT)
        xappend(&text, " and %d more", names->count - MAX_LISTED_NAME_COUNT);
    return text;
}

/* Uses more digits if rounding would make a `value` below `limit` look equal to it. */
static struct short_string format_compared_value(double value, double limit)
{
    struct short_string string = format_measurement(value);
    if (value < limit && strcmp(string.text, format_measurement(limit).text) == 0)
        snprintf(string.text, sizeof string.text, "%.6g", value);
    return string;
}

static void append_limit(char **text, struct limit limit)
{
    if (limit.value > 0)
        xappend(text, " (%s %s)", limit.name, format_measurement(limit.value).text);
}

static char *format_test_value(enum test test, double value, struct limit limit)
{
    char *text =
        xformat("%s %s %s", get_test(test)->name, format_compared_value(value, limit.value).text,
                get_test(test)->metric->unit);
    append_limit(&text, limit);
    return text;
}

/* Returns the result of `test` at its largest size among the trials that missed no threshold: the
 * latest of the whole allocation, or that of the slowest group. Returns null if there is none. */
static const struct step_result *find_summary_result(const struct check *check, enum test test)
{
    const struct step_result *summary_result = nullptr;
    for (int trial_index = 0; trial_index < check->trial_count; trial_index++) {
        const struct trial *trial = &check->trials[trial_index];
        if (trial->outcome != OUTCOME_OK || trial->worst_step_index != NO_INDEX)
            continue;
        const struct step_result *step_result = find_largest_size_result(check, trial, test);
        if (step_result && (!summary_result || is_trial_in_stage(check, trial, STAGE_WORLD) ||
                            step_result->value < summary_result->value))
            summary_result = step_result;
    }
    return summary_result;
}

char *format_pass_summary(const struct check *check)
{
    if (check->node_count == 1 && check->nodes[0].gpu_count == 1)
        return xstrdup("one GPU, data correct, no link to measure");
    char *text = xstrdup("");
    for (enum test test = 0; test < TEST_COUNT; test++) {
        if (get_test_scope(test) != SCOPE_GROUP || get_test(test)->schedule == SCHEDULE_NEVER)
            continue;
        const struct step_result *step_result = find_summary_result(check, test);
        if (!step_result)
            continue;
        AUTO_FREE char *item = format_test_value(test, step_result->value,
                                                 create_threshold_limit(step_result->threshold));
        xappend(&text, "%s%s", *text ? ", " : "", item);
    }
    return text;
}

char *format_user_threshold_failure(const struct check *check)
{
    return format_test_value(TEST_ALLREDUCE, get_best_allreduce_busbw(check),
                             (struct limit){"requested min", check->user_threshold});
}

char *format_trial_error_without_node(const struct check *check, const struct trial *trial)
{
    const char *detail = trial->detail ? trial->detail : outcome_names[trial->outcome];
    if (trial->reporter_node_index == NO_INDEX || trial->reporter_local_gpu_index == NO_INDEX)
        return xstrdup(detail);
    const struct node *node = &check->nodes[trial->reporter_node_index];
    return xformat("GPU %d: %s", node->gpus[trial->reporter_local_gpu_index].slurm_index, detail);
}

char *format_trial_error(const struct check *check, const struct trial *trial)
{
    AUTO_FREE char *error_text = format_trial_error_without_node(check, trial);
    if (trial->reporter_node_index == NO_INDEX)
        return STEAL(error_text);
    return xformat("%s: %s", check->nodes[trial->reporter_node_index].name, error_text);
}

/* The size is left out if the trial may have failed while it connected. */
static char *format_hard_failure(const struct check *check, const struct trial *trial)
{
    const struct step *step = get_failed_step(check, trial);
    char *text = xformat("%s %s", get_test(step->test)->name, hard_failure_verbs[trial->outcome]);
    if (trial->step_result_count > 0 || trial->outcome == OUTCOME_WRONG_DATA)
        xappend(&text, " at %s", format_size(step->bytes).text);
    return text;
}

static void append_trial_error(char **text, const struct check *check, const struct trial *trial)
{
    if (!trial->detail || trial->outcome == OUTCOME_HANG)
        return;
    AUTO_FREE char *error_text = format_trial_error(check, trial);
    xappend(text, " (%s)", error_text);
}

static enum test get_failed_test(const struct check *check, const struct node_result *result)
{
    const struct trial *trial = &check->trials[result->trial_index];
    if (is_hard_failure(trial))
        return get_failed_step(check, trial)->test;
    return get_trial_round(check, trial)->steps[result->step_index].test;
}

char *format_node_failure(const struct check *check, const struct node_result *result)
{
    const struct trial *trial = &check->trials[result->trial_index];
    if (!is_hard_failure(trial))
        return format_test_value(get_failed_test(check, result), result->best_value,
                                 get_missed_limit(result));
    char *text = format_hard_failure(check, trial);
    append_trial_error(&text, check, trial);
    return text;
}

static char *format_slow_trial(const struct check *check, const struct trial *trial)
{
    int step_index = trial->worst_step_index == NO_INDEX ? trial->step_result_count - 1
                                                         : trial->worst_step_index;
    const struct step_result *step_result = &trial->step_results[step_index];
    return format_test_value(get_trial_round(check, trial)->steps[step_index].test,
                             step_result->value, create_threshold_limit(step_result->threshold));
}

char *format_group_failure(const struct check *check, const struct trial *trial)
{
    char *text = is_hard_failure(trial) ? format_hard_failure(check, trial)
                                        : format_slow_trial(check, trial);
    const struct group *group = get_trial_group(check, trial);
    if (group->node_count < check->node_count) {
        CLEANUP(strings_free) struct strings names = {};
        for (int i = 0; i < group->node_count; i++)
            strings_add(&names, xstrdup(check->nodes[group->nodes[i]].name));
        AUTO_FREE char *name_list = format_name_list(&names);
        xappend(&text, " among %s", name_list);
    }
    append_trial_error(&text, check, trial);
    return text;
}

char *format_crossing_failure(const struct check *check, const struct trial *trial)
{
    char *text = format_slow_trial(check, trial);
    const struct group *group = get_trial_group(check, trial);
    for (int i = 0; i < group->node_count; i++) {
        const struct node *node = &check->nodes[group->nodes[i]];
        const char *switch_name =
            get_switch_name(&check->switches, get_switch_id(&node->topology, trial->rail_index));
        xappend(&text, " %s %s", i == 0 ? "between" : "and", node->name);
        if (switch_name)
            xappend(&text, " on switch %s", switch_name);
    }
    return text;
}

char *format_drain_reason(const struct check *check, int node_index,
                          const struct node_result *result, const char *nic_name)
{
    const struct trial *trial = &check->trials[result->trial_index];
    const struct gpu *gpu = &check->nodes[node_index].gpus[result->rail_index];
    enum test test = get_failed_test(check, result);
    char *text = xstrdup(get_test(test)->title);
    if (get_test_scope(test) == SCOPE_GPU)
        xappend(&text, " (GPU %d)", gpu->slurm_index);
    if (get_test_scope(test) == SCOPE_RAIL)
        xappend(&text, " %d", gpu->slurm_index);
    if (nic_name)
        xappend(&text, " (%s)", nic_name);
    if (is_hard_failure(trial)) {
        xappend(&text, " %s", hard_failure_verbs[trial->outcome]);
        return text;
    }
    struct limit limit = get_missed_limit(result);
    xappend(&text, " %s < ", format_compared_value(result->best_value, limit.value).text);
    if (result->missed_threshold <= 0)
        xappend(&text, "%s ", limit.name);
    xappend(&text, "%s %s", format_measurement(limit.value).text, get_test(test)->metric->unit);
    return text;
}

/* Returns what `test` measured. `gpu` matters only in a test with a trial for each GPU. */
static char *format_evidence_subject(enum test test, const struct gpu *gpu)
{
    const struct test_descriptor *descriptor = get_test(test);
    const char *subject = descriptor->description ? descriptor->description : descriptor->title;
    char *text = xstrdup(test == TEST_RAIL ? "GPU" : subject);
    if (get_test_scope(test) == SCOPE_GPU)
        xappend(&text, " on GPU");
    if (is_per_gpu_scope(get_test_scope(test)))
        xappend(&text, " %d", gpu->slurm_index);
    if (get_stage(descriptor->stage)->link == LINK_NETWORK && gpu->nic_name)
        xappend(&text, " via %s", gpu->nic_name);
    return text;
}

char *format_node_evidence(const struct check *check, int node_index,
                           const struct node_result *result, const struct strings *reference_peers)
{
    const struct trial *trial = &check->trials[result->trial_index];
    enum test test = get_failed_test(check, result);
    char *text = format_evidence_subject(test, &check->nodes[node_index].gpus[result->rail_index]);
    bool is_slow = !is_hard_failure(trial);
    if (is_slow)
        xappend(&text, " measured %s %s",
                format_compared_value(result->best_value, result->missed_threshold).text,
                get_test(test)->metric->unit);
    else
        xappend(&text, " %s", hard_failure_verbs[trial->outcome]);

    int peer_index = get_trial_peer(check, trial, node_index);
    if (reference_peers->count > 0) {
        AUTO_FREE char *name_list = format_name_list(reference_peers);
        xappend(&text, " with %s, which passed with others", name_list);
    } else if (peer_index != NO_INDEX) {
        xappend(&text, " with %s", check->nodes[peer_index].name);
    } else {
        xappend(&text, " in %d run%s", result->failure_count,
                get_plural_suffix(result->failure_count));
    }
    if (is_slow && result->peer_median > 0)
        xappend(&text, "; peer median %s", format_measurement(result->peer_median).text);
    if (is_slow && (result->missed_threshold > 0 || result->missed_baseline > 0))
        append_limit(&text, get_missed_limit(result));
    append_trial_error(&text, check, trial);
    return text;
}
