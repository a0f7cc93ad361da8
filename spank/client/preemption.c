/* The preemption guard: a reservation and a job dependency. */
#include "spank/client/preemption.h"

#include <string.h>
#include <sys/random.h>

#include "spank/client/hostlist.h"
#include "spank/client/job.h"

bool can_partition_preempt(const struct node_table *table, const char *partition)
{
    const slurm_conf_t *conf = slurm_conf_lock();
    uint16_t preempt_mode = conf->preempt_mode;
    /* A site's submit plugin could move the job to a partition with a higher PriorityTier. */
    bool depends_on_tier = strstr(or_empty(conf->preempt_type), "partition_prio") &&
                           !*or_empty(conf->job_submit_plugins) &&
                           !*or_empty(conf->cli_filter_plugins);
    slurm_conf_unlock();
    const partition_info_t *info = find_partition(table->partitions, partition);
    if (!depends_on_tier || !info || (preempt_mode & PREEMPT_MODE_GANG))
        return preempt_mode != PREEMPT_MODE_OFF;
    for (uint32_t i = 0; i < table->partitions->record_count; i++)
        if (table->partitions->partition_array[i].priority_tier < info->priority_tier)
            return true;
    return false;
}

char *format_dependency(const job_info_msg_t *jobs, const struct strings *nodes)
{
    char *dependency = xstrdup("");
    for (uint32_t i = 0; i < jobs->record_count; i++) {
        const job_info_t *info = &jobs->job_array[i];
        if (!job_has_allocation(info) || !hostlist_contains_any(info->nodes, nodes))
            continue;
        /* A dependency does not accept ID+OFFSET, but in it a component's own id is exact. */
        AUTO_FREE char *job_id =
            info->het_job_id ? xformat("%u", info->job_id) : format_job_id(info);
        xappend(&dependency, "%s:%s", *dependency ? "" : "afterany", job_id);
    }
    return dependency;
}

bool create_preemption_guard(const struct node_table *table, const struct strings *nodes,
                             const char *job_user, time_t end_time, struct preemption_guard *guard,
                             struct error *error)
{
    uint32_t name_suffix;
    if (getrandom(&name_suffix, sizeof name_suffix, 0) != sizeof name_suffix)
        return error_set_code(error, errno, "cannot generate a reservation name: getrandom");
    AUTO_FREE char *name = xformat(JOB_RESERVATION_PREFIX "%08x", name_suffix);
    struct reservation_request request = {name, nodes, job_user, end_time,
                                          .ends_without_job = true};
    if (!create_reservation(&table->reservations, &request, error))
        return false;
    guard->reservation = STEAL(name);
    /* The jobs are read after the reservation exists, so that no other job can start in between. */
    CLEANUP(job_reply_free) job_info_msg_t *jobs = nullptr;
    if (!load_all_jobs(&jobs, error))
        return false;
    guard->dependency = format_dependency(jobs, nodes);
    return true;
}

bool can_jobs_bypass_guard(const struct node_table *table, const struct strings *nodes)
{
    for (int i = 0; i < table->reservations.count; i++) {
        const struct reservation *reservation = &table->reservations.items[i];
        if (reservation->kind == RESERVATION_SITE && reservation->is_maintenance &&
            hostlist_contains_any(reservation->nodes, nodes))
            return true;
    }
    return false;
}

void preemption_guard_free(struct preemption_guard *guard)
{
    free(guard->reservation);
    free(guard->dependency);
    *guard = (struct preemption_guard){};
}
