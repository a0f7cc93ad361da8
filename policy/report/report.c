/* Queries on a report. */
#include "policy/report/report.h"

#include <string.h>

char *format_report_path(const char *state_dir, uint32_t job_id, int restart_count,
                         const char *epilog_node_name)
{
    return xformat("%s/" REPORT_SUBDIRECTORY "/%u.%d%s%s.json", state_dir, job_id, restart_count,
                   epilog_node_name ? ".epilog." : "", or_empty(epilog_node_name));
}

struct report report_copy(const struct report *report)
{
    struct report copy;
    schema_copy(&report_schema, report, &copy);
    return copy;
}

void report_free(struct report *report)
{
    schema_free(&report_schema, report);
}

static struct flagged_entry *find_flagged_entry(struct flagged_entry *entries, int entry_count,
                                                const char *node_name)
{
    for (int i = 0; i < entry_count; i++)
        if (strcmp(entries[i].node_name, node_name) == 0)
            return &entries[i];
    return nullptr;
}

struct flagged_entry *report_find_faulty_node(const struct report *report, const char *node_name)
{
    return find_flagged_entry(report->faulty_nodes, report->faulty_node_count, node_name);
}

struct flagged_entry *report_find_suspect(const struct report *report, const char *node_name)
{
    return find_flagged_entry(report->suspects, report->suspect_count, node_name);
}

struct flagged_entry *report_find_flagged(const struct report *report, const char *node_name)
{
    struct flagged_entry *faulty_node = report_find_faulty_node(report, node_name);
    return faulty_node ? faulty_node : report_find_suspect(report, node_name);
}

struct flagged_entry *report_get_flagged(const struct report *report, int index)
{
    return index < report->faulty_node_count ? &report->faulty_nodes[index]
                                             : &report->suspects[index - report->faulty_node_count];
}

struct inventory_entry *report_find_node(const struct report *report, const char *node_name)
{
    for (int i = 0; i < report->node_count; i++)
        if (strcmp(report->nodes[i].name, node_name) == 0)
            return &report->nodes[i];
    return nullptr;
}

const struct nic_entry *report_get_nics(const struct report *report,
                                        const struct inventory_entry *node, int *nic_count)
{
    while (node->has_previous_nics && node > report->nodes)
        node--;
    *nic_count = node->nic_count;
    return node->nics;
}

bool has_passed_stage(const struct inventory_entry *node, enum stage stage)
{
    return node->passed_stages & 1U << stage;
}

int report_count_flagged(const struct report *report)
{
    return report->faulty_node_count + report->suspect_count;
}

bool report_has_wrong_data(const struct report *report)
{
    if (!report->has_hard_failure)
        return false;
    for (int i = 0; i < report->result_count; i++) {
        const struct test_result *result = &report->results[i];
        if (result->outcome != OUTCOME_WRONG_DATA)
            continue;
        for (int j = 0; j < result->node_names.count; j++)
            if (report_count_flagged(report) == 0 ||
                report_find_flagged(report, result->node_names.items[j]))
                return true;
    }
    return false;
}

bool report_is_node_healthy(const struct report *report, const char *node_name)
{
    const struct inventory_entry *node = report_find_node(report, node_name);
    return node && node->is_healthy;
}

bool is_regular_result(const struct test_result *result)
{
    return result->value > 0 && result->disabled_feature == FEATURE_NONE;
}
