/* Doctor's checks of whether the site's policy lets nccl-check's own jobs run. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/admin/node_groups.h"
#include "cli/doctor/checks.h"
#include "spank/client/hostlist.h"
#include "spank/client/own_job.h"

#define CHECK_NAME "own jobs"

/* A year, so that a test job cannot start even if doctor is killed before it cancels the job. */
enum { TEST_JOB_BEGIN_DELAY_SECONDS = 365 * 24 * 3600 };
/* Puts the job's deadline after its begin time. */
enum { TEST_JOB_WAIT_SECONDS = 2 * TEST_JOB_BEGIN_DELAY_SECONDS };

struct partition_context {
    struct doctor_findings *findings;
    const struct node_table *table;
    const partition_info_t *info;
    const struct settings *settings;
    const struct strings *nodes; /* with the GRES of the partition's first GPU node; not empty */
};

static struct strings list_gpu_nodes(const struct slurm_conf *conf, const struct node_table *table,
                                     const char *partition)
{
    for (uint32_t i = 0; i < table->nodes->record_count; i++) {
        const node_info_t *node = &table->nodes->node_array[i];
        if (node_is_in_partition(node, partition) && node_may_have_gpus(conf, node))
            return list_nodes_with_same_gres(table, node->name, partition);
    }
    return (struct strings){};
}

static bool can_nodes_submit_jobs(const struct partition_context *partition)
{
    const char *alloc_nodes = partition->info->allow_alloc_nodes;
    if (!alloc_nodes || strcasecmp(alloc_nodes, "ALL") == 0)
        return true;
    CLEANUP(strings_free) struct strings allowed_hosts = hostlist_expand(alloc_nodes);
    for (int i = 0; i < partition->nodes->count; i++) {
        const node_info_t *node =
            node_table_find_node(partition->table, partition->nodes->items[i]);
        if (!strings_contain(&allowed_hosts,
                             node->node_hostname ? node->node_hostname : node->name))
            return false;
    }
    return true;
}

static void check_partition_limits(const struct partition_context *partition)
{
    struct doctor_findings *findings = partition->findings;
    const partition_info_t *info = partition->info;
    bool is_min_nodes_too_high = info->min_nodes > RETEST_NODE_COUNT;
    if (is_min_nodes_too_high || info->max_nodes < RETEST_NODE_COUNT)
        add_warning_finding(findings, CHECK_NAME,
                            "allow jobs of three nodes, or scan a partition that does",
                            "%s: %s=%u allows no retest job, so a suspect stays in service",
                            info->name, is_min_nodes_too_high ? "MinNodes" : "MaxNodes",
                            is_min_nodes_too_high ? info->min_nodes : info->max_nodes);
    int time_limit_minutes = compute_time_limit_minutes(partition->settings);
    if (info->max_time < (uint32_t)time_limit_minutes)
        add_warning_finding(
            findings, CHECK_NAME, "raise MaxTime, or lower Timeout",
            "%s: MaxTime=%u shortens the check in nccl-check's own jobs, which request %d "
            "minutes",
            info->name, info->max_time, time_limit_minutes);
    if (!can_nodes_submit_jobs(partition))
        add_error_finding(
            findings, CHECK_NAME, "add the partition's nodes to AllocNodes",
            "%s: AllocNodes=%s refuses retest jobs, which the partition's nodes submit", info->name,
            info->allow_alloc_nodes);
    if (info->flags & PART_FLAG_REQ_RESV)
        add_error_finding(findings, CHECK_NAME,
                          "run them in another partition that has these nodes",
                          "%s: ReqResv=YES refuses the jobs of scan and calibrate", info->name);
    if ((info->flags & PART_FLAG_NO_ROOT) && !partition->settings->job_user)
        add_error_finding(findings, CHECK_NAME, "set another user with #NcclCheck JobUser=NAME",
                          "%s: DisableRootJobs=YES refuses nccl-check's own jobs", info->name);
}

/* Submits a job of `node_count` nodes that is not eligible to start, and cancels it. It requires no
 * particular node, so it has no preemption guard. */
[[nodiscard]] static bool submit_test_job(const struct partition_context *partition, int node_count,
                                          struct error *error)
{
    CLEANUP(own_job_free)
    struct own_job job = {
        .settings = partition->settings,
        .name = SUSPECT_PREFIX "trial",
        .partition = partition->info->name,
        .template_node = node_table_find_node(partition->table, partition->nodes->items[0]),
        .required_nodes = &(struct strings){},
        .extra_node_count = node_count,
        .begin_delay_seconds = TEST_JOB_BEGIN_DELAY_SECONDS,
        .wait_seconds = TEST_JOB_WAIT_SECONDS,
    };
    CLEANUP(job_record_free) struct job_record record = {};
    return (prepare_own_job(partition->table, &job, error) &&
            submit_own_job(partition->table, &job, &record, error) &&
            cancel_job(record.info, error)) ||
           error_wrap(error, "Slurm would not run a job of %d nodes", node_count);
}

/* Tries a job of the size of a retest job, and one of the largest size that scan submits. */
static void check_job_submission(const struct partition_context *partition)
{
    const partition_info_t *info = partition->info;
    int max_node_count =
        MIN(partition->nodes->count, get_max_probe_node_count(partition->table, info->name));
    int min_node_count = MIN(max_node_count, MAX(RETEST_NODE_COUNT, (int)info->min_nodes));
    struct error error;
    if (submit_test_job(partition, min_node_count, &error) &&
        (max_node_count == min_node_count || submit_test_job(partition, max_node_count, &error)))
        add_ok_finding(partition->findings, CHECK_NAME, "%s: Slurm accepts them", info->name);
    else
        add_error_finding(partition->findings, CHECK_NAME, OWN_JOB_REMEDIATION, "%s: %s",
                          info->name, error.message);
}

static void check_partition_policy(struct doctor_context *context, const struct node_table *table,
                                   const partition_info_t *info)
{
    CLEANUP(strings_free) struct strings nodes = list_gpu_nodes(&context->conf, table, info->name);
    if (nodes.count == 0)
        return;
    CLEANUP(settings_free)
    struct settings settings =
        config_resolve_settings(&context->conf, info->name, RETEST_NODE_COUNT);
    struct partition_context partition = {&context->findings, table, info, &settings, &nodes};
    check_partition_limits(&partition);
    if (geteuid() == 0 && info->state_up == PARTITION_UP)
        check_job_submission(&partition);
}

void check_own_jobs(struct doctor_context *context, const struct node_table *table)
{
    for (uint32_t i = 0; i < table->partitions->record_count; i++) {
        const partition_info_t *info = &table->partitions->partition_array[i];
        if (context->partition ? strcmp(info->name, context->partition) == 0
                               : is_partition_checked(&context->conf, info->name))
            check_partition_policy(context, table, info);
    }
    if (geteuid() != 0)
        add_warning_finding(&context->findings, CHECK_NAME, "run this as root",
                            "only root can test whether Slurm accepts nccl-check's own jobs");
}
