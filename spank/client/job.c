/* The RPCs that read and change jobs. */
#include "spank/client/job.h"

#include <signal.h>
#include <sys/wait.h>

job_info_t *job_reply_find(const job_info_msg_t *jobs, uint32_t job_id)
{
    for (uint32_t i = 0; i < jobs->record_count; i++)
        if (jobs->job_array[i].job_id == job_id)
            return &jobs->job_array[i];
    return nullptr;
}

void job_reply_free(job_info_msg_t **jobs)
{
    slurm_free_job_info_msg(*jobs);
    *jobs = nullptr;
}

bool load_job(uint32_t job_id, struct job_record *record, struct error *error)
{
    CLEANUP(job_reply_free) job_info_msg_t *reply = nullptr;
    if (slurm_load_job(&reply, job_id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return error_set(error, "cannot read job %u: slurm_load_job: %s", job_id,
                         get_slurm_error_text());
    job_info_t *info = job_reply_find(reply, job_id);
    if (!info)
        return error_set(error, "cannot read job %u: slurmctld has no such job", job_id);
    job_record_free(record);
    *record = (struct job_record){STEAL(reply), info};
    return true;
}

void job_record_free(struct job_record *record)
{
    job_reply_free(&record->reply);
    record->info = nullptr;
}

bool load_all_jobs(job_info_msg_t **jobs, struct error *error)
{
    return slurm_load_jobs(0, jobs, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS ||
           error_set(error, "cannot read the jobs: slurm_load_jobs: %s", get_slurm_error_text());
}

bool load_user_jobs(uid_t uid, job_info_msg_t **jobs, struct error *error)
{
    return slurm_load_job_user(jobs, uid, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS ||
           error_set(error, "cannot read the jobs of uid %u: slurm_load_job_user: %s", uid,
                     get_slurm_error_text());
}

uint32_t get_job_base_state(const job_info_t *info)
{
    return info->job_state & JOB_STATE_BASE;
}

bool job_has_allocation(const job_info_t *info)
{
    return get_job_base_state(info) == JOB_RUNNING || get_job_base_state(info) == JOB_SUSPENDED;
}

char *format_job_id(const job_info_t *info)
{
    if (info->array_task_id != NO_VAL)
        return xformat("%u_%u", info->array_job_id, info->array_task_id);
    if (info->het_job_id)
        return xformat("%u+%u", info->het_job_id, info->het_job_offset);
    return xformat("%u", info->job_id);
}

bool update_job(const job_info_t *info, const job_desc_msg_t *update, struct error *error)
{
    AUTO_FREE char *job_id = format_job_id(info);
    job_desc_msg_t request = *update;
    request.job_id_str = job_id;
    job_array_resp_msg_t *reply = nullptr;
    int error_code = slurm_update_job2(&request, &reply) == SLURM_SUCCESS ? SLURM_SUCCESS : errno;
    for (uint32_t i = 0; reply && i < reply->job_array_count; i++)
        if (reply->error_code[i] != SLURM_SUCCESS)
            error_code = (int)reply->error_code[i];
    slurm_free_job_array_resp(reply);
    return error_code == SLURM_SUCCESS ||
           error_set(error, "cannot update job %u: slurm_update_job2: %s", info->job_id,
                     slurm_strerror(error_code));
}

static job_desc_msg_t create_job_update(void)
{
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
    return update;
}

bool set_job_time_limit(const job_info_t *info, uint32_t minutes, struct error *error)
{
    job_desc_msg_t update = create_job_update();
    update.time_limit = minutes;
    return update_job(info, &update, error);
}

bool set_job_required_nodes(const job_info_t *info, const char *hostlist, struct error *error)
{
    job_desc_msg_t update = create_job_update();
    update.req_nodes = (char *)hostlist;
    return update_job(info, &update, error);
}

bool set_job_admin_comment(const job_info_t *info, const char *comment, struct error *error)
{
    job_desc_msg_t update = create_job_update();
    update.admin_comment = (char *)comment;
    return update_job(info, &update, error);
}

bool set_job_next_start(const job_info_t *info, const char *excluded_hostlist, time_t begin_time,
                        struct error *error)
{
    job_desc_msg_t update = create_job_update();
    update.exc_nodes = (char *)excluded_hostlist;
    update.begin_time = begin_time;
    return update_job(info, &update, error);
}

bool cancel_job(const job_info_t *info, struct error *error)
{
    AUTO_FREE char *job_id = format_job_id(info);
    return slurm_kill_job2(job_id, SIGKILL, 0, nullptr) == SLURM_SUCCESS ||
           error_set(error, "cannot cancel job %s: slurm_kill_job2: %s", job_id,
                     get_slurm_error_text());
}

bool requeue_running_job(const job_info_t *info, struct error *error)
{
    /* Without JOB_RUNNING, Slurm would also requeue a job that has just been cancelled. */
    return slurm_requeue(info->job_id, JOB_RUNNING) == SLURM_SUCCESS ||
           error_set(error, "cannot requeue job %u: slurm_requeue: %s", info->job_id,
                     get_slurm_error_text());
}

bool complete_job_as_failed(const job_info_t *info, struct error *error)
{
    return compat_complete_job(info->job_id, W_EXITCODE(EXIT_FAILURE, 0)) == SLURM_SUCCESS ||
           error_set(error, "cannot end job %u: slurm_complete_job: %s", info->job_id,
                     get_slurm_error_text());
}

bool notify_job(uint32_t job_id, const char *text, struct error *error)
{
    return slurm_notify_job(job_id, (char *)text) == SLURM_SUCCESS ||
           error_set(error, "cannot notify job %u: slurm_notify_job: %s", job_id,
                     get_slurm_error_text());
}
