/* Formats proposed thresholds as #NcclCheck directives, and as JSON. */
#include "cli/admin/calibrate_output.h"

#include <stdio.h>

#include "cli/command.h"
#include "spank/client/hostlist.h"

#define SCHEMA_STRUCT struct hardware_calibration
static const struct schema hardware_calibration_schema = SCHEMA(
    FIELD("nodelist", nodelist),
    FIELD("nodes", node_count),
    FIELD("gpu_model", gpu_model),
    FIELD("gpus_per_node", gpus_per_node),
    FIELD("nccl", nccl_version),
    FIELD("network", network),
    ARRAY_FIELD("outliers", outliers, outlier_count, &flagged_entry_schema),
    VALUE_ARRAY_FIELD("groups", fabric_groups.items, fabric_groups.count),
    ARRAY_FIELD("floors", thresholds.items, thresholds.count, &proposed_threshold_schema),
    FIELD("problem", error_message, .presence = FIELD_NULLABLE),
    FIELD("like_nodes", total_node_count));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct partition_calibration
static const struct schema partition_calibration_schema = SCHEMA(
    FIELD("partition", partition),
    FIELD("mixed", has_mixed_hardware),
    ARRAY_FIELD("kinds", hardware_types, hardware_type_count, &hardware_calibration_schema));
#undef SCHEMA_STRUCT

/* The output of --json. */
struct calibrate_output {
    struct partition_calibration calibration;
    struct strings lines; /* the text output */
};

#define SCHEMA_STRUCT struct calibrate_output
static const struct schema calibrate_output_schema =
    SCHEMA(OBJECT_FIELD(nullptr, calibration, &partition_calibration_schema),
           FIELD("lines", lines));
#undef SCHEMA_STRUCT

void partition_calibration_free(struct partition_calibration *calibration)
{
    schema_free(&partition_calibration_schema, calibration);
}

static char *format_threshold_directive(const struct partition_calibration *calibration,
                                        const struct hardware_calibration *hardware,
                                        const struct proposed_threshold *threshold)
{
    const struct test_descriptor *test = get_test(threshold->test);
    char *line = xformat("#NcclCheck PartitionName=%s Test=%-9s Size=%-4s", calibration->partition,
                         test->name, format_size(threshold->bytes).text);
    if (calibration->has_mixed_hardware) {
        xappend(&line, " GpuModel=\"%s\"", or_empty(hardware->gpu_model));
        if (!is_per_gpu_scope(get_test_scope(threshold->test)))
            xappend(&line, " GpusPerNode=%d", hardware->gpus_per_node);
    }
    if (threshold->node_count_text)
        xappend(&line, " NodeCount=%-5s", threshold->node_count_text);
    xappend(&line, " %s=%s  # median %s, slowest %s", test->metric->threshold_key,
            format_measurement(threshold->min_value).text,
            format_measurement(threshold->median).text,
            format_measurement(threshold->slowest).text);
    return line;
}

static void add_fabric_group_lines(struct strings *lines, const struct node_group_list *groups)
{
    if (groups->count == 0)
        return;
    strings_add(lines, xstrdup("# The fabric splits into groups, with slower paths between them:"));
    for (int i = 0; i < groups->count; i++) {
        AUTO_FREE char *hostlist = hostlist_compress(&groups->items[i]);
        strings_add(lines, xformat("#   %s", hostlist));
    }
    strings_add(lines, xstrdup("# If that is by design, describe the switches in topology.conf."));
}

static void add_hardware_lines(struct strings *lines,
                               const struct partition_calibration *calibration,
                               const struct hardware_calibration *hardware)
{
    bool has_thresholds = hardware->thresholds.count > 0;
    if (has_thresholds)
        strings_add(lines,
                    xformat("# Measured on %s, %d of %d nodes: %d x %s each, NCCL %s over %s",
                            hardware->nodelist, hardware->node_count, hardware->total_node_count,
                            hardware->gpus_per_node, or_empty(hardware->gpu_model),
                            or_empty(hardware->nccl_version), or_empty(hardware->network)));
    for (int i = 0; i < hardware->outlier_count; i++)
        strings_add(lines, xformat("# Excluded outlier %s: %s", hardware->outliers[i].node_name,
                                   hardware->outliers[i].evidence));
    add_fabric_group_lines(lines, &hardware->fabric_groups);
    for (int i = 0; i < hardware->thresholds.count; i++)
        strings_add(lines, format_threshold_directive(calibration, hardware,
                                                      &hardware->thresholds.items[i]));
    if (has_thresholds && hardware->node_count < hardware->total_node_count)
        strings_add(lines, xformat("# Jobs of over %d nodes have no threshold for the collectives.",
                                   hardware->node_count));
}

void print_calibration(const struct partition_calibration *calibration, bool as_json)
{
    CLEANUP(strings_free) struct strings lines = {};
    for (int i = 0; i < calibration->hardware_type_count; i++) {
        const struct hardware_calibration *hardware = &calibration->hardware_types[i];
        add_hardware_lines(&lines, calibration, hardware);
        if (hardware->error_message)
            log_error("no thresholds: %s", hardware->error_message);
    }
    for (int i = 0; i < lines.count; i++) {
        sanitize_text(lines.items[i]);
        if (!as_json)
            puts(lines.items[i]);
    }
    if (as_json)
        print_json(&calibrate_output_schema, &(struct calibrate_output){*calibration, lines});
}
