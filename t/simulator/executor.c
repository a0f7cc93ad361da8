/* Runs one job's retest jobs to their end, and merges their results into its report. */
#include "t/simulator/executor.h"

#include <limits.h>
#include <sys/param.h>

#include "t/simulator/gate.h"

/* The user's job ends at once, so this only has to be plausible. */
static constexpr double JOB_TIME_LIMIT_SECONDS = 3600;

/* The actions after one user's job, and after the retest jobs that follow from it. */
struct simulation {
    struct report *job_report;
    enum fault_domain release_fault_domain; /* the highest of the released suspects' */
    struct retest_summary summary;
};

/* Adds the drain of `name` after `retest_report` to the report of the user's job. */
static void record_retest_drain(const struct simulation *simulation,
                                const struct report *retest_report, const char *name)
{
    struct report *job_report = simulation->job_report;
    const struct flagged_entry *entry = report_find_suspect(job_report, name);
    if (!entry || !strings_contain(&simulation->summary.promoted_suspects, name))
        entry = report_find_faulty_node(retest_report, name);
    struct flagged_entry *copy = PUSH(job_report->faulty_nodes, job_report->faulty_node_count);
    schema_copy(&flagged_entry_schema, entry, copy);
    copy->action = APPLIED_ACTION_DRAIN;
}

static void record_promotion(struct retest_summary *summary, const struct action *action)
{
    strings_add(&summary->promoted_suspects, xstrdup(action->node_name));
    if (action->may_be_uplink_fault)
        strings_add(&summary->uplink_candidates, xstrdup(action->node_name));
}

static void record_release(struct simulation *simulation, const struct action *action)
{
    if (!action->text)
        return;
    *PUSH(simulation->summary.released, simulation->summary.released_count) =
        (struct released_suspect){xstrdup(action->node_name), xstrdup(action->text)};
    simulation->release_fault_domain = MAX(simulation->release_fault_domain, action->fault_domain);
}

static void record_action(void *context, const struct simulated_job *job,
                          const struct action *action)
{
    struct simulation *simulation = context;
    if (action->type == ACTION_DRAIN_NODE && job->retest.suspect)
        record_retest_drain(simulation, &job->report, action->node_name);
    else if (action->type == ACTION_PROMOTE_SUSPECT)
        record_promotion(&simulation->summary, action);
    else if (action->type == ACTION_RELEASE_NODE)
        record_release(simulation, action);
}

static void count_retest_job(void *context, const struct simulated_job *)
{
    struct simulation *simulation = context;
    simulation->summary.retest_job_count++;
}

static void update_job_report(const struct simulation *simulation)
{
    struct report *report = simulation->job_report;
    while (report->suspect_count > 0)
        schema_free(&flagged_entry_schema, &report->suspects[--report->suspect_count]);
    if (report->faulty_node_count > 0)
        report->fault_domain = FAULT_DOMAIN_NODE;
    else if (simulation->release_fault_domain != FAULT_DOMAIN_NONE)
        report->fault_domain = simulation->release_fault_domain;
}

/* Acts on `report` as that of a job that has just been checked, and that does not run again. */
static void act_on_user_job(struct site *site, struct report *report)
{
    const struct cluster *cluster = site->scheduler.cluster;
    struct simulated_job *job =
        scheduler_submit_job(&site->scheduler, nullptr, report->node_count, JOB_TIME_LIMIT_SECONDS);
    for (int i = 0; i < report->node_count; i++)
        job->hosts[i] = cluster_find_host(cluster, report->nodes[i].name);
    job->start_seconds = cluster->now_seconds;
    job->report = *report;
    site_act_on_report(site, job);
    *report = job->report;
    job->report = (struct report){};
    job->is_requeued = false;
}

struct retest_summary simulate_gate_actions(struct cluster *cluster, struct report *report)
{
    struct simulation simulation = {.job_report = report};
    struct site site = {
        .scheduler = create_scheduler(cluster),
        .settings = {.action = ACTION_MODE_DRAIN, .max_drain.count = INT_MAX},
        .context = &simulation,
        .on_check = count_retest_job,
        .on_action = record_action,
    };
    act_on_user_job(&site, report);
    do {
        scheduler_start_jobs(&site.scheduler);
        scheduler_start_background_jobs(&site.scheduler);
    } while (site_handle_next_event(&site));
    scheduler_free(&site.scheduler);
    update_job_report(&simulation);
    return simulation.summary;
}

void retest_summary_free(struct retest_summary *summary)
{
    for (int i = 0; i < summary->released_count; i++) {
        free(summary->released[i].node_name);
        free(summary->released[i].reason);
    }
    free(summary->released);
    strings_free(&summary->promoted_suspects);
    strings_free(&summary->uplink_candidates);
    *summary = (struct retest_summary){};
}
