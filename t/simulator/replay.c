/* Runs jobs, with their retest jobs, on a cluster from a table of pairs. */
#include "t/simulator/replay.h"

#include "common/name_index.h"
#include "policy/report/report_builder.h"
#include "t/simulator/random.h"
#include "t/simulator/replay_json.h"

struct job_replay {
    struct report report; /* as it is after the retest jobs */
    struct retest_summary retests;
};

static void job_replay_free(struct job_replay *replay)
{
    report_free(&replay->report);
    retest_summary_free(&replay->retests);
}

/* Resets `cluster`, and runs a job on `hosts`. */
static struct job_replay run_job(struct cluster *cluster, const int *hosts, int host_count)
{
    cluster->now_seconds = 0;
    cluster_reset_drains(cluster);
    CLEANUP(check_free) struct check check = cluster_run_check(cluster, hosts, host_count, false);
    struct job_replay replay = {.report = create_check_report(&check)};
    replay.retests = simulate_gate_actions(cluster, &replay.report);
    return replay;
}

/* The caller frees the array. */
static int *list_all_hosts(const struct cluster *cluster)
{
    int *hosts = xcalloc((size_t)cluster->host_count, sizeof *hosts);
    for (int host = 0; host < cluster->host_count; host++)
        hosts[host] = host;
    return hosts;
}

/* `hosts` must have room for all hosts of `cluster`. */
static bool parse_host_list(const struct cluster *cluster, const char *text, int *hosts,
                            int *host_count, struct error *error)
{
    CLEANUP(strings_free) struct strings names = strings_split(text, ", ");
    for (int i = 0; i < names.count; i++) {
        int host = cluster_find_host(cluster, names.items[i]);
        if (host == NO_INDEX)
            return error_set(error, "the table has no node %s", names.items[i]);
        if (strings_find(&names, names.items[i]) < i)
            return error_set(error, "%s is given twice", names.items[i]);
        hosts[i] = host;
    }
    *host_count = names.count;
    return names.count > 0 || error_set(error, "give node names, separated by commas");
}

bool replay_job(struct cluster *cluster, const char *node_names, struct error *error)
{
    AUTO_FREE int *hosts = list_all_hosts(cluster);
    int host_count = cluster->host_count;
    if (node_names && !parse_host_list(cluster, node_names, hosts, &host_count, error))
        return error_wrap(error, "--nodes");
    CLEANUP(job_replay_free) struct job_replay replay = run_job(cluster, hosts, host_count);
    print_replayed_report(&replay.report, &replay.retests);
    return true;
}

void replay_random_jobs(struct cluster *cluster, int job_size, int job_count, int seed)
{
    struct random random = create_random_stream((uint64_t)seed, (uint64_t)job_size);
    AUTO_FREE int *hosts = list_all_hosts(cluster);
    AUTO_FREE struct host_drain_counts *host_counts =
        xcalloc((size_t)cluster->host_count, sizeof *host_counts);
    CLEANUP(name_index_free) struct name_index index_by_name = {};
    struct replay_counts counts = {job_size, job_count, .hosts = host_counts};
    for (int job = 0; job < job_count; job++) {
        shuffle_items(&random, hosts, cluster->host_count);
        CLEANUP(job_replay_free) struct job_replay replay = run_job(cluster, hosts, job_size);
        counts.draining_job_count += replay.report.fault_domain == FAULT_DOMAIN_NODE;
        for (int i = 0; i < job_size; i++) {
            const struct host *host = &cluster->hosts[hosts[i]];
            int index = name_index_find(&index_by_name, host->name);
            if (index < 0) {
                index = counts.host_count++;
                name_index_set(&index_by_name, host->name, index);
            }
            host_counts[index].name = host->name;
            host_counts[index].job_count++;
            host_counts[index].drain_count += host->is_drained;
        }
    }
    print_replay_counts(&counts);
}
