/* Plans the rounds that start workers, or that continue to wait for them.
 *
 * A slow start is never interrupted, because a new one would begin from zero. Each round only waits
 * for it a little longer, so that the planner can test the other nodes in between. */
#include "policy/plan/start_rounds.h"

#include <sys/param.h>

#include "policy/plan/timeouts.h"

/* All nodes wait for a start until it has taken this multiple of the slowest successful one. */
static constexpr double START_WAIT_FACTOR = 2;

/* A round extends a pending start by this fraction of its time so far, or by the minimum. */
static constexpr double WAIT_EXTENSION_FRACTION = 0.5;
static constexpr double MIN_WAIT_EXTENSION_SECONDS = 2;
static constexpr double MIN_WAIT_SECONDS = 0.25;

/* The delay before a start is repeated after a transient symptom is the Timeout directive divided
 * by RETRY_DELAY_DIVISOR, and at most MAX_RETRY_DELAY_SECONDS. The state of the NVLink fabric is
 * polled FABRIC_POLLS_PER_DELAY times as often. */
enum { RETRY_DELAY_DIVISOR = 6, MAX_RETRY_DELAY_SECONDS = 10, FABRIC_POLLS_PER_DELAY = 2 };

/* Returns the duration of the slowest successful start, or 0 if there was none. */
static double find_max_start_seconds(const struct check_analysis *analysis)
{
    double max_seconds = 0;
    for (int i = 0; i < analysis->check->node_count; i++)
        max_seconds = MAX(max_seconds, analysis->start_records[i].start_seconds);
    return max_seconds;
}

/* The times that all requests depend on. Each takes a pass over the nodes or the trials. */
struct start_times {
    double max_start_seconds; /* from find_max_start_seconds() */
    double remaining_seconds, remaining_retry_seconds;
};

/* What the start of one node needs from the next round. */
struct start_request {
    enum start_priority priority;
    double delay_seconds, wait_seconds;
};

static double compute_first_wait_seconds(const struct check *check, double max_start_seconds)
{
    return MAX(compute_start_timeout(check->timeout_seconds),
               START_WAIT_FACTOR * max_start_seconds);
}

static double get_seconds_since_start_trial(const struct check *check,
                                            const struct start_record *record)
{
    return check->elapsed_seconds - record->attempt_start_time - record->attempt_seconds;
}

static struct start_request request_further_wait(const struct check *check,
                                                 const struct start_record *record,
                                                 const struct start_times *times)
{
    /* With no node to test, NCCL gets all the time to fill its cache of compiled kernels. */
    bool may_use_all_time =
        times->max_start_seconds == 0 && check->trials[record->trial_index].outcome != OUTCOME_HANG;
    double remaining_seconds =
        may_use_all_time ? times->remaining_seconds : times->remaining_retry_seconds;
    /* If the tests of other nodes have used that time, one short round still reads the result. */
    if (remaining_seconds + get_seconds_since_start_trial(check, record) < MIN_WAIT_SECONDS)
        return (struct start_request){START_NEVER};
    bool is_late = times->max_start_seconds > 0 &&
                   record->attempt_seconds >= START_WAIT_FACTOR * times->max_start_seconds;
    double extension_seconds =
        MAX(MIN_WAIT_EXTENSION_SECONDS, WAIT_EXTENSION_FRACTION * record->attempt_seconds);
    return (struct start_request){
        is_late ? START_AFTER_OTHER_NODES : START_IMMEDIATELY,
        .wait_seconds = MIN(extension_seconds, MAX(remaining_seconds, MIN_WAIT_SECONDS))};
}

static struct start_request request_retry(const struct check *check, const struct node *node,
                                          const struct start_record *record,
                                          const struct start_times *times)
{
    struct start_request request = {START_IMMEDIATELY, .wait_seconds = compute_first_wait_seconds(
                                                           check, times->max_start_seconds)};
    bool has_attempts_left = record->failure_count < MAX_START_FAILURE_COUNT;
    if (record->failure_count > 0 && has_transient_start_symptom(node)) {
        double delay_seconds =
            MIN(MAX_RETRY_DELAY_SECONDS, get_unshortened_timeout(check) / RETRY_DELAY_DIVISOR);
        double available_seconds = times->remaining_retry_seconds - record->attempt_seconds;
        if (is_waiting_for_fabric(node)) {
            delay_seconds /= FABRIC_POLLS_PER_DELAY;
            has_attempts_left |= available_seconds >= delay_seconds;
        }
        double seconds_since_failure = get_seconds_since_start_trial(check, record);
        request.priority = START_AFTER_OTHER_NODES;
        request.delay_seconds =
            MAX(0, MIN(delay_seconds - seconds_since_failure, available_seconds));
    }
    return has_attempts_left ? request : (struct start_request){START_NEVER};
}

static struct start_request get_start_request(const struct check_analysis *analysis, int node_index,
                                              const struct start_times *times)
{
    const struct check *check = analysis->check;
    const struct start_record *record = &analysis->start_records[node_index];
    if (are_workers_available(record) || record->has_aborted)
        return (struct start_request){START_NEVER};
    if (record->is_pending)
        return request_further_wait(check, record, times);
    return request_retry(check, &check->nodes[node_index], record, times);
}

void plan_start_round(const struct check_analysis *analysis, enum start_priority min_priority,
                      struct round *round)
{
    const struct check *check = analysis->check;
    struct start_times times = {find_max_start_seconds(analysis), get_remaining_seconds(check),
                                get_remaining_retry_seconds(check)};
    *round = (struct round){.stage = STAGE_START};
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        struct start_request request = get_start_request(analysis, node_index, &times);
        /* A round with another environment would replace the workers of a pending start. */
        int trial_index = analysis->start_records[node_index].trial_index;
        bool uses_nvlink =
            trial_index != NO_INDEX &&
            get_trial_round(check, &check->trials[trial_index])->uses_multi_node_nvlink;
        if (request.priority < min_priority ||
            (round->group_count > 0 && uses_nvlink != round->uses_multi_node_nvlink))
            continue;
        round_add_group(round, &node_index, 1);
        round->uses_multi_node_nvlink = uses_nvlink;
        round->delay_seconds = MAX(round->delay_seconds, request.delay_seconds);
        round->progress_timeout = MAX(round->progress_timeout, request.wait_seconds);
    }
}

struct worker_state {
    bool is_unusable;                /* the workers were in a trial that did not complete */
    const struct round *start_round; /* that has their environment */
};

/* Returns the state of the workers of each node. The caller frees the array. */
static struct worker_state *compute_worker_states(const struct check *check)
{
    struct worker_state *states = xcalloc((size_t)check->node_count, sizeof *states);
    for (int trial_index = 0; trial_index < check->trial_count; trial_index++) {
        const struct trial *trial = &check->trials[trial_index];
        const struct round *round = get_trial_round(check, trial);
        const struct group *group = get_trial_group(check, trial);
        bool is_complete = !trial->is_timed_out &&
                           (trial->outcome == OUTCOME_OK || trial->outcome == OUTCOME_WRONG_DATA);
        if (round->stage == STAGE_START)
            states[group->nodes[0]] = (struct worker_state){!is_complete, round};
        else if (!is_complete)
            for (int i = 0; i < group->node_count; i++)
                states[group->nodes[i]].is_unusable = true;
    }
    return states;
}

static bool can_run_round(const struct worker_state *state, const struct round *round)
{
    return !state->is_unusable && state->start_round->disabled_feature == round->disabled_feature &&
           (get_stage(round->stage)->link == LINK_NONE ||
            state->start_round->uses_multi_node_nvlink == round->uses_multi_node_nvlink);
}

void restart_workers_if_needed(const struct check_analysis *analysis, struct round *round)
{
    const struct check *check = analysis->check;
    struct round start_round = {
        .stage = STAGE_START,
        .disabled_feature = round->disabled_feature,
        .uses_multi_node_nvlink = round->uses_multi_node_nvlink,
        .progress_timeout = compute_first_wait_seconds(check, find_max_start_seconds(analysis)),
    };
    AUTO_FREE struct worker_state *states = compute_worker_states(check);
    AUTO_FREE bool *is_in_round = xcalloc((size_t)check->node_count, sizeof *is_in_round);
    for (int group_index = 0; group_index < round->group_count; group_index++)
        for (int i = 0; i < round->groups[group_index].node_count; i++)
            is_in_round[round->groups[group_index].nodes[i]] = true;
    for (int i = 0; i < check->node_count; i++) {
        /* A later round needs multi-node NVLink on the other nodes too, so one start serves all. */
        bool is_needed = is_in_round[i] || (round->stage == STAGE_NVLINK &&
                                            are_workers_available(&analysis->start_records[i]));
        if (is_needed && !can_run_round(&states[i], round))
            round_add_group(&start_round, &i, 1);
    }
    if (start_round.group_count > 0) {
        round_free(round);
        *round = start_round;
    }
}
