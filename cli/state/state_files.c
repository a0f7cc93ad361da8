/* Finds the StateDirs in slurm.conf, and the files in them. */
#include "cli/state/state_files.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "common/suggestion.h"
#include "policy/config/directives.h"

static void add_state_dir(struct strings *state_dirs, const struct slurm_conf *conf,
                          const char *partition, int node_count)
{
    CLEANUP(settings_free)
    struct settings settings = config_resolve_settings(conf, partition, node_count);
    if (!strings_contain(state_dirs, settings.state_dir))
        strings_add(state_dirs, STEAL(settings.state_dir));
}

/* A partition has several if StateDir depends on NodeCount. */
static void add_partition_state_dirs(struct strings *state_dirs, const struct slurm_conf *conf,
                                     const char *partition)
{
    add_state_dir(state_dirs, conf, partition, 0);
    for (int i = 0; i < conf->directive_count; i++) {
        const struct directive *directive = &conf->directives[i];
        if (directive_has_key(directive, "StateDir") &&
            directive_has_node_count_settings(directive, partition))
            add_state_dir(state_dirs, conf, partition,
                          directive_get_node_count_range(directive).low);
    }
}

bool state_query_resolve_directories(struct state_query *query, struct error *error)
{
    const char *partition = query->partition;
    if ((query->is_conf_path_given || partition) && access(query->conf_path, R_OK) != 0)
        return error_set_code(error, errno, "cannot read %s", query->conf_path);
    CLEANUP(slurm_conf_free) struct slurm_conf conf = {};
    config_load(&conf, query->conf_path);
    if (partition && !strings_contain(&conf.partitions, partition)) {
        AUTO_FREE char *message = format_unknown_name("partition", partition, &conf.partitions);
        return error_set(error, "%s", message);
    }
    if (partition || conf.partitions.count == 0)
        add_partition_state_dirs(&query->state_dirs, &conf, or_empty(partition));
    else
        for (int i = 0; i < conf.partitions.count; i++)
            add_partition_state_dirs(&query->state_dirs, &conf, conf.partitions.items[i]);
    query->state_dirs_text = strings_join(&query->state_dirs, " or ");
    if (conf.errors.count > 0)
        xappend(&query->state_dirs_text, " (configuration error: %s)", conf.errors.items[0]);
    return true;
}

void state_query_free(struct state_query *query)
{
    free(STEAL(query->state_dirs_text));
    strings_free(&query->state_dirs);
}

[[nodiscard]] static bool list_json_files(const char *directory, const char *prefix,
                                          struct strings *paths, struct error *error)
{
    DIR *stream = opendir(directory);
    if (!stream)
        return errno == ENOENT || error_set_code(error, errno, "cannot list %s", directory);
    for (const struct dirent *entry; (entry = readdir(stream)) != nullptr;)
        if (starts_with(entry->d_name, prefix) && ends_with(entry->d_name, ".json"))
            strings_add(paths, xformat("%s/%s", directory, entry->d_name));
    closedir(stream);
    return true;
}

bool list_state_files(const struct state_query *query, const char *subdirectory, const char *prefix,
                      struct strings *paths, struct error *error)
{
    bool is_complete = true;
    for (int i = 0; i < query->state_dirs.count; i++) {
        AUTO_FREE char *directory = xformat("%s/%s", query->state_dirs.items[i], subdirectory);
        struct error later_error;
        is_complete &=
            list_json_files(directory, prefix, paths, is_complete ? error : &later_error);
    }
    return is_complete;
}

int64_t get_last_check_time(const struct history *history)
{
    const struct history_entry *entry = get_last_history_entry(history);
    return entry ? entry->time : 0;
}

bool find_history(const struct state_query *query, history_reader *reader, const char *node_name,
                  struct history *history, struct error *error)
{
    *history = (struct history){};
    error_format_code(error, ENOENT, "cannot read the history of %s", node_name);
    bool is_found = false;
    for (int i = 0; i < query->state_dirs.count; i++) {
        CLEANUP(history_free) struct history candidate = {};
        struct error read_error;
        if (!reader(query->state_dirs.items[i], node_name, &candidate, &read_error)) {
            if (error->code == ENOENT)
                *error = read_error;
        } else if (!is_found || get_last_check_time(&candidate) > get_last_check_time(history)) {
            history_free(history);
            *history = STEAL(candidate);
            is_found = true;
        }
    }
    return is_found;
}
