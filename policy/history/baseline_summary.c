/* Extracts a node's baselines from its history, and applies them to the node in a check. */
#include "policy/history/baseline_summary.h"

#include <string.h>

#include "policy/history/health_record.h"

static struct baseline_set *find_set(const struct baseline_summary *summary,
                                     const char *environment_digest)
{
    for (int i = 0; i < summary->set_count; i++)
        if (strcmp(summary->sets[i].environment_digest, or_empty(environment_digest)) == 0)
            return &summary->sets[i];
    return nullptr;
}

static void add_baseline(struct baseline_summary *summary, const struct baseline_series *series)
{
    struct baseline_set *set = find_set(summary, series->environment_digest);
    if (!set) {
        set = PUSH(summary->sets, summary->set_count);
        set->environment_digest = xstrdup(series->environment_digest);
        set->versions = xstrdup(series->versions);
    }
    struct baseline baseline = {
        .test = series->key.test,
        .bytes = series->key.bytes,
        .value = series->baseline,
        .previous_value = series->previous_baseline,
        .last_met_time = (double)series->last_met_time,
        .below_since_time = (double)series->below_since_time,
        .shared_change_time = (double)series->shared_change_time,
        .is_regression_unconfirmed = series->is_regression_unconfirmed,
    };
    *PUSH(set->baselines, set->baseline_count) =
        (struct summary_baseline){series->key.slurm_gpu_index, baseline};
}

struct baseline_summary summarize_baselines(const struct history *history)
{
    struct baseline_summary summary = {.prior = extract_prior_results(&history->health)};
    for (int i = 0; i < history->series_count; i++) {
        const struct baseline_series *series = &history->series[i];
        if (is_per_node_scope(get_test_scope(series->key.test)) && series->baseline > 0)
            add_baseline(&summary, series);
    }
    if (summary.set_count > 0)
        summary.gpus = gpu_id_list_copy(&history->gpus);
    return summary;
}

static bool has_exactly_these_gpus(const struct node *node, const struct gpu_id_list *gpus)
{
    CLEANUP(gpu_id_list_free) struct gpu_id_list job_gpus = {};
    for (int i = 0; i < node->gpu_count; i++)
        gpu_id_list_add(&job_gpus, node->gpus[i].slurm_index, node->gpus[i].uuid);
    return gpu_id_list_matches(&job_gpus, gpus);
}

/* Returns the position in the `gpus` of `node` of the one with `slurm_index`, or NO_INDEX. */
static int find_local_gpu_index(const struct node *node, int slurm_index)
{
    for (int i = 0; i < node->gpu_count; i++)
        if (node->gpus[i].slurm_index == slurm_index)
            return i;
    return NO_INDEX;
}

void apply_baseline_summary(struct node *node, const struct baseline_summary *summary,
                            const char *environment_digest)
{
    prior_results_free(&node->prior);
    schema_copy(&prior_results_schema, &summary->prior, &node->prior);
    const struct baseline_set *set = find_set(summary, environment_digest);
    if (!set || !has_exactly_these_gpus(node, &summary->gpus))
        return;
    node->has_version_changed =
        have_versions_changed(set->versions, node->nccl_version, node->driver_version);
    for (int i = 0; i < set->baseline_count; i++) {
        struct baseline baseline = set->baselines[i].baseline;
        if (is_per_gpu_scope(get_test_scope(baseline.test)))
            baseline.rail_index = find_local_gpu_index(node, set->baselines[i].slurm_gpu_index);
        if (baseline.rail_index != NO_INDEX)
            *PUSH(node->baselines, node->baseline_count) = baseline;
    }
}

void baseline_summary_free(struct baseline_summary *summary)
{
    schema_free(&baseline_summary_schema, summary);
}
