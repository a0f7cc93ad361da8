/* Whether a job starts, shrinks, is requeued or is cancelled. To stop a job is to requeue or cancel
 * it. */
#include "policy/action/job_response.h"

#define START_WARNING "warning: your job starts despite the failed check"

struct requeue_counts estimate_requeue_counts(int restart_count)
{
    return (struct requeue_counts){restart_count % (MAX_REQUEUE_COUNT + 1),
                                   restart_count % (MAX_INEFFECTIVE_REQUEUE_COUNT + 1)};
}

static struct job_decision create_decision(enum job_response response, const char *note)
{
    return (struct job_decision){.response = response, .note = note};
}

/* Slowness that no node causes would be the same in the next attempt. */
static bool may_retry_succeed(const struct response_inputs *inputs)
{
    return inputs->fault_domain >= FAULT_DOMAIN_UNRESOLVED ||
           (inputs->fault_domain == FAULT_DOMAIN_FABRIC && inputs->has_hard_failure);
}

/* Under Action=report no node is ever removed, so a job that has requested the check is stopped
 * without that. The exception is an srun whose nodes are all slow suspects, as each resubmission
 * would be cancelled too. */
static bool is_stop_requested(const struct response_inputs *inputs)
{
    return inputs->on_fail != ON_FAIL_AUTO ||
           (inputs->action_mode == ACTION_MODE_REPORT &&
            (inputs->is_batch || inputs->has_hard_failure ||
             inputs->fault_domain == FAULT_DOMAIN_NODE || inputs->has_unflagged_node));
}

/* A fault that stays in service would cancel each following job, and this one's resubmission. */
static struct job_decision decide_without_requeue(const struct response_inputs *inputs)
{
    if (!inputs->has_removed_node && !inputs->has_wrong_data && !is_stop_requested(inputs))
        return create_decision(JOB_RESPONSE_START, START_WARNING);
    if (inputs->is_batch)
        return create_decision(JOB_RESPONSE_CANCEL,
                               "your job forbids requeueing, so it is cancelled; submit it again");
    return create_decision(JOB_RESPONSE_CANCEL, "your job did not start; submit it again");
}

static struct job_decision decide_for_stoppable_job(const struct response_inputs *inputs)
{
    if (inputs->is_batch && inputs->on_fail == ON_FAIL_CANCEL)
        return create_decision(JOB_RESPONSE_CANCEL, "your job is cancelled, as you asked");
    if (!inputs->is_batch || !inputs->may_requeue)
        return decide_without_requeue(inputs);
    bool is_ineffective = inputs->fault_domain != FAULT_DOMAIN_NODE || !inputs->avoids_faulty_nodes;
    bool is_at_limit =
        inputs->requeues.total >= MAX_REQUEUE_COUNT ||
        (is_ineffective && inputs->requeues.ineffective >= MAX_INEFFECTIVE_REQUEUE_COUNT);
    bool is_requeue_useful = inputs->has_removed_node || inputs->can_exclude_any ||
                             inputs->fault_domain == FAULT_DOMAIN_FABRIC ||
                             is_stop_requested(inputs);
    if (is_requeue_useful && !is_at_limit)
        return (struct job_decision){JOB_RESPONSE_REQUEUE, is_ineffective,
                                     inputs->requires_removed_node
                                         ? "your job is requeued, and waits for a node that it "
                                           "requires; change its ReqNodeList to start sooner"
                                         : "your job is requeued"};
    if (inputs->has_wrong_data)
        return create_decision(
            JOB_RESPONSE_CANCEL,
            "your job is cancelled, as it cannot avoid nodes that deliver wrong data");
    return create_decision(JOB_RESPONSE_START, is_requeue_useful ? START_WARNING
                                                   ", as it is at the requeue limit"
                                                                 : START_WARNING);
}

struct job_decision decide_job_response(const struct response_inputs *inputs)
{
    if (inputs->verdict == VERDICT_UNKNOWN)
        return create_decision(JOB_RESPONSE_START, "warning: your job starts unchecked");
    if (inputs->verdict != VERDICT_FAIL)
        return create_decision(JOB_RESPONSE_START, nullptr);
    if (inputs->has_enough_spares && inputs->is_batch && !inputs->is_heterogeneous &&
        !inputs->missed_user_threshold)
        return create_decision(JOB_RESPONSE_SHRINK, "your job starts on its other nodes");
    struct job_decision decision = create_decision(JOB_RESPONSE_START, START_WARNING);
    if (inputs->on_fail == ON_FAIL_WARN || inputs->is_heterogeneous ||
        (inputs->action_mode == ACTION_MODE_REPORT && !inputs->is_check_requested))
        return decision;
    if (inputs->is_due_to_contention)
        decision.note = START_WARNING ", which another job on its nodes may have slowed";
    else if (inputs->on_fail != ON_FAIL_AUTO || may_retry_succeed(inputs))
        decision = decide_for_stoppable_job(inputs);
    if (inputs->missed_user_threshold && decision.response == JOB_RESPONSE_START)
        return create_decision(JOB_RESPONSE_CANCEL,
                               "your job is cancelled, as it missed --nccl-check-min-busbw");
    return decision;
}
