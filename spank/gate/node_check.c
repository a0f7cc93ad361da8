/* The sequence of a check on the leader and on a follower. */
#include "spank/gate/node_check.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/log.h"
#include "policy/report/report_builder.h"
#include "spank/gate/check_setup.h"
#include "spank/gate/drain_hook.h"
#include "spank/gate/finalize.h"
#include "spank/gate/job_monitor.h"
#include "spank/gate/pass_cache.h"
#include "spank/gate/relay.h"
#include "spank/gate/result_writer.h"
#include "spank/gate/tree.h"
#include "spank/gate/watchdog.h"

/* A recovering gate waits two cleanup steps for the verdict, and may use a third to query
 * slurmctld. */
enum { RECOVERY_CLEANUP_STEP_COUNT = 3 };

struct gate {
    struct job_context *job;
    struct controller_state controller;
    struct gate_transport transport;
    struct child_processes children;
    struct check_queue queue;
    int job_directory_fd;
    bool is_recovering;
    bool has_cached_pass; /* on this node; after the join, on the leader, on all nodes */
    bool has_failed;
    struct error failure; /* why this gate cannot measure, if `has_failed` */
    struct node_verdict verdict;
};

static struct report create_unknown_report(const struct error *error)
{
    return create_empty_report(VERDICT_UNKNOWN, error->message);
}

static struct report create_precondition_report(const struct job_context *job)
{
    return create_empty_report(job->precondition_failure.verdict,
                               job->precondition_failure.summary);
}

static void store_job_result(const struct gate *gate)
{
    /* A gate outlives a slurmd that is killed. If its directory has been removed, the same path may
     * now belong to the job's next attempt. */
    struct stat directory;
    if (gate->job_directory_fd >= 0 && fstat(gate->job_directory_fd, &directory) == 0 &&
        directory.st_nlink == 0)
        return;
    struct error error;
    if (!write_job_result(gate->job->id, &gate->verdict.result, &error))
        log_error("%s", error.message);
}

/* Without a verdict from the leader, only slurmctld knows whether the job has been stopped. The
 * query may hang until the supervisor kills this gate, so a result is stored before it. */
static void handle_missing_verdict(struct gate *gate)
{
    CLEANUP(report_free) struct report report = create_unknown_report(&gate->failure);
    struct job_result *result = &gate->verdict.result;
    *result = create_local_job_result(gate->job, &report);
    log_info("%s", result->output_text);
    store_job_result(gate);
    struct error error;
    result->blocks_tasks =
        reload_job_record(&gate->controller, &error) && !is_attempt_running(&gate->controller);
}

static void stop_measuring(struct gate *gate)
{
    kill_children(&gate->children);
    leave_check_queue(&gate->queue);
}

static struct report run_rounds(struct gate *gate)
{
    double unshortened_timeout = gate->job->deadlines.rounds_seconds;
    shorten_deadlines(&gate->job->deadlines, get_prolog_budget_seconds(&gate->controller));
    if (!gate->job->is_epilog)
        start_job_monitor(&gate->transport);
    CLEANUP(check_parameters_free)
    struct check_parameters parameters = create_job_check_parameters(&gate->controller);
    /* A retest job has the longest check that the site allows, so no other could confirm a hang. */
    if (parameters.timeout < unshortened_timeout && !gate->job->retest)
        parameters.unshortened_timeout = unshortened_timeout;
    struct report report;
    struct error error;
    if (!relay_run_leader(&gate->transport, &gate->children, &gate->queue, &parameters, &report,
                          &error))
        return create_unknown_report(&error);
    return report;
}

/* Returns the runner's report, or one that says why nothing was measured. */
static struct report run_check(struct gate *gate)
{
    const struct job_context *job = gate->job;
    struct controller_state *controller = &gate->controller;
    struct error error;
    if (!reload_job_record(controller, &error))
        return create_unknown_report(&error);
    if (has_precondition_failure(job))
        return create_precondition_report(job);
    if (!load_job_nodes(&job->nodes, &job->configured_gres, &controller->job_nodes, &error))
        return create_unknown_report(&error);
    const char *skip_reason = get_check_skip_reason(controller);
    if (skip_reason)
        return create_empty_report(VERDICT_SKIPPED, skip_reason);
    if (gate->has_failed)
        return create_unknown_report(&gate->failure);
    /* Without the topology, fault isolation would drain by other rules than the site expects. */
    if (job->nodes.count > 1 && !load_topology_once(controller, &error))
        return create_unknown_report(&error);
    return run_rounds(gate);
}

/* Sets the job's result. Returns each node's history entry; the caller frees the list. */
static struct node_entry_list check_and_finalize(struct gate *gate)
{
    if (!gate->has_failed && !has_precondition_failure(gate->job))
        gate->has_failed = !relay_wait_for_joins(&gate->transport, &gate->children, &gate->queue,
                                                 &gate->has_cached_pass, &gate->failure);
    bool is_skipped = gate->has_cached_pass && !gate->has_failed;
    CLEANUP(report_free)
    struct report report = is_skipped
                               ? create_empty_report(VERDICT_SKIPPED, "it has passed within MaxAge")
                               : run_check(gate);
    stop_measuring(gate);
    job_result_free(&gate->verdict.result);
    gate->verdict.result = is_skipped ? create_local_job_result(gate->job, &report)
                                      : finalize_check(&gate->controller, &report);
    return create_history_entries(&report);
}

/* Sets the result of a leader that is recovering. Returns true if the check is still to be
 * finalized: the previous gate has stored no result, and slurmctld says that the job is running. */
static bool recover_job_result(struct gate *gate)
{
    struct error error;
    if (read_job_result(gate->job->id, &gate->verdict.result, &error))
        return false;
    handle_missing_verdict(gate);
    return gate->controller.job_record.info && !gate->verdict.result.blocks_tasks;
}

static void run_leader(struct gate *gate)
{
    CLEANUP(node_entry_list_free) struct node_entry_list entries = {};
    if (!gate->is_recovering || recover_job_result(gate))
        entries = check_and_finalize(gate);
    store_job_result(gate);
    send_verdict(&gate->transport, &gate->verdict.result, &entries);
    if (entries.count > 0)
        gate->verdict.history = STEAL(entries.items[LEADER_RANK]);
}

static void run_follower(struct gate *gate)
{
    struct error startup_error = gate->failure;
    bool has_verdict = relay_run_follower(
        &gate->transport, &gate->children, &gate->queue, gate->has_cached_pass,
        gate->has_failed ? &startup_error : nullptr, &gate->verdict, &gate->failure);
    stop_measuring(gate);
    if (!has_verdict)
        handle_missing_verdict(gate);
    store_job_result(gate);
}

static bool start_gate(struct gate *gate, struct error *error)
{
    const struct job_context *job = gate->job;
    if (!transport_open(&gate->transport, job, error))
        return error_wrap(error, "%s", get_own_node_name(job));
    if (gate->is_recovering)
        return error_set(error, "%s: the gate crashed or missed its deadline; see slurmd's log",
                         get_own_node_name(job));
    remove_job_files(job->id, OVERLAP_FILE);
    /* A check of a single GPU uses no link that another job's GPUs share. */
    if (job->nodes.count > 1 || job->gpus.count > 1)
        gate->queue = enter_check_queue(RUN_DIRECTORY, job->id);
    /* CUDA is slow to load, so the workers start before the join if they will be needed. */
    bool may_skip_check =
        has_precondition_failure(job) || gate->has_cached_pass || job->has_no_gres;
    return may_skip_check || start_children(&gate->children, job, error);
}

static void update_node_records(const struct gate *gate, double deadline)
{
    const char *verdict_name = gate->verdict.result.verdict;
    if (strcmp(verdict_name, verdict_names[VERDICT_PASS]) == 0)
        update_pass_cache(gate->job);
    else if (strcmp(verdict_name, verdict_names[VERDICT_SKIPPED]) != 0)
        clear_pass_cache();
    if (gate->verdict.history.entry)
        write_node_history(gate->job, gate->verdict.history.entry, deadline);
}

static void run_gate(struct gate *gate)
{
    const struct job_context *job = gate->job;
    gate->has_cached_pass = has_cached_pass(job);
    gate->has_failed = !start_gate(gate, &gate->failure);
    slurm_init(nullptr);
    disable_topology_routing();
    transport_resolve_addresses(job);
    if (job->rank == LEADER_RANK)
        run_leader(gate);
    else
        run_follower(gate);
    transport_close(&gate->transport);
    double deadline = clock_now() + job->deadlines.cleanup_step_seconds;
    update_node_records(gate, deadline);
    if (job->rank == LEADER_RANK)
        transport_flush_sends(deadline);
    reap_children(job, deadline);
    start_drain_hooks(&gate->controller);
}

void run_node_check(struct job_context *job, bool is_recovering)
{
    /* Static, because detached threads point into it. */
    static struct gate gate;
    gate = (struct gate){job, .controller.job = job, .children = NO_CHILD_PROCESSES,
                         .queue = NO_CHECK_QUEUE, .is_recovering = is_recovering};
    struct deadlines *deadlines = &job->deadlines;
    if (is_recovering) {
        deadlines->join_seconds = deadlines->cleanup_step_seconds;
        deadlines->action_seconds = RECOVERY_CLEANUP_STEP_COUNT * deadlines->cleanup_step_seconds;
    }
    set_watchdog_deadline(job->start_time + deadlines->action_seconds);
    struct error error;
    if (!create_job_directory(job->id, &error))
        log_error("%s", error.message);
    gate.job_directory_fd = open(get_job_path(job->id, nullptr).text, O_PATH | O_CLOEXEC);
    /* Only the leader publishes a precondition failure, so a follower needs no messages. */
    if (has_precondition_failure(job) && job->rank != LEADER_RANK) {
        CLEANUP(report_free) struct report report = create_precondition_report(job);
        gate.verdict.result = create_local_job_result(job, &report);
        store_job_result(&gate);
    } else {
        run_gate(&gate);
    }
    node_verdict_free(&gate.verdict);
}
