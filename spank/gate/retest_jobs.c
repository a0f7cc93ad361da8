/* Submits and cancels retest jobs through Slurm. */
#include "spank/gate/retest_jobs.h"

#include "spank/client/own_job.h"

/* Slurm's times are whole seconds. A job that must wait starts in the second after its begin time,
 * so that it is never early. */
static int get_begin_delay_seconds(const struct action *action, time_t now)
{
    return action->begin_time > (double)now ? (int)((time_t)action->begin_time + 1 - now) : 0;
}

/* Returns the partition's nodes other than the suspect and the alternative peers of `action`. The
 * caller frees the list. */
static struct strings list_excluded_nodes(const struct cluster_snapshot *snapshot,
                                          const struct action *action)
{
    CLEANUP(name_index_free) struct name_index allowed = {};
    name_index_set(&allowed, action->node_name, 0);
    for (int i = 0; i < action->alternative_peers.count; i++)
        name_index_set(&allowed, action->alternative_peers.items[i], 0);
    struct strings names = {};
    for (int i = 0; i < snapshot->node_count; i++) {
        const struct node_snapshot *node = &snapshot->nodes[i];
        if (node->is_in_partition && name_index_find(&allowed, node->name) < 0)
            strings_add(&names, xstrdup(node->name));
    }
    return names;
}

bool execute_submit_retest_job(struct executor *executor, const struct action *action,
                               struct error *error)
{
    const struct node_table *table = &executor->node_table;
    const struct reservation *quarantine =
        find_reservation(&table->reservations, action->node_name, RESERVATION_QUARANTINE);
    AUTO_FREE char *name = xformat(SUSPECT_PREFIX "%s", action->node_name);
    AUTO_FREE char *state =
        schema_format(&retest_state_schema, &action->retest_state, (struct json_style){});
    AUTO_FREE char *assignment = xformat(RETEST_VARIABLE "=%s", state);
    time_t now = time(nullptr);
    CLEANUP(own_job_free)
    struct own_job job = {
        .settings = &executor->controller->job->settings,
        .name = name,
        .partition = executor->controller->job->partition,
        .template_node = node_table_find_node(table, action->node_name),
        .required_nodes = &action->nodes,
        .reservation = quarantine ? quarantine->name : nullptr,
        .begin_delay_seconds = get_begin_delay_seconds(action, now),
        .wait_seconds =
            (int)(action->end_time - now) - executor->snapshot.request.retest_time_limit_seconds,
        .is_background = action->is_background,
        .environment_assignment = assignment,
    };
    struct strings suspect = {(char *[]){action->node_name}, 1};
    CLEANUP(strings_free) struct strings excluded_nodes = {};
    /* Only a job that names all its nodes may span the blocks of topology/block. */
    if (action->alternative_peers.count > 0 && !executor->snapshot.request.has_block_topology) {
        excluded_nodes = list_excluded_nodes(&executor->snapshot, action);
        job.required_nodes = &suspect;
        job.extra_node_count = RETEST_PEER_COUNT;
        job.excluded_nodes = &excluded_nodes;
    }
    if (!job.template_node)
        return error_set(error, "Slurm no longer has node %s", action->node_name);
    CLEANUP(job_record_free) struct job_record record = {};
    if (prepare_own_job(table, &job, error) && submit_own_job(table, &job, &record, error))
        return true;
    end_preemption_guard(&job);
    return false;
}

bool execute_verify_retest_job(struct executor *executor, const struct action *action,
                               struct error *error)
{
    return verify_retest_can_run(&executor->node_table,
                                 find_retest(&executor->retest_jobs, action->node_name), error);
}

bool execute_cancel_retest_jobs(struct executor *executor, const struct action *action,
                                struct error *error)
{
    return cancel_retests(&executor->retest_jobs, action->node_name, error);
}

bool execute_refresh_retest_dependencies(struct executor *executor, const struct action *,
                                         struct error *error)
{
    return refresh_retest_dependencies(&executor->controller->job->settings, error);
}

bool execute_end_preemption_guard(struct executor *executor, const struct action *,
                                  struct error *error)
{
    return end_reservation(executor->snapshot.job.reservation_name, error);
}
