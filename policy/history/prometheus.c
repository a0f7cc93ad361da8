/* Formats a history in Prometheus's text exposition format. The names of metrics and labels are a
 * stable interface. */
#include "policy/history/prometheus.h"

#include <string.h>

#include "policy/history/health_record.h"

/* The gauges that have a sample for each latest measurement. */
enum gauge {
    GAUGE_VALUE,
    GAUGE_THRESHOLD,
    GAUGE_BASELINE,
    GAUGE_PEER_MEDIAN,
    GAUGE_TIME,
    GAUGE_COUNT
};

static const struct gauge_descriptor {
    const char *busbw_name; /* for the tests that measure bus bandwidth */
    /* For all other tests. Their values are in the unit that the label "unit" names. */
    const char *generic_name;
    const char *help;
} gauge_descriptors[GAUGE_COUNT] = {
    [GAUGE_VALUE] = {"busbw_bytes_per_second", "result", "The node's latest measurement."},
    [GAUGE_THRESHOLD] = {"floor_bytes_per_second", "result_threshold",
                         "The threshold that applied to the latest measurement."},
    [GAUGE_BASELINE] = {"baseline_bytes_per_second", "result_baseline",
                        "The node's baseline before the latest measurement."},
    [GAUGE_PEER_MEDIAN] = {"peers_bytes_per_second", "result_peer_median",
                           "The median of the nodes of the same hardware type in that check."},
    [GAUGE_TIME] = {"busbw_timestamp_seconds", "result_timestamp_seconds",
                    "When the latest measurement was made."},
};

struct exposition {
    char *text;
    const char *node_name;
    const char *gauge_name; /* of the gauge that is being written */
};

/* Appends a label to `*labels`, which is allocated or null, and escapes `value`. */
static void add_label(char **labels, const char *name, const char *value)
{
    xappend(labels, "%s%s=\"", *labels ? "," : "", name);
    for (const char *cursor = value; *cursor; cursor++)
        xappend(labels, "%s%c", strchr("\\\"\n", *cursor) ? "\\" : "",
                *cursor == '\n' ? 'n' : *cursor);
    xappend(labels, "\"");
}

static void begin_gauge(struct exposition *output, const char *name, const char *help)
{
    output->gauge_name = name;
    xappend(&output->text, "# HELP nccl_check_%s %s\n# TYPE nccl_check_%s gauge\n", name, help,
            name);
}

/* `labels` follow the label "node", and may be null. */
static void add_sample(struct exposition *output, const char *labels, double value)
{
    AUTO_FREE char *node_label = nullptr;
    add_label(&node_label, "node", output->node_name);
    xappend(&output->text, "nccl_check_%s{%s%s%s} %.15g\n", output->gauge_name, node_label,
            labels ? "," : "", or_empty(labels), value);
}

static void add_last_check(struct exposition *output, const struct history_entry *entry)
{
    begin_gauge(output, "last_check_timestamp_seconds", "When the node's latest check ended.");
    add_sample(output, nullptr, (double)entry->time);
    begin_gauge(output, "last_job", "The job of the node's latest check.");
    add_sample(output, nullptr, entry->job_id);
    begin_gauge(output, "verdict", "1 for the latest check's verdict, which covers all its nodes.");
    for (enum verdict_kind verdict = 0; verdict_names[verdict]; verdict++) {
        AUTO_FREE char *labels = nullptr;
        add_label(&labels, "verdict", verdict_names[verdict]);
        add_sample(output, labels, entry->verdict == verdict);
    }
}

/* `flag` is null if the node has no unresolved one. */
static void add_flag_status(struct exposition *output, const struct unresolved_flag *flag)
{
    begin_gauge(output, "accused",
                "1 if a check has flagged the node, and it has not passed that test since.");
    for (enum flag_status status = FLAG_STATUS_FAULTY; flag_status_names[status]; status++) {
        bool is_current = flag && flag->flag_status == status;
        AUTO_FREE char *labels = nullptr;
        add_label(&labels, "standing", flag_status_names[status]);
        if (is_current)
            add_label(&labels, "cause", or_empty(flag->cause_id));
        add_sample(output, labels, is_current);
    }
}

static bool is_busbw(const struct measurement *measurement)
{
    return get_test(measurement->key.test)->metric == &busbw_metric;
}

static char *format_measurement_labels(const struct measurement *measurement)
{
    const struct measurement_key *key = &measurement->key;
    char *labels = nullptr;
    add_label(&labels, "test", get_test(key->test)->name);
    if (key->slurm_gpu_index != NO_INDEX)
        xappend(&labels, ",gpu=\"%d\"", key->slurm_gpu_index);
    if (key->node_count > 0)
        xappend(&labels, ",nodes=\"%d\"", key->node_count);
    xappend(&labels, ",bytes=\"%llu\"", (unsigned long long)key->bytes);
    if (!is_busbw(measurement)) {
        add_label(&labels, "metric", get_test(key->test)->metric->name);
        add_label(&labels, "unit", get_test(key->test)->metric->unit);
    }
    return labels;
}

static double get_gauge_value(const struct timed_measurement *item, enum gauge gauge)
{
    const struct measurement *measurement = &item->measurement;
    double scale = is_busbw(measurement) ? BYTES_PER_GIGABYTE : 1;
    const double values[GAUGE_COUNT] = {
        [GAUGE_VALUE] = measurement->value * scale,
        [GAUGE_THRESHOLD] = measurement->threshold * scale,
        [GAUGE_BASELINE] = measurement->baseline * scale,
        [GAUGE_PEER_MEDIAN] = measurement->peer_median * scale,
        [GAUGE_TIME] = (double)item->time,
    };
    return values[gauge];
}

/* Adds the gauges for those of `measurements` whose is_busbw() equals `selects_busbw`. */
static void add_measurement_gauges(struct exposition *output,
                                   const struct timed_measurement_list *measurements,
                                   bool selects_busbw)
{
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        const struct gauge_descriptor *descriptor = &gauge_descriptors[gauge];
        begin_gauge(output, selects_busbw ? descriptor->busbw_name : descriptor->generic_name,
                    descriptor->help);
        for (int i = 0; i < measurements->count; i++) {
            const struct timed_measurement *item = &measurements->items[i];
            double value = get_gauge_value(item, gauge);
            if (is_busbw(&item->measurement) != selects_busbw || value <= 0)
                continue;
            AUTO_FREE char *labels = format_measurement_labels(&item->measurement);
            add_sample(output, labels, value);
        }
    }
}

static bool has_other_metric(const struct timed_measurement_list *measurements)
{
    for (int i = 0; i < measurements->count; i++)
        if (!is_busbw(&measurements->items[i].measurement))
            return true;
    return false;
}

char *format_prometheus_metrics(const struct history *history)
{
    struct exposition output = {xstrdup(""), or_empty(history->node_name)};
    if (history->entry_count == 0)
        return output.text;
    add_last_check(&output, get_last_history_entry(history));
    add_flag_status(&output, find_unresolved_flag(&history->health));
    CLEANUP(timed_measurement_list_free)
    struct timed_measurement_list measurements = collect_latest_measurements(history);
    add_measurement_gauges(&output, &measurements, true);
    if (has_other_metric(&measurements))
        add_measurement_gauges(&output, &measurements, false);
    return output.text;
}
