/* Interprets the pending reason of a job that nccl-check has submitted. */
#include "spank/client/job_policy.h"

#include <fnmatch.h>
#include <string.h>

#include "spank/client/accounting_limits.h"
#include "spank/client/job.h"

const char *get_pending_reason(const job_info_t *info)
{
    return info->state_desc ? info->state_desc : slurm_job_state_reason_string(info->state_reason);
}

/* Returns true if the pending reason ends without any action by the administrator. */
static bool has_transient_reason(const job_info_t *info)
{
    static const uint32_t transient_reasons[] = {
        WAIT_NO_REASON,   WAIT_PRIORITY,       WAIT_DEPENDENCY, WAIT_RESOURCES, WAIT_TIME,
        WAIT_RESERVATION, WAIT_NODE_NOT_AVAIL, WAIT_CLEANING,   WAIT_PROLOG,    FAIL_DEFER,
    };
    for (size_t i = 0; i < COUNT_OF(transient_reasons); i++)
        if (info->state_reason == transient_reasons[i])
            return true;
    return false;
}

/* Returns true if an accounting limit blocks the job while another job of nccl-check is running. A
 * limit on concurrent jobs then blocks it only for the seconds until that job ends. */
static bool is_blocked_by_own_job(const job_info_t *info)
{
    const char *reason = slurm_job_state_reason_string(info->state_reason);
    CLEANUP(job_reply_free) job_info_msg_t *jobs = nullptr;
    struct error ignored_error;
    if (fnmatch("@(Assoc|QOS|Max)*", reason, FNM_EXTMATCH) != 0 ||
        !load_user_jobs(info->user_id, &jobs, &ignored_error))
        return false;
    for (uint32_t i = 0; i < jobs->record_count; i++)
        if (job_has_allocation(&jobs->job_array[i]) &&
            fnmatch("nccl-check?(-*)", or_empty(jobs->job_array[i].name), FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static void append_restriction(char **text, const char *key, const char *value)
{
    if (value && *value && strcasecmp(value, "ALL") != 0)
        xappend(text, " %s=%s", key, value);
}

/* Returns the settings of `partition` that could block the job, because Slurm's reason may be only
 * "PartitionConfig". The caller frees the text. */
static char *format_partition_restrictions(const partition_info_t *partition,
                                           const job_info_t *info)
{
    AUTO_FREE char *restrictions = nullptr;
    if (info->num_nodes > partition->max_nodes)
        xappend(&restrictions, " MaxNodes=%u", partition->max_nodes);
    if (info->num_nodes < partition->min_nodes)
        xappend(&restrictions, " MinNodes=%u", partition->min_nodes);
    append_restriction(&restrictions, "AllowAccounts", partition->allow_accounts);
    append_restriction(&restrictions, "DenyAccounts", partition->deny_accounts);
    append_restriction(&restrictions, "AllowQos", partition->allow_qos);
    append_restriction(&restrictions, "DenyQos", partition->deny_qos);
    append_restriction(&restrictions, "AllowGroups", partition->allow_groups);
    return xformat("the job has %u nodes, account %s and QOS %s; partition %s has%s",
                   info->num_nodes, info->account ? info->account : "none",
                   info->qos ? info->qos : "none", partition->name,
                   restrictions ? restrictions : " other limits");
}

bool verify_job_policy(const struct node_table *table, const job_info_t *info, struct error *error)
{
    if (get_job_base_state(info) != JOB_PENDING)
        return true;
    bool is_within_limits = verify_accounting_limits(table, info, error);
    if (has_transient_reason(info))
        return is_within_limits;
    if (!is_within_limits)
        return error_wrap(error, "%s", get_pending_reason(info));
    if (is_blocked_by_own_job(info))
        return true;
    const partition_info_t *partition = find_partition(table->partitions, info->partition);
    if (!partition ||
        (info->state_reason != WAIT_PART_CONFIG && info->state_reason != WAIT_PART_NODE_LIMIT))
        return error_set(error, "%s", get_pending_reason(info));
    AUTO_FREE char *restrictions = format_partition_restrictions(partition, info);
    return error_set(error, "%s: %s", get_pending_reason(info), restrictions);
}
