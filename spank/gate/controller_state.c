/* Reads of the job's record and topology. */
#include "spank/gate/controller_state.h"

bool reload_job_record(struct controller_state *controller, struct error *error)
{
    return load_job(controller->job->id, &controller->job_record, error);
}

bool load_topology_once(struct controller_state *controller, struct error *error)
{
    if (!controller->has_topology)
        controller->has_topology =
            load_leaf_switch_map(controller->job->partition, &controller->topology, error);
    return controller->has_topology;
}

bool is_attempt_running(const struct controller_state *controller)
{
    const job_info_t *info = controller->job_record.info;
    return job_has_allocation(info) && info->restart_cnt == controller->job->restart_count;
}
