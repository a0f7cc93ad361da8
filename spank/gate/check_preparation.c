/* Derives the parameters and preconditions of a check from slurm.conf and the node. */
#include "spank/gate/check_preparation.h"

#include <limits.h>
#include <string.h>

#include "common/file.h"
#include "common/gpu_devices.h"
#include "common/subprocess.h"
#include "policy/config/env_file.h"
#include "spank/client/compat.h"
#include "spank/client/job_nodes.h"
#include "spank/client/specialization.h"
#include "spank/gate/tree.h"

void set_precondition_failure(struct job_context *job, enum verdict_kind verdict,
                              const char *summary)
{
    if (!has_precondition_failure(job))
        job->precondition_failure = (struct precondition_failure){verdict, xstrdup(summary)};
}

static void check_preconditions(struct job_context *job, const struct slurm_conf *conf)
{
    struct error error;
    if (job->gpus.count == 0)
        set_precondition_failure(job, VERDICT_SKIPPED,
                                 "the job has no GPUs; ask for them with --gres");
    if (getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"))
        set_precondition_failure(job, VERDICT_SKIPPED, "the job has only an MPS share of a GPU");
    if (conf->errors.count > 0)
        set_precondition_failure(job, VERDICT_UNKNOWN, conf->errors.items[0]);
    if (!slurm_conf_validate_prolog_flags(conf, &error))
        set_precondition_failure(job, VERDICT_UNKNOWN, error.message);
    if (job->gpus.count > MAX_GPUS_PER_NODE) {
        error_format(&error, "a node may have at most %d GPUs", MAX_GPUS_PER_NODE);
        set_precondition_failure(job, VERDICT_UNKNOWN, error.message);
    }
    if (job->deadlines.rounds_seconds <= 0)
        set_precondition_failure(job, VERDICT_UNKNOWN,
                                 "PrologEpilogTimeout leaves no time for a check");
    if (job->rank < 0)
        set_precondition_failure(job, VERDICT_UNKNOWN, "this node is not in the job's node list");
}

static bool is_gpu_autodetect_enabled(void)
{
    char path[PATH_MAX];
    AUTO_FREE char *gres_conf = nullptr;
    struct error error;
    return read_file(get_sibling_path(slurm_conf_get_default_path(), "gres.conf", path),
                     SLURM_CONF_MAX_BYTES, &gres_conf, nullptr, &error) &&
           strcasestr(gres_conf, "AutoDetect=nv");
}

/* Unless Slurm detects the GPUs, it numbers them as gres.conf lists their files, whereas CUDA
 * numbers them by PCI address. If the orders differ, a job with part of a node could test another
 * job's GPU. */
static bool validate_gpu_indexes(const struct job_context *job, const struct slurm_conf *conf,
                                 struct error *error)
{
    CLEANUP(strings_free) struct strings installed_gpus = list_installed_gpus();
    if (job->gpus.count >= installed_gpus.count || !slurm_conf_has_gpu_gres(conf) ||
        are_gpus_hidden_by_cgroup() || are_gpus_in_pci_order() || is_gpu_autodetect_enabled())
        return true;
    return error_set(error, "/dev/nvidia* are not numbered in PCI order, so it is not clear which "
                            "GPUs are the job's; use AutoDetect=nvml");
}

/* From Slurm 23.11, libslurm itself asks slurmctld for the addresses of dynamic and cloud nodes. */
static bool needs_address_lookup(const struct job_context *job, const struct slurm_conf *conf)
{
    if (SLURM_SINCE(23, 11) || *slurm_conf_get_setting(conf, "MaxNodeCount"))
        return !SLURM_SINCE(23, 11);
    CLEANUP(strings_free)
    struct strings states = get_configured_node_values(conf, &job->nodes, "State");
    for (int rank = 0; rank < states.count; rank++)
        if (strcasecmp(states.items[rank], "CLOUD") == 0)
            return true;
    return false;
}

static bool has_specialized_resources(const struct job_context *job, const struct slurm_conf *conf)
{
    CLEANUP(strings_free)
    struct strings names =
        list_specialized_nodes(conf, &(struct strings){&job->nodes.items[job->rank], 1});
    return names.count > 0;
}

static void load_slurm_settings(struct job_context *job, const struct slurm_conf *conf)
{
    job->batch_start_timeout = slurm_conf_get_batch_start_timeout(conf);
    job->needs_address_lookup = needs_address_lookup(job, conf);
    if (job->rank == LEADER_RANK)
        job->configured_gres = get_configured_node_values(conf, &job->nodes, "Gres");
    job->has_specialized_resources = job->rank >= 0 && has_specialized_resources(job, conf);
    job->has_block_topology = slurm_conf_has_flag(conf, "TopologyPlugin", "block");
    job->is_no_hold = slurm_conf_has_flag(conf, "PrologFlags", "NoHold");
    job->is_run_in_job = slurm_conf_has_flag(conf, "PrologFlags", "RunInJob");
    job->are_jobs_private = slurm_conf_has_flag(conf, "PrivateData", "job") ||
                            slurm_conf_has_flag(conf, "PrivateData", "all");
}

/* The pass cache stores it, so a change to this format invalidates the cache once. */
static struct short_string compute_directives_digest(const struct job_context *job,
                                                     const struct slurm_conf *conf)
{
    CLEANUP(strings_free) struct strings texts = {};
    strings_add(&texts, xstrdup(job->partition));
    for (int directive_index = 0; directive_index < conf->directive_count; directive_index++) {
        const struct directive *directive = &conf->directives[directive_index];
        for (int i = 0; i < directive->pair_count; i++)
            strings_add(&texts, xformat("%d %s=%s", directive_index, directive->pairs[i].key,
                                        directive->pairs[i].value));
    }
    return compute_digest(&texts);
}

void prepare_check(struct job_context *job, const struct slurm_conf *conf)
{
    const char *timeout_key = job->is_epilog ? "EpilogTimeout" : "PrologTimeout";
    job->deadlines = compute_deadlines(job->settings.timeout_seconds,
                                       slurm_conf_get_script_timeout(conf, timeout_key));
    load_slurm_settings(job, conf);
    check_preconditions(job, conf);
    /* These may fail on this node alone, so the gate still joins, and tells the leader. */
    struct error error;
    if (!expand_environment(&job->settings.environment, &job->environment, &error) ||
        !validate_gpu_indexes(job, conf, &error))
        job->environment_error = xstrdup(error.message);
    job->directives_digest = compute_directives_digest(job, conf);
}
