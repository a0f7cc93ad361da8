/* Finds, cancels and updates the queued retest jobs. */
#include "spank/client/retest_queue.h"

#include <string.h>

#include "spank/client/hostlist.h"
#include "spank/client/job_policy.h"
#include "spank/client/own_job.h"

static bool is_active_retest(const job_info_t *info)
{
    /* A job that is past its deadline never starts, though Slurm may keep it in the queue. */
    bool is_pending = get_job_base_state(info) == JOB_PENDING && info->deadline > time(nullptr);
    return (is_pending || job_has_allocation(info)) && has_suspect_prefix(info->name);
}

bool load_retests(const struct settings *settings, struct retest_list *list, struct error *error)
{
    *list = (struct retest_list){};
    CLEANUP(user_credentials_free) struct user_credentials owner = {};
    if (!find_job_owner(settings, &owner, error) || !load_user_jobs(owner.uid, &list->reply, error))
        return false;
    for (uint32_t i = 0; i < list->reply->record_count; i++)
        if (is_active_retest(&list->reply->job_array[i]))
            *PUSH(list->items, list->count) = &list->reply->job_array[i];
    return true;
}

void retest_list_free(struct retest_list *list)
{
    job_reply_free(&list->reply);
    free(list->items);
    *list = (struct retest_list){};
}

static bool is_retest_of_node(const job_info_t *retest, const char *node_name)
{
    return strcmp(retest->name + strlen(SUSPECT_PREFIX), node_name) == 0;
}

const job_info_t *find_retest(const struct retest_list *list, const char *node_name)
{
    for (int i = list->count - 1; i >= 0; i--)
        if (is_retest_of_node(list->items[i], node_name))
            return list->items[i];
    return nullptr;
}

bool verify_retest_can_run(const struct node_table *table, const job_info_t *retest,
                           struct error *error)
{
    if (get_job_base_state(retest) != JOB_PENDING)
        return true;
    CLEANUP(strings_free) struct strings required_nodes = hostlist_expand(retest->req_nodes);
    for (int i = 0; i < required_nodes.count; i++) {
        const char *name = required_nodes.items[i];
        const node_info_t *node = node_table_find_node(table, name);
        if (!node || !node_is_in_service(node) || !node_has_all_gpus(node))
            return error_set(error, "it requires %s, which is out of service", name);
    }
    return verify_job_policy(table, retest, error);
}

bool cancel_retests(const struct retest_list *list, const char *node_name, struct error *error)
{
    for (int i = 0; i < list->count; i++) {
        const job_info_t *retest = list->items[i];
        if (get_job_base_state(retest) != JOB_PENDING || !is_retest_of_node(retest, node_name))
            continue;
        if (!cancel_job(retest, error))
            return false;
        if (get_reservation_kind(retest->resv_name) == RESERVATION_JOB &&
            !end_reservation(retest->resv_name, error))
            return false;
    }
    return true;
}

bool refresh_retest_dependencies(const struct settings *settings, struct error *error)
{
    CLEANUP(retest_list_free) struct retest_list retests = {};
    CLEANUP(job_reply_free) job_info_msg_t *all_jobs = nullptr;
    if (!load_retests(settings, &retests, error))
        return false;
    for (int i = 0; i < retests.count; i++) {
        const job_info_t *retest = retests.items[i];
        if (get_job_base_state(retest) != JOB_PENDING || !*or_empty(retest->dependency))
            continue;
        if (!all_jobs && !load_all_jobs(&all_jobs, error))
            return false;
        CLEANUP(strings_free) struct strings required_nodes = hostlist_expand(retest->req_nodes);
        AUTO_FREE char *dependency = format_dependency(all_jobs, &required_nodes);
        job_desc_msg_t update;
        slurm_init_job_desc_msg(&update);
        update.dependency = dependency;
        if (!update_job(retest, &update, error))
            return false;
    }
    return true;
}
