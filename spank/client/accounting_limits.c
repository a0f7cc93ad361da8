/* Reads QOS and association limits from slurmctld's cache, and applies them as Slurm does. */
#include "spank/client/accounting_limits.h"

#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <sys/param.h>

#include <slurm/slurmdb.h>

#include "spank/client/hostlist.h"

/* A retest job submits its successor while it is still running. */
enum { MIN_RETEST_SUBMIT_COUNT = 2 };

/* The limits on a trackable resource (TRES). */
enum tres_limit {
    TRES_LIMIT_JOB,
    TRES_LIMIT_NODE,
    TRES_LIMIT_USER,
    TRES_LIMIT_ACCOUNT,
    TRES_LIMIT_GROUP,
    TRES_LIMIT_JOB_MINUTES,
    TRES_LIMIT_GROUP_MINUTES,
    TRES_LIMIT_COUNT
};

static const char *const tres_limit_names[TRES_LIMIT_COUNT] = {
    [TRES_LIMIT_JOB] = "MaxTRESPerJob",
    [TRES_LIMIT_NODE] = "MaxTRESPerNode",
    [TRES_LIMIT_USER] = "MaxTRESPerUser",
    [TRES_LIMIT_ACCOUNT] = "MaxTRESPerAccount",
    [TRES_LIMIT_GROUP] = "GrpTRES",
    [TRES_LIMIT_JOB_MINUTES] = "MaxTRESMins",
    [TRES_LIMIT_GROUP_MINUTES] = "GrpTRESRunMins",
};

/* The limits of one QOS or association. A value of NO_VAL (NO_VAL64) or more is not set. */
struct limit_source {
    char name[128];
    const uint64_t *tres_limits[TRES_LIMIT_COUNT]; /* each is indexed by TRES, or is null */
    uint32_t max_wall_minutes, max_job_count, max_submit_count;
};

enum { MAX_LIMIT_SOURCE_COUNT = 3 };

/* The partition's QOS, the job's QOS and the job's association, in order of precedence: for each
 * limit, Slurm applies only the first source that sets it. */
struct limit_sources {
    struct limit_source items[MAX_LIMIT_SOURCE_COUNT];
    int count;
};

static void add_qos(struct limit_sources *sources, const assoc_mgr_info_msg_t *cache,
                    const char *name)
{
    auto iterator = slurm_list_iterator_create(cache->qos_list);
    for (const slurmdb_qos_rec_t *qos; (qos = slurm_list_next(iterator)) != nullptr;) {
        if (strcasecmp(qos->name, or_empty(name)) != 0)
            continue;
        struct limit_source *source = &sources->items[sources->count++];
        *source = (struct limit_source){
            .tres_limits = {[TRES_LIMIT_JOB] = qos->max_tres_pj_ctld,
                            [TRES_LIMIT_NODE] = qos->max_tres_pn_ctld,
                            [TRES_LIMIT_USER] = qos->max_tres_pu_ctld,
                            [TRES_LIMIT_ACCOUNT] = qos->max_tres_pa_ctld,
                            [TRES_LIMIT_GROUP] = qos->grp_tres_ctld,
                            [TRES_LIMIT_JOB_MINUTES] = qos->max_tres_mins_pj_ctld,
                            [TRES_LIMIT_GROUP_MINUTES] = qos->grp_tres_run_mins_ctld},
            .max_wall_minutes = qos->max_wall_pj,
            .max_job_count = MIN(qos->grp_jobs, MIN(qos->max_jobs_pu, qos->max_jobs_pa)),
            .max_submit_count =
                MIN(qos->grp_submit_jobs, MIN(qos->max_submit_jobs_pu, qos->max_submit_jobs_pa)),
        };
        snprintf(source->name, sizeof source->name, "QOS %s", name);
        /* With OverPartQOS, the job's QOS takes precedence over the partition's. */
        bool follows_partition_qos = sources->count == 2;
        if ((qos->flags & QOS_FLAG_OVER_PART_QOS) && follows_partition_qos) {
            struct limit_source partition_qos = sources->items[0];
            sources->items[0] = *source;
            sources->items[1] = partition_qos;
        }
        break;
    }
    slurm_list_iterator_destroy(iterator);
}

static void add_association(struct limit_sources *sources, const assoc_mgr_info_msg_t *cache,
                            const job_info_t *info)
{
    auto iterator = slurm_list_iterator_create(cache->assoc_list);
    for (const slurmdb_assoc_rec_t *assoc; (assoc = slurm_list_next(iterator)) != nullptr;) {
        if (assoc->id != info->assoc_id)
            continue;
        struct limit_source *source = &sources->items[sources->count++];
        *source = (struct limit_source){
            .tres_limits = {[TRES_LIMIT_JOB] = assoc->max_tres_ctld,
                            [TRES_LIMIT_NODE] = assoc->max_tres_pn_ctld,
                            [TRES_LIMIT_GROUP] = assoc->grp_tres_ctld,
                            [TRES_LIMIT_JOB_MINUTES] = assoc->max_tres_mins_ctld,
                            [TRES_LIMIT_GROUP_MINUTES] = assoc->grp_tres_run_mins_ctld},
            .max_wall_minutes = assoc->max_wall_pj,
            .max_job_count = MIN(assoc->grp_jobs, assoc->max_jobs),
            .max_submit_count = MIN(assoc->grp_submit_jobs, assoc->max_submit_jobs),
        };
        snprintf(source->name, sizeof source->name, "the association of %s with account %s",
                 or_empty(assoc->user), or_empty(assoc->acct));
        break;
    }
    slurm_list_iterator_destroy(iterator);
}

/* Returns how much of `tres_name` an exclusive job uses on `node`; 0 for any TRES other than nodes,
 * CPUs and GPUs. */
static uint64_t count_tres_per_node(const char *tres_name, const node_info_t *node)
{
    if (strcmp(tres_name, "node") == 0)
        return 1;
    if (strcmp(tres_name, "cpu") == 0)
        return node->cpus_efctv;
    return strcmp(tres_name, "gres/gpu") == 0 ? (uint64_t)get_node_gpu_count(node) : 0;
}

[[nodiscard]] static bool check_tres_limits(const struct limit_sources *sources,
                                            const char *tres_name, uint32_t tres_index,
                                            const node_info_t *node, const job_info_t *info,
                                            struct error *error)
{
    uint64_t count_per_node = count_tres_per_node(tres_name, node);
    for (enum tres_limit limit = 0; limit < TRES_LIMIT_COUNT; limit++) {
        uint64_t required_count =
            limit == TRES_LIMIT_NODE ? count_per_node : count_per_node * info->num_nodes;
        if (limit == TRES_LIMIT_JOB_MINUTES || limit == TRES_LIMIT_GROUP_MINUTES)
            required_count *= info->time_limit;
        for (int i = 0; i < sources->count; i++) {
            const uint64_t *values = sources->items[i].tres_limits[limit];
            if (!values || values[tres_index] >= NO_VAL64)
                continue;
            if (values[tres_index] >= required_count)
                break;
            return error_set(error, "%s has %s=%s=%" PRIu64 ", and the job needs %" PRIu64,
                             sources->items[i].name, tres_limit_names[limit], tres_name,
                             values[tres_index], required_count);
        }
    }
    return true;
}

[[nodiscard]] static bool check_time_and_job_limits(const struct limit_sources *sources,
                                                    const job_info_t *info, struct error *error)
{
    bool has_wall_limit = false, has_job_limit = false, has_submit_limit = false;
    bool is_retest = has_suspect_prefix(info->name);
    for (int i = 0; i < sources->count; i++) {
        const struct limit_source *source = &sources->items[i];
        if (!has_wall_limit && source->max_wall_minutes < info->time_limit)
            return error_set(error, "%s has a MaxWall of %u minutes, and the job needs %u",
                             source->name, source->max_wall_minutes, info->time_limit);
        if (!has_job_limit && source->max_job_count == 0)
            return error_set(error, "%s has a MaxJobs or GrpJobs of 0", source->name);
        if (!has_submit_limit && is_retest && source->max_submit_count < MIN_RETEST_SUBMIT_COUNT)
            return error_set(error,
                             "%s has a MaxSubmitJobs or GrpSubmitJobs of %u, and each retest job "
                             "submits the next",
                             source->name, source->max_submit_count);
        has_submit_limit |= source->max_submit_count < NO_VAL;
        has_wall_limit |= source->max_wall_minutes < NO_VAL;
        has_job_limit |= source->max_job_count < NO_VAL;
    }
    return true;
}

/* Loads slurmctld's cache of all QOS records, and of the associations of the job's owner and
 * account. */
[[nodiscard]] static bool load_limit_cache(const job_info_t *info, assoc_mgr_info_msg_t **cache,
                                           struct error *error)
{
    const struct passwd *owner = getpwuid(info->user_id);
    assoc_mgr_info_request_msg_t request = {
        .flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_QOS,
        .acct_list = slurm_list_create(nullptr),
        .user_list = slurm_list_create(nullptr),
    };
    slurm_list_append(request.acct_list, (char *)or_empty(info->account));
    if (owner)
        slurm_list_append(request.user_list, owner->pw_name);
    bool is_loaded = slurm_load_assoc_mgr_info(&request, cache) == SLURM_SUCCESS;
    if (!is_loaded)
        error_format(error, "cannot read the accounting limits: slurm_load_assoc_mgr_info: %s",
                     get_slurm_error_text());
    slurm_list_destroy(request.acct_list);
    slurm_list_destroy(request.user_list);
    return is_loaded;
}

static void limit_cache_free(assoc_mgr_info_msg_t **cache)
{
    if (*cache)
        slurm_free_assoc_mgr_info_msg(*cache);
}

/* Returns a node that the job requires, or else the first GPU node of its partition, or null. */
static const node_info_t *find_template_node(const struct node_table *table, const job_info_t *info)
{
    for (uint32_t i = 0; i < table->nodes->record_count; i++) {
        const node_info_t *node = &table->nodes->node_array[i];
        if (node_is_in_partition(node, info->partition) &&
            (info->req_nodes ? hostlist_contains(info->req_nodes, node->name)
                             : get_node_gpu_count(node) > 0))
            return node;
    }
    return nullptr;
}

bool verify_accounting_limits(const struct node_table *table, const job_info_t *info,
                              struct error *error)
{
    bool is_enforced = slurm_conf_lock()->accounting_storage_enforce & ACCOUNTING_ENFORCE_LIMITS;
    slurm_conf_unlock();
    if (!is_enforced)
        return true;
    CLEANUP(limit_cache_free) assoc_mgr_info_msg_t *cache = nullptr;
    if (!load_limit_cache(info, &cache, error))
        return false;
    const partition_info_t *partition = find_partition(table->partitions, info->partition);
    struct limit_sources sources = {};
    if (cache->qos_list) {
        add_qos(&sources, cache, partition ? partition->qos_char : nullptr);
        add_qos(&sources, cache, info->qos);
    }
    if (cache->assoc_list)
        add_association(&sources, cache, info);
    if (!check_time_and_job_limits(&sources, info, error))
        return false;
    const node_info_t *node = find_template_node(table, info);
    for (uint32_t i = 0; node && i < cache->tres_cnt; i++)
        if (!check_tres_limits(&sources, cache->tres_names[i], i, node, info, error))
            return false;
    return true;
}
