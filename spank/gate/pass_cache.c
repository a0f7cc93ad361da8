/* Reads and writes the pass cache. */
#include "spank/gate/pass_cache.h"

#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/schema.h"
#include "runner/protocol/job_state.h"

enum { ENTRY_MAX_BYTES = 4096, BOOT_ID_MAX_BYTES = 100 };

struct cache_entry {
    struct short_string config_digest;
    double pass_time; /* a clock_now() value */
    int level;        /* an enum level */
    int gpu_count;    /* that the job had on this node */
    int node_count;
};

/* Entries survive an upgrade, so the keys must not change. */
#define SCHEMA_STRUCT struct cache_entry
static const struct schema cache_entry_schema = SCHEMA(TEXT_BUFFER_FIELD("terms", config_digest.text), FIELD("time", pass_time),
           FIELD("level", level), FIELD("gpus", gpu_count), FIELD("nodes", node_count));
#undef SCHEMA_STRUCT

static char *format_entry_path(const char *gpu_index)
{
    return xformat(PASS_CACHE_DIRECTORY "/%ld", strtol(gpu_index, nullptr, 10));
}

/* Covers all that a pass depends on, apart from the hardware. */
static struct short_string compute_config_digest(const struct job_context *job)
{
    AUTO_FREE char *boot_id = nullptr;
    struct error error;
    bool has_boot_id =
        read_file("/proc/sys/kernel/random/boot_id", BOOT_ID_MAX_BYTES, &boot_id, nullptr, &error);
    struct short_string directives_digest = job->directives_digest;
    struct short_string environment_digest = compute_digest(&job->environment);
    char *texts[] = {has_boot_id ? boot_id : "", directives_digest.text, environment_digest.text};
    return compute_digest(&(struct strings){texts, COUNT_OF(texts)});
}

static bool has_gpu_passed(const struct job_context *job, const char *gpu_index,
                           const char *config_digest)
{
    AUTO_FREE char *path = format_entry_path(gpu_index);
    struct cache_entry entry;
    struct error error;
    if (!schema_load_file(&cache_entry_schema, path, ENTRY_MAX_BYTES, &entry, &error))
        return false;
    /* A check of one node has not tested the network. */
    bool covers_network = entry.node_count > 1 || job->nodes.count == 1;
    return strcmp(entry.config_digest.text, config_digest) == 0 &&
           job->start_time - entry.pass_time <= job->settings.max_age_seconds &&
           entry.level >= (int)job->level && entry.gpu_count >= job->gpus.count && covers_network;
}

bool has_cached_pass(const struct job_context *job)
{
    /* A job that has been requeued may have failed because of a fault that the check detects. */
    if (job->settings.max_age_seconds <= 0 || job->is_check_requested || job->restart_count != 0 ||
        job->is_epilog || has_precondition_failure(job))
        return false;
    struct short_string config_digest = compute_config_digest(job);
    for (int i = 0; i < job->gpus.count; i++)
        if (!has_gpu_passed(job, job->gpus.items[i], config_digest.text))
            return false;
    return true;
}

void update_pass_cache(const struct job_context *job)
{
    if (job->settings.max_age_seconds <= 0 || job->is_epilog)
        return;
    struct cache_entry entry = {compute_config_digest(job), clock_now(), (int)job->level,
                                job->gpus.count, job->nodes.count};
    AUTO_FREE char *text = schema_format(&cache_entry_schema, &entry, (struct json_style){});
    mkdir(PASS_CACHE_DIRECTORY, 0700);
    for (int i = 0; i < job->gpus.count; i++) {
        AUTO_FREE char *path = format_entry_path(job->gpus.items[i]);
        struct error error;
        if (!replace_file(path, text, 0600, WRITE_CACHED, &error))
            log_warning("%s", error.message);
    }
}

void clear_pass_cache(void)
{
    remove_tree(PASS_CACHE_DIRECTORY);
}
