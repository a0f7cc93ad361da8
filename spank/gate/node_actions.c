/* Drains, quarantines and releases nodes through Slurm. */
#include "spank/gate/node_actions.h"

#include <sys/random.h>

#include "common/clock.h"
#include "spank/client/drain.h"
#include "spank/client/node_record.h"

bool execute_drain_node(struct executor *, const struct action *action, struct error *error)
{
    return drain_node_with_reason(action->node_name, action->text, error);
}

bool execute_undrain_node(struct executor *, const struct action *action, struct error *error)
{
    return clear_node_drain(action->node_name, error);
}

bool execute_quarantine_node(struct executor *executor, const struct action *action,
                             struct error *error)
{
    const struct job_context *job = executor->controller->job;
    AUTO_FREE char *name =
        xformat(SUSPECT_PREFIX "%s-%u.%d", action->node_name, job->id, job->restart_count);
    struct reservation_request request = {
        .name = name,
        .nodes = &(struct strings){(char *[]){action->node_name}, 1},
        .job_user = job->settings.job_user,
        .end_time = action->end_time,
        /* Under a preemption guard, the retest job is in the guard's reservation instead. */
        .ends_without_job = !executor->snapshot.can_partition_preempt,
    };
    return create_reservation(&executor->node_table.reservations, &request, error);
}

bool execute_release_node(struct executor *, const struct action *action, struct error *error)
{
    return release_quarantined_node(action->node_name, error);
}

bool execute_save_drain_record(struct executor *executor, const struct action *action,
                               struct error *error)
{
    const node_info_t *node = node_table_find_node(&executor->node_table, action->node_name);
    if (!node)
        return error_set(error, "cannot save the drain record of %s: Slurm has no such node",
                         action->node_name);
    return save_drain_record(&executor->controller->job->settings, node, &action->drain_record,
                             error);
}

bool execute_queue_drain_hook(struct executor *executor, const struct action *action,
                              struct error *)
{
    struct controller_state *controller = executor->controller;
    *PUSH(controller->drained_nodes, controller->drained_node_count) =
        (struct drained_node){xstrdup(action->node_name), xstrdup(action->text)};
    return true;
}

bool execute_back_off(struct executor *, const struct action *action, struct error *)
{
    uint8_t random_byte = 0;
    if (getrandom(&random_byte, sizeof random_byte, 0) > 0)
        sleep_seconds(action->max_delay_seconds * random_byte / UINT8_MAX);
    return true;
}
