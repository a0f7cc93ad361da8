/* A driver of the planner that models the times and the worker states of the runner. */
#include "t/unit/lib/timed_check.h"

#include <math.h>

#include "policy/plan/planner.h"
#include "policy/plan/timeouts.h"
#include "policy/report/report_builder.h"

struct workers {
    bool is_starting, is_running, uses_multi_node_nvlink;
    double ready_time;
};

struct driver {
    const struct timed_job *job;
    struct check check;
    struct workers *workers; /* by node index */
};

static double get_or_default(double value, double default_value)
{
    return value > 0 ? value : default_value;
}

static struct timed_node get_timed_node(const struct timed_job *job, int node_index)
{
    bool is_special = node_index < TIMED_NODE_COUNT && job->nodes[node_index + 1];
    struct timed_node node = is_special ? *job->nodes[node_index + 1] : job->other_nodes;
    node.start_seconds = get_or_default(node.start_seconds, get_or_default(job->start_seconds, 2));
    node.setup_seconds =
        get_or_default(node.setup_seconds, get_or_default(job->setup_seconds, 0.5));
    node.step_seconds = get_or_default(node.step_seconds, 0.03);
    return node;
}

static void run_start(struct driver *driver, struct trial *trial)
{
    const struct check *check = &driver->check;
    const struct round *round = get_trial_round(check, trial);
    int node_index = get_trial_group(check, trial)->nodes[0];
    struct timed_node node = get_timed_node(driver->job, node_index);
    struct workers *workers = &driver->workers[node_index];
    double now = check->elapsed_seconds;
    if (!workers->is_starting || workers->uses_multi_node_nvlink != round->uses_multi_node_nvlink)
        *workers =
            (struct workers){true, false, round->uses_multi_node_nvlink, now + node.start_seconds};
    double wait_seconds = fmin(round->progress_timeout, get_remaining_seconds(check));
    trial->reporter_node_index = node_index;
    trial->duration_seconds = fmin(fmax(workers->ready_time - now, 0), wait_seconds);
    trial->is_timed_out = workers->is_starting = workers->ready_time > now + wait_seconds;
    if (trial->is_timed_out)
        trial->outcome = node.is_slow_in_nccl ? OUTCOME_INCONCLUSIVE : OUTCOME_HANG;
    else if (node.recovery_time == 0 || now < node.recovery_time)
        trial->outcome = node.start_outcome;
    workers->is_running = trial->outcome == OUTCOME_OK;
}

/* Returns the slowest times and the worst fault among the nodes of `trial`. */
static struct timed_node merge_group(const struct driver *driver, struct trial *trial)
{
    const struct round *round = get_trial_round(&driver->check, trial);
    const struct group *group = get_trial_group(&driver->check, trial);
    const struct stage_descriptor *stage = get_stage(round->stage);
    struct timed_node merged = {.busbw = round->stage == STAGE_NODE ? HEALTHY_NODE_BUSBW
                                                                    : HEALTHY_RAIL_BUSBW};
    for (int i = 0; i < group->node_count; i++) {
        struct timed_node node = get_timed_node(driver->job, group->nodes[i]);
        merged.setup_seconds = fmax(merged.setup_seconds, node.setup_seconds);
        if (stage->scope == SCOPE_RAIL)
            merged.step_seconds = fmax(merged.step_seconds, node.step_seconds);
        if (round->stage == STAGE_RAIL)
            merged.rail_delay_seconds = fmax(merged.rail_delay_seconds, node.rail_delay_seconds);
        if (!(node.fault_stages & 1U << round->stage))
            continue;
        merged.busbw = fmin(merged.busbw, get_or_default(node.busbw, INFINITY));
        if (node.outcome > merged.outcome) {
            merged.outcome = node.outcome;
            trial->reporter_node_index = group->nodes[i];
        }
    }
    /* It reuses the communicators of `rail`. */
    if (round->stage == STAGE_ALL_RAILS)
        merged.setup_seconds = 0;
    return merged;
}

static void run_test_trial(struct driver *driver, struct trial *trial)
{
    const struct check *check = &driver->check;
    const struct round *round = get_trial_round(check, trial);
    struct timed_node merged = merge_group(driver, trial);
    double hang_seconds = round->progress_timeout + compute_connect_timeout(check, round);
    double remaining_seconds = get_remaining_seconds(check);
    double seconds = fmin(merged.setup_seconds, hang_seconds);
    trial->outcome = merged.setup_seconds > hang_seconds ? OUTCOME_HANG : merged.outcome;
    /* The worst case is a hang that begins after the setup. */
    if (merged.outcome == OUTCOME_HANG)
        seconds += hang_seconds;
    seconds += trial->rail_index * merged.rail_delay_seconds;
    for (int i = 0; trial->outcome == OUTCOME_OK && i < round->step_count; i++) {
        seconds += merged.step_seconds;
        if (seconds <= remaining_seconds)
            trial_add_step_result(check, trial, merged.busbw);
    }
    trial->setup_seconds = merged.setup_seconds;
    trial->duration_seconds = fmin(seconds, remaining_seconds);
    trial->is_timed_out = seconds > remaining_seconds;
    if (trial->is_timed_out)
        trial->outcome = OUTCOME_INCONCLUSIVE;
    trial_keep_threshold_miss(trial);
}

static void run_test_group(struct driver *driver, const struct round *round, int group_index)
{
    const struct group *group = &round->groups[group_index];
    bool is_complete = true;
    for (int i = 0; i < get_group_trial_count(&driver->check, round->stage, group); i++) {
        struct trial *trial = check_add_trial(&driver->check, group_index, i);
        run_test_trial(driver, trial);
        is_complete &= !trial->is_timed_out &&
                       (trial->outcome == OUTCOME_OK || trial->outcome == OUTCOME_WRONG_DATA);
    }
    enum stage_link link = get_stage(round->stage)->link;
    for (int i = 0; i < group->node_count; i++) {
        struct workers *workers = &driver->workers[group->nodes[i]];
        assert_true(workers->is_running);
        assert_true(can_nodes_pair(&driver->check, round->stage, group->nodes[0], group->nodes[i]));
        if (link != LINK_NONE)
            assert_int_equal(workers->uses_multi_node_nvlink,
                             link != LINK_NETWORK && driver->job->nodes_per_clique > 1 &&
                                 driver->job->node_count > 1);
        workers->is_running = is_complete;
    }
}

static void run_round(struct driver *driver, struct round *round)
{
    struct check *check = &driver->check;
    check->elapsed_seconds += round->delay_seconds;
    double deadline = get_effective_timeout(check);
    for (int group_index = 0; group_index < round->group_count; group_index++)
        if (round->stage == STAGE_START)
            run_start(driver, check_add_trial(check, group_index, 0));
        else
            run_test_group(driver, round, group_index);
    for (int i = round->first_trial_index; i < check->trial_count; i++)
        round->duration_seconds = fmax(round->duration_seconds, check->trials[i].duration_seconds);
    check->elapsed_seconds += round->duration_seconds;
    /* The sum may be rounded to just below the deadline that ended the round. */
    if (fabs(check->elapsed_seconds - deadline) < 1e-9)
        check->elapsed_seconds = deadline;
}

static void add_node(struct check *check, const struct timed_job *job, int node_index)
{
    AUTO_FREE char *name = xformat("n%d", node_index + 1);
    struct node *node = check_add_node(check, name, intern_switch_name(&check->switches, "s1"),
                                       job->gpus_per_node > 0 ? job->gpus_per_node : 8);
    struct timed_node timed_node = get_timed_node(job, node_index);
    node->symptoms = timed_node.symptoms;
    node->is_contended = timed_node.is_contended;
    node->prior.failed_start_count = timed_node.prior_failed_start_count;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (timed_node.prior_fault_stages & 1U << stage)
            *PUSH(node->prior.failures, node->prior.failure_count) =
                (struct prior_failure){.stage = stage, .check_count = 1};
    for (int i = 0; i < node->gpu_count; i++)
        node->gpus[i].nic_name = xformat("mlx5_%d", i);
    if (job->nodes_per_clique > 0) {
        AUTO_FREE char *clique = xformat("rack.%d", node_index / job->nodes_per_clique);
        replace_text(&node->nvlink_clique, clique);
    }
}

static struct check create_check(const struct timed_job *job)
{
    struct check check = {
        .level = LEVEL_QUICK,
        .tolerance = TOLERANCE,
        .is_retest_job = job->is_retest_job,
        .timeout_seconds = get_or_default(job->timeout_seconds, DEFAULT_TIMEOUT_SECONDS),
        .soft_timeout_seconds = job->soft_timeout_seconds,
        .unshortened_timeout_seconds = job->is_shortened ? DEFAULT_TIMEOUT_SECONDS : 0,
    };
    const struct threshold thresholds[] = {
        {TEST_NODE, .min_value = NODE_THRESHOLD},
        {TEST_RAIL, .min_value = RAIL_THRESHOLD},
        {TEST_ALLREDUCE, .min_value = ALLREDUCE_THRESHOLD},
        {TEST_RAIL, .bytes = get_test(TEST_RAIL)->default_bytes / 2, .min_value = RAIL_THRESHOLD},
    };
    for (size_t i = 0; i < COUNT_OF(thresholds); i++)
        threshold_list_add(&check.thresholds, &thresholds[i]);
    for (int i = 0; i < job->node_count; i++)
        add_node(&check, job, i);
    check_classify_nodes(&check);
    return check;
}

void run_timed_check(const struct timed_job *job)
{
    AUTO_FREE struct workers *workers = xcalloc((size_t)job->node_count, sizeof *workers);
    struct driver driver = {job, create_check(job), workers};
    for (struct round round; plan_next_round(&driver.check, &round);)
        run_round(&driver, check_add_round(&driver.check, &round));
    report_free(&fixture.report);
    fixture.report = create_check_report(&driver.check);
    fixture.elapsed_seconds = driver.check.elapsed_seconds;
    check_free(&driver.check);
}

void assert_stages(const char *expected)
{
    const struct timeline_entry *timeline = fixture.report.timeline;
    AUTO_FREE char *names = xstrdup("");
    for (int i = 0; i < fixture.report.timeline_count; i++)
        if (i == 0 || timeline[i].stage != STAGE_START || timeline[i - 1].stage != STAGE_START)
            xappend(&names, "%s%s", i > 0 ? " " : "", get_stage(timeline[i].stage)->name);
    assert_string_equal(names, expected);
}

void assert_flagged_by(const char *rule_id, const char *cause_id)
{
    const struct flagged_entry *entry = get_primary_entry();
    assert_string_equal(entry ? entry->rule_id : "", rule_id);
    assert_cause(cause_id);
}
