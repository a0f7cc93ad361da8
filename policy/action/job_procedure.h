/* The response to the checked job, once the nodes have been acted on: it publishes the report, and
 * lets the job start, or shrinks, requeues or cancels it. */
#pragma once

#include "policy/action/job_exclusions.h"
#include "policy/action/job_response.h"
#include "policy/action/procedure_context.h"

enum job_step {
    JOB_STEP_RELOAD,
    JOB_STEP_CHECK_ATTEMPT,
    JOB_STEP_DECIDE,
    JOB_STEP_HANDLE_SHRINK,
    JOB_STEP_PUBLISH,
    /* If the job is requeued or cancelled: */
    JOB_STEP_HANDLE_STOP,
    JOB_STEP_PREPARE_NEXT_ATTEMPT,
    JOB_STEP_VERIFY_FAILED_STOP,
    /* If it starts: */
    JOB_STEP_EXTEND_TIME_LIMIT,
    JOB_STEP_DONE,
};

/* A zeroed struct is a procedure that has not started. */
struct job_procedure {
    enum job_step step;
    bool is_record_current; /* slurmctld has described the job since the check ended */
    struct job_exclusions exclusions;
    struct response_inputs inputs;
    struct job_decision decision;
    char *stop_failure_note; /* for the job's owner, if the requeue or cancellation failed */
};

/* Runs the next step of `procedure` in `context`. Returns true once it has finished. */
bool advance_job_procedure(const struct procedure_context *context,
                           struct job_procedure *procedure);

/* Frees all that `procedure` owns, and zeroes it. */
void job_procedure_free(struct job_procedure *procedure);
