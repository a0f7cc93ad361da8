/* Prints the summary of a configuration as text. */
#include "cli/config/output.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "cli/render/table.h"
#include "policy/config/env_file.h"

#define THRESHOLD_ROW_FORMAT "%-14s  %7s  %11s  %s\n"

/* Starts a line with `heading`, which is "" for the further lines of a section. */
static void start_line(const char *heading)
{
    printf("  %-17s ", heading);
}

static int get_max_output_line(void)
{
    int max_line = 0;
    for (const struct directive_key *key = directive_keys; key->name; key++)
        max_line = MAX(max_line, key->output_line);
    return max_line;
}

/* Allocates the Key=Value pairs of `output_line` that are set and differ from `base`, or returns
 * null if there are none. */
static char *format_settings_line(const struct settings *settings, const struct settings *base,
                                  int output_line)
{
    char *line = nullptr;
    for (const struct directive_key *key = directive_keys; key->name; key++) {
        if (key->output_line != output_line || !is_setting_changed(key, settings, base))
            continue;
        AUTO_FREE char *value = key->type->format(get_setting_member(key, settings));
        if (value)
            xappend(&line, "%s%s=%s", line ? " " : "", key->name, value);
    }
    return line;
}

/* Prints the `settings` that differ from `base`, or all if `base` is null. */
static void print_settings(const char *heading, const struct settings *settings,
                           const struct settings *base)
{
    for (int output_line = 0; output_line <= get_max_output_line(); output_line++) {
        AUTO_FREE char *line = format_settings_line(settings, base, output_line);
        if (!line)
            continue;
        start_line(heading);
        puts(line);
        heading = "";
    }
    for (int i = 0; is_environment_changed(settings, base) && i < settings->environment.count;
         i++) {
        const char *entry = settings->environment.items[i];
        start_line(heading);
        printf("%s=%s\n", is_env_file(entry) ? "EnvFile" : "Env", entry);
        heading = "";
    }
}

/* Allocates "1 node", "2-4 nodes" or "3 or more nodes" for the `noun` "node". */
static char *describe_range(struct range range, const char *noun)
{
    if (range.high == INT_MAX)
        return xformat("%d or more %ss", range.low, noun);
    if (range.high == range.low)
        return xformat("%d %s%s", range.low, noun, get_plural_suffix(range.low));
    return xformat("%d-%d %ss", range.low, range.high, noun);
}

static char *describe_threshold_scope(const struct threshold *threshold)
{
    char *text = threshold->node_count.low ? describe_range(threshold->node_count, "node")
                                           : xstrdup("any node count");
    if (threshold->gpus_per_node.low) {
        AUTO_FREE char *gpus = describe_range(threshold->gpus_per_node, "GPU");
        xappend(&text, ", %s of each", gpus);
    } else if (!is_per_gpu_scope(get_test_scope(threshold->test))) {
        xappend(&text, ", all GPUs of each");
    }
    if (*threshold->gpu_model)
        xappend(&text, ", model %s", threshold->gpu_model);
    return text;
}

static void print_thresholds(const struct threshold_list *thresholds)
{
    if (thresholds->count == 0)
        return;
    start_line("Thresholds");
    printf(THRESHOLD_ROW_FORMAT, "TEST", "SIZE", "MINIMUM", "JOBS");
    for (int i = 0; i < thresholds->count; i++) {
        const struct threshold *threshold = &thresholds->items[i];
        const struct test_descriptor *test = get_test(threshold->test);
        AUTO_FREE char *minimum = threshold->min_value > 0
                                      ? xformat("%g %s", threshold->min_value, test->metric->unit)
                                      : xstrdup("none");
        AUTO_FREE char *scope = describe_threshold_scope(threshold);
        struct short_string size = format_size(threshold->bytes);
        start_line("");
        printf(THRESHOLD_ROW_FORMAT, test->name, threshold->bytes ? size.text : "largest", minimum,
               scope);
    }
}

static void print_missing_thresholds(const struct partition_summary *partition)
{
    if (partition->missing_threshold_count == 0)
        return;
    start_line("No threshold");
    for (int i = 0; i < partition->missing_threshold_count; i++) {
        const struct missing_threshold *missing = &partition->missing_thresholds[i];
        printf("%s%s", i > 0 ? ", " : "", get_test(missing->test)->name);
        if (missing->node_count.low) {
            AUTO_FREE char *nodes = describe_range(missing->node_count, "node");
            printf(" on %s", nodes);
        }
    }
    putchar('\n');
}

static void print_partition(const struct partition_summary *partition)
{
    printf("\nPartition %s\n", partition->name);
    print_settings("Settings", &partition->settings, nullptr);
    for (int i = 0; i < partition->override_count; i++) {
        const struct settings_override *override = &partition->overrides[i];
        AUTO_FREE char *heading = describe_range(override->node_count, "node");
        print_settings(heading, &override->settings, &partition->settings);
    }
    print_thresholds(&partition->settings.thresholds);
    print_missing_thresholds(partition);
}

void print_config_summary(const struct config_summary *summary)
{
    printf("%s: valid, %d directive%s\n", summary->path, summary->directive_count,
           get_plural_suffix(summary->directive_count));
    for (int i = 0; i < summary->partition_count; i++)
        print_partition(&summary->partitions[i]);
}
