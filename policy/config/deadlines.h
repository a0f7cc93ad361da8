/* The deadlines of the gate's phases, derived from Timeout and from Slurm's limit for a prolog. */
#pragma once

/* Seconds from the gate's start. Each phase ends before the next, and all end before Slurm's limit
 * for a prolog, at which Slurm would drain the node. */
struct deadlines {
    double join_seconds;   /* all gates of the job have joined */
    double rounds_seconds; /* the last round has ended; this is Timeout, unless Slurm allows less */
    double report_seconds; /* the runner has delivered its report */
    double action_seconds; /* the leader has acted, and has sent the verdict to the other gates */
    double
        cleanup_step_seconds; /* a duration, not a deadline: for each cleanup step that follows */
};

/* Returns the deadlines for a Timeout of `timeout_seconds`. `slurm_limit_seconds` is Slurm's limit
 * for the prolog or epilog, or 0 for none; the time that it has already run is read from /proc and
 * deducted. `rounds_seconds` is 0 if too little time remains for a check. */
struct deadlines compute_deadlines(double timeout_seconds, int slurm_limit_seconds);

/* Returns the longest time in seconds that a prolog can take with a Timeout of `timeout_seconds`.
 */
double compute_max_prolog_seconds(double timeout_seconds);

/* Moves the round and report `deadlines` forward if necessary, so that the prolog ends within
 * `max_prolog_seconds` of its start, provided that slurmctld answers promptly. */
void shorten_deadlines(struct deadlines *deadlines, double max_prolog_seconds);
