/* Reads the thresholds and the nodes' GPU counts from slurm.conf, without a running Slurm. */
#include "cli/judge/threshold_loader.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/log.h"
#include "common/suggestion.h"
#include "policy/config/directives.h"
#include "policy/config/lexer.h"

/* `gres` has a form such as "gpu:8", "gpu:h100:8(S:0-1),nic:4" or "gpu:a100:2,gpu:v100:2". */
static int count_gres_gpus(const char *gres)
{
    CLEANUP(strings_free) struct strings entries = strings_split(gres, ",(");
    int total_count = 0;
    for (int i = 0; i < entries.count; i++) {
        int count;
        struct error error;
        if (strncasecmp(entries.items[i], "gpu:", strlen("gpu:")) == 0 &&
            total_count < MAX_PERF_RANK_COUNT &&
            parse_count(strrchr(entries.items[i], ':') + 1, &count, &error))
            total_count += count;
    }
    return total_count;
}

/* Adds the GPU count in the Gres= of `line` to `site`, unless it has that count. Modifies `line`.
 */
static void add_gpus_per_node_value(struct site_thresholds *site, char *line)
{
    line[strcspn(line, "#")] = '\0';
    char *cursor = strcasestr(line, "Gres=");
    if (!cursor || cursor == line || !strchr(BLANK_CHARACTERS, cursor[-1]))
        return;
    cursor += strlen("Gres=");
    AUTO_FREE char *gres = read_quoted_value(&cursor);
    int gpu_count = gres ? count_gres_gpus(gres) : 0;
    for (int i = 0; i < site->gpus_per_node_value_count; i++)
        if (site->gpus_per_node_values[i] == gpu_count)
            return;
    if (gpu_count > 0)
        *PUSH(site->gpus_per_node_values, site->gpus_per_node_value_count) = gpu_count;
}

/* Reads how many GPUs the nodes have from the Gres= values in the file itself, without its
 * includes. If it cannot be read again, the GPU counts stay unknown. */
static void read_gpus_per_node(struct site_thresholds *site, const char *conf_path)
{
    AUTO_FREE char *text = nullptr;
    struct error error;
    if (!read_file(conf_path, SLURM_CONF_MAX_BYTES, &text, nullptr, &error))
        return;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) != nullptr;)
        add_gpus_per_node_value(site, line);
}

static struct threshold_list resolve_thresholds(const struct slurm_conf *conf,
                                                const char *partition)
{
    CLEANUP(settings_free) struct settings settings = config_resolve_settings(conf, partition, 0);
    return STEAL(settings.thresholds);
}

static bool are_thresholds_equal(const struct threshold_list *first,
                                 const struct threshold_list *second)
{
    AUTO_FREE char *first_text =
        schema_format(&threshold_list_schema, first, (struct json_style){});
    AUTO_FREE char *second_text =
        schema_format(&threshold_list_schema, second, (struct json_style){});
    return strcmp(first_text, second_text) == 0;
}

/* `partition` is "" for the thresholds that name no partition. */
static void load_partition_thresholds(struct perf_parameters *parameters,
                                      const struct slurm_conf *conf, const char *conf_path,
                                      const char *partition)
{
    parameters->site.thresholds = resolve_thresholds(conf, partition);
    AUTO_FREE char *location =
        *partition ? xformat("partition %s in %s", partition, conf_path) : xstrdup(conf_path);
    parameters->threshold_source = xformat(
        parameters->site.thresholds.count > 0 ? "those of %s" : "none, as %s has none", location);
}

/* Without -p, the choice is unambiguous only if all partitions with thresholds have the same. */
static void choose_partition(struct perf_parameters *parameters, const struct slurm_conf *conf,
                             const char *conf_path)
{
    const char *chosen_partition = "";
    CLEANUP(threshold_list_free) struct threshold_list chosen_thresholds = {};
    for (int i = 0; i < conf->partitions.count; i++) {
        const char *partition = conf->partitions.items[i];
        CLEANUP(threshold_list_free)
        struct threshold_list thresholds = resolve_thresholds(conf, partition);
        if (thresholds.count > 0 && chosen_thresholds.count == 0) {
            chosen_partition = partition;
            chosen_thresholds = STEAL(thresholds);
        } else if (thresholds.count > 0 && !are_thresholds_equal(&chosen_thresholds, &thresholds)) {
            parameters->are_thresholds_ambiguous = true;
            parameters->threshold_source = xformat(
                "none, as partitions %s and %s in %s have different ones: choose one with -p",
                chosen_partition, partition, conf_path);
            return;
        }
    }
    load_partition_thresholds(parameters, conf, conf_path, chosen_partition);
}

static bool is_default_conf_absent(void)
{
    return !*or_empty(getenv("SLURM_CONF")) && access(slurm_conf_get_default_path(), F_OK) != 0 &&
           errno == ENOENT;
}

bool load_site_thresholds(struct perf_parameters *parameters, const char *conf_path,
                          const char *partition, struct error *error)
{
    if (!conf_path && !partition && is_default_conf_absent()) {
        parameters->threshold_source = xstrdup("none, as there is no slurm.conf; name one with -f");
        return true;
    }
    if (!conf_path)
        conf_path = slurm_conf_get_default_path();
    CLEANUP(slurm_conf_free) struct slurm_conf conf = {};
    config_load(&conf, conf_path);
    if (conf.errors.count == 0 && partition && !strings_contain(&conf.partitions, partition))
        strings_add(&conf.errors, format_unknown_name("partition", partition, &conf.partitions));
    for (int i = 0; i < conf.errors.count - 1; i++)
        log_error("%s", sanitize_text(conf.errors.items[i]));
    if (conf.errors.count > 0)
        return error_set(error, "%s", conf.errors.items[conf.errors.count - 1]);

    read_gpus_per_node(&parameters->site, conf_path);
    if (partition)
        load_partition_thresholds(parameters, &conf, conf_path, partition);
    else
        choose_partition(parameters, &conf, conf_path);
    sanitize_text(parameters->threshold_source);
    return true;
}
