/* Assigns the results of a report to its nodes, and compares them with those of their peers. */
#include "policy/history/entries.h"

#include <sys/param.h>

#include "common/name_index.h"
#include "common/statistics.h"
#include "policy/analysis/baseline_limits.h"

struct entry_builder {
    const struct report *report;
    struct node_entry *items; /* one for each node of the report; each `entry` is non-null */
    struct name_index index_by_name;
};

static struct history_entry *create_entry(const struct report *report,
                                          const struct inventory_entry *node)
{
    struct history_entry *entry = xcalloc(1, sizeof *entry);
    *entry = (struct history_entry){
        .time = report->header.end_time,
        .job_id = report->header.job_id,
        .verdict = report->verdict,
        .is_retest_job = report->header.is_retest_job,
        .environment_digest = copy_nullable_text(report->header.environment_digest),
        .tolerance = report->tolerance,
        .failed_stage = UNKNOWN_STAGE,
        .failed_gpu_index = NO_INDEX,
        .has_failed_start = node->has_failed_start,
        .is_healthy = node->is_healthy,
        .is_shared = node->is_shared,
        .is_contended = node->is_contended,
        .has_shared_regression = node->has_shared_regression,
        .nccl_version = copy_nullable_text(node->nccl_version),
        .driver_version = copy_nullable_text(node->driver_version),
    };
    for (int i = 0; i < node->gpu_count; i++)
        gpu_id_list_add(&entry->gpus, node->gpus[i].slurm_index, node->gpus[i].uuid);
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (has_passed_stage(node, stage))
            strings_add(&entry->passed_stages, xstrdup(get_stage(stage)->name));
    return entry;
}

/* Returns null if the report's inventory lacks `node_name`. */
static struct history_entry *find_entry(const struct entry_builder *builder, const char *node_name)
{
    int index = name_index_find(&builder->index_by_name, node_name);
    return index >= 0 ? builder->items[index].entry : nullptr;
}

static struct measurement *find_measurement(const struct history_entry *entry,
                                            const struct measurement_key *key)
{
    for (int i = 0; i < entry->measurement_count; i++)
        if (measurement_key_equals(&entry->measurements[i].key, key))
            return &entry->measurements[i];
    return nullptr;
}

/* Records `result` in `entry`, unless that has a result with the same key that is as good. */
static void record_result(struct history_entry *entry, const struct test_result *result)
{
    enum scope scope = get_test_scope(result->test);
    if (is_per_gpu_scope(scope) && result->rail_index >= entry->gpus.count)
        return;
    struct measurement_key key = {
        .test = result->test,
        .bytes = result->bytes,
        .slurm_gpu_index =
            is_per_gpu_scope(scope) ? entry->gpus.items[result->rail_index].slurm_index : NO_INDEX,
        .node_count = is_per_node_scope(scope) ? 0 : result->node_names.count,
    };
    struct measurement *best = find_measurement(entry, &key);
    if (!best)
        best = PUSH(entry->measurements, entry->measurement_count);
    if (result->value > best->value)
        *best = (struct measurement){key, .value = result->value, .threshold = result->threshold};
}

/* A history keeps each test's largest size, and the sizes that have a threshold. */
static void assign_measurements(const struct entry_builder *builder)
{
    const struct report *report = builder->report;
    uint64_t largest_sizes[TEST_COUNT] = {};
    for (int i = 0; i < report->result_count; i++) {
        const struct test_result *result = &report->results[i];
        if (result->disabled_feature == FEATURE_NONE)
            largest_sizes[result->test] = MAX(largest_sizes[result->test], result->bytes);
    }
    for (int i = 0; i < report->result_count; i++) {
        const struct test_result *result = &report->results[i];
        if (!is_regular_result(result) ||
            (result->threshold <= 0 && result->bytes < largest_sizes[result->test]))
            continue;
        for (int j = 0; j < result->node_names.count; j++) {
            struct history_entry *entry = find_entry(builder, result->node_names.items[j]);
            if (entry)
                record_result(entry, result);
        }
    }
}

struct class_member {
    int node_class;
    const struct history_entry *entry;
};

/* Sets the peer median of the measurements for `key` of `member_count` `members` of one class, if
 * enough of them have one. */
static void set_peer_median(const struct class_member *members, int member_count,
                            const struct measurement_key *key)
{
    AUTO_FREE struct measurement **measurements =
        xcalloc((size_t)member_count, sizeof(struct measurement *));
    AUTO_FREE double *values = xcalloc((size_t)member_count, sizeof *values);
    int count = 0;
    for (int i = 0; i < member_count; i++) {
        struct measurement *measurement = find_measurement(members[i].entry, key);
        if (!measurement)
            continue;
        measurements[count] = measurement;
        values[count++] = measurement->value;
    }
    if (count < get_min_comparable_node_count(key->test))
        return;
    double median = compute_median(values, count);
    for (int i = 0; i < count; i++)
        measurements[i]->peer_median = median;
}

static void set_class_peer_medians(const struct class_member *members, int member_count)
{
    for (int member_index = 0; member_index < member_count; member_index++) {
        const struct history_entry *entry = members[member_index].entry;
        for (int i = 0; i < entry->measurement_count; i++) {
            const struct measurement *measurement = &entry->measurements[i];
            if (is_per_node_scope(get_test_scope(measurement->key.test)) &&
                measurement->peer_median == 0)
                set_peer_median(members, member_count, &measurement->key);
        }
    }
}

static int compare_node_classes(const void *first, const void *second)
{
    int first_class = ((const struct class_member *)first)->node_class;
    int second_class = ((const struct class_member *)second)->node_class;
    return (first_class > second_class) - (first_class < second_class);
}

static void set_all_peer_medians(const struct entry_builder *builder)
{
    int node_count = builder->report->node_count;
    AUTO_FREE struct class_member *members = xcalloc((size_t)node_count, sizeof *members);
    for (int i = 0; i < node_count; i++)
        members[i] =
            (struct class_member){builder->report->nodes[i].node_class, builder->items[i].entry};
    qsort(members, (size_t)node_count, sizeof *members, compare_node_classes);
    for (int start = 0, end = 0; start < node_count; start = end) {
        while (end < node_count && members[end].node_class == members[start].node_class)
            end++;
        set_class_peer_medians(&members[start], end - start);
    }
}

static void record_flag_statuses(const struct entry_builder *builder,
                                 const struct flagged_entry *nodes, int node_count,
                                 enum flag_status status)
{
    for (int i = 0; i < node_count; i++) {
        struct history_entry *entry = find_entry(builder, nodes[i].node_name);
        if (!entry)
            continue;
        entry->flag_status = status;
        replace_text(&entry->cause_id, nodes[i].cause.id);
        /* A fault search runs only after a collective has failed, so no later check passes it. */
        bool is_fault_search =
            nodes[i].stage != UNKNOWN_STAGE && get_stage(nodes[i].stage)->is_fault_search;
        entry->failed_stage = is_fault_search ? STAGE_WORLD : nodes[i].stage;
        entry->failed_gpu_index = nodes[i].slurm_gpu_index;
        if (*or_empty(nodes[i].nic_name))
            replace_text(&entry->failed_nic_name, nodes[i].nic_name);
        entry->is_only_slow = nodes[i].is_only_slow;
        strings_free(&entry->reference_peers);
        entry->reference_peers = strings_copy(&nodes[i].reference_peers);
    }
}

static bool has_node_finding(const struct report *report, const char *node_name)
{
    for (int i = 0; i < report->finding_count; i++)
        if (report->findings[i].owner == OWNER_NODE &&
            strings_contain(&report->findings[i].node_names, node_name))
            return true;
    return false;
}

static bool is_used_by_any_rail(const struct inventory_entry *node, const char *nic_name)
{
    for (int i = 0; i < node->gpu_count; i++)
        if (has_nic_name(node->gpus[i].nic_name, nic_name))
            return true;
    return false;
}

/* NCCL may route around a fault, so only the rails of a node without one show its usual NICs. */
static void record_nics(const struct report *report, const struct inventory_entry *node,
                        struct history_entry *entry)
{
    bool has_fault = entry->flag_status != FLAG_STATUS_NONE || has_node_finding(report, node->name);
    int nic_count;
    const struct nic_entry *nics = report_get_nics(report, node, &nic_count);
    for (int i = 0; i < nic_count; i++)
        *PUSH(entry->nics, entry->nic_count) = (struct prior_nic){
            .name = xstrdup(nics[i].name),
            .pci_address = copy_nullable_text(nics[i].pci_address),
            .has_carried_rail = !has_fault && is_used_by_any_rail(node, nics[i].name),
            .rate_gbps = nics[i].rate_gbps,
            .pcie_width = nics[i].pcie_width,
            .pcie_speed_gtps = nics[i].pcie_speed_gtps,
        };
}

struct node_entry_list create_history_entries(const struct report *report)
{
    struct node_entry_list list = {xcalloc((size_t)report->node_count, sizeof *list.items),
                                   report->node_count};
    struct entry_builder builder = {report, list.items};
    for (int i = 0; i < report->node_count; i++) {
        list.items[i].entry = create_entry(report, &report->nodes[i]);
        name_index_set(&builder.index_by_name, report->nodes[i].name, i);
    }
    assign_measurements(&builder);
    set_all_peer_medians(&builder);
    /* The suspects of an unknown verdict have failed no test. */
    if (report->verdict != VERDICT_UNKNOWN)
        record_flag_statuses(&builder, report->suspects, report->suspect_count,
                             FLAG_STATUS_SUSPECT);
    record_flag_statuses(&builder, report->faulty_nodes, report->faulty_node_count,
                         FLAG_STATUS_FAULTY);
    name_index_free(&builder.index_by_name);

    for (int i = 0; i < list.count; i++) {
        struct history_entry *entry = list.items[i].entry;
        record_nics(report, &report->nodes[i], entry);
        if (entry->measurement_count == 0 && entry->flag_status == FLAG_STATUS_NONE &&
            !entry->is_healthy && !entry->has_failed_start)
            schema_free(&node_entry_schema, &list.items[i]);
    }
    return list;
}

void node_entry_list_free(struct node_entry_list *list)
{
    for (int i = 0; i < list->count; i++)
        schema_free(&node_entry_schema, &list->items[i]);
    free(list->items);
    *list = (struct node_entry_list){};
}
