/* Doctor's checks of slurm.conf and of the running slurmctld. */
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/checks.h"
#include "policy/config/deadlines.h"
#include "spank/client/controller.h"
#include "spank/client/specialization.h"
#include "spank/client/topology.h"

static void check_directives(struct doctor_context *context)
{
    const struct slurm_conf *conf = &context->conf;
    for (int i = 0; i < conf->errors.count; i++)
        add_error_finding(&context->findings, "directives",
                          "until it is fixed, the verdict of every check is unknown", "%s",
                          conf->errors.items[i]);
    if (conf->errors.count > 0)
        return;
    int partitions_with_thresholds = 0;
    for (int i = 0; i < conf->partitions.count; i++) {
        CLEANUP(settings_free)
        struct settings settings = config_resolve_settings(conf, conf->partitions.items[i], 1);
        partitions_with_thresholds += settings.thresholds.count > 0;
    }
    if (partitions_with_thresholds > 0)
        add_ok_finding(&context->findings, "directives",
                       "%d, with thresholds for %d of %d partitions", conf->directive_count,
                       partitions_with_thresholds, conf->partitions.count);
    else
        add_warning_finding(&context->findings, "directives",
                            "run nccl-check calibrate -p PARTITION",
                            "no partition has a threshold, so by default nothing is drained");
}

static int count_settings(const struct slurm_conf *conf, const char *key)
{
    int count = 0;
    for (int i = 0; i < conf->setting_count; i++)
        count += strcasecmp(conf->settings[i].key, key) == 0;
    return count;
}

static void check_prolog_flags(struct doctor_context *context)
{
    struct doctor_findings *findings = &context->findings;
    const char *flags = slurm_conf_get_setting(&context->conf, "PrologFlags");
    struct error error;
    if (!slurm_conf_validate_prolog_flags(&context->conf, &error))
        add_error_finding(
            findings, "PrologFlags",
            "add Alloc to PrologFlags in slurm.conf, and restart slurmctld and slurmd", "%s",
            error.message);
    else if (count_settings(&context->conf, "PrologFlags") > 1)
        add_warning_finding(
            findings, "PrologFlags", "put all flags in one line, separated by commas",
            "it is set more than once, and Slurm uses only the last value: %s", flags);
    else if (strcasestr(flags, "Serial"))
        add_warning_finding(
            findings, "PrologFlags", "remove Serial, unless your Prolog needs it",
            "with Serial, checks that share nodes wait for each other, and may end as "
            "unknown");
    else
        add_ok_finding(findings, "PrologFlags", "%s", flags);
    if (strcasestr(flags, "DeferBatch"))
        add_warning_finding(findings, "PrologFlags",
                            "remove DeferBatch, unless your Prolog needs it",
                            "with DeferBatch, a batch job may start up to 10 s after its check");
}

/* Returns the longest Timeout of any partition, in seconds. */
static double get_max_timeout(const struct slurm_conf *conf)
{
    double max_timeout = 0;
    for (int i = 0; i < conf->partitions.count; i++) {
        CLEANUP(settings_free)
        struct settings settings =
            config_resolve_settings(conf, conf->partitions.items[i], DOCTOR_JOB_NODE_COUNT);
        max_timeout = MAX(max_timeout, settings.timeout_seconds);
    }
    return max_timeout;
}

static void check_timeouts(struct doctor_context *context)
{
    const struct slurm_conf *conf = &context->conf;
    double check_timeout = get_max_timeout(conf);
    int required_seconds = (int)compute_max_prolog_seconds(check_timeout);
    int prolog_timeout = slurm_conf_get_script_timeout(conf, "PrologTimeout");
    int batch_start_timeout = slurm_conf_get_batch_start_timeout(conf);
    /* From Slurm 26.11 on, BatchStartTimeout includes the prolog only under NoHold. */
    bool batch_timeout_includes_prolog =
        !SLURM_SINCE(26, 11) || slurm_conf_has_flag(conf, "PrologFlags", "NoHold");
    AUTO_FREE char *remediation = xformat("set it to %d or more", required_seconds);
    if (prolog_timeout > 0 && prolog_timeout < required_seconds)
        add_warning_finding(&context->findings, "timeouts", remediation,
                            "PrologEpilogTimeout=%d shortens the Timeout of %g s", prolog_timeout,
                            check_timeout);
    else if (batch_timeout_includes_prolog && batch_start_timeout < required_seconds)
        add_warning_finding(&context->findings, "timeouts", remediation,
                            "BatchStartTimeout limits the check of a batch job to %d s",
                            batch_start_timeout);
    else
        add_ok_finding(&context->findings, "timeouts", "Slurm's timeouts allow a check of %g s",
                       check_timeout);
}

void check_slurm_conf(struct doctor_context *context)
{
    check_directives(context);
    if (context->conf.partitions.count == 0)
        return;
    check_prolog_flags(context);
    if (context->conf.errors.count == 0)
        check_timeouts(context);
}

/* A gate asks slurmctld nothing before it starts the workers, so it lifts only the limits that are
 * in slurm.conf. Others come from slurmd's --conf, or from the cgroup that slurmd starts in. */
static void check_specialized_resources(struct doctor_context *context,
                                        const struct node_table *table)
{
    if (slurm_conf_has_flag(&context->conf, "PrologFlags", "RunInJob"))
        return;
    CLEANUP(strings_free) struct strings names = {};
    for (uint32_t i = 0; i < table->nodes->record_count; i++) {
        const node_info_t *node = &table->nodes->node_array[i];
        if (get_node_gpu_count(node) > 0 &&
            (node->mem_spec_limit || node->core_spec_cnt || *or_empty(node->cpu_spec_list)))
            strings_add(&names, xstrdup(node->name));
    }
    CLEANUP(strings_free)
    struct strings configured_names = list_specialized_nodes(&context->conf, &names);
    for (int i = 0; i < names.count; i++) {
        if (strings_contain(&configured_names, names.items[i]))
            continue;
        add_warning_finding(
            &context->findings, "limits",
            "allow a core and 1 GB for each GPU, or use RunInJob with gate=script",
            "%s has a MemSpecLimit, CoreSpecCount or CpuSpecList that is not in slurm.conf, so the "
            "check runs within the cores and memory that are reserved for slurmd",
            names.items[i]);
        return;
    }
    if (names.count > 0)
        add_ok_finding(&context->findings, "limits",
                       "the check is not limited to the cores and memory reserved for slurmd");
}

static void check_nodes_and_partitions(struct doctor_context *context)
{
    CLEANUP(node_table_free) struct node_table table = {};
    struct error error;
    if (!load_node_table(&table, &error)) {
        add_error_finding(&context->findings, "slurm", "see scontrol ping", "%s", error.message);
        return;
    }
    check_specialized_resources(context, &table);
    if (context->conf.errors.count == 0)
        check_own_jobs(context, &table);
}

static void check_topology(struct doctor_context *context)
{
    CLEANUP(leaf_switch_map_free) struct leaf_switch_map map = {};
    struct error error;
    if (!load_leaf_switch_map(context->partition, &map, &error)) {
        add_error_finding(&context->findings, "topology",
                          "until it works, the verdict of every multi-node check is unknown", "%s",
                          error.message);
        return;
    }
    int node_count = name_index_count(&map.switch_by_node);
    if (node_count > 0)
        add_ok_finding(&context->findings, "topology", "the switches of %d nodes are known",
                       node_count);
    else if (!context->partition)
        add_warning_finding(
            &context->findings, "topology",
            "run nccl-check doctor -p PARTITION, or describe the leaf switches in topology.conf",
            "Slurm has no switch topology, and only a check shows whether switches are discovered");
}

static void check_slurm_version(struct doctor_context *context, const char *controller_version)
{
    AUTO_FREE char *build_slurm_release =
        xformat("%d.%02d", (int)SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                (int)SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    if (starts_with(controller_version, build_slurm_release))
        add_ok_finding(&context->findings, "slurm", "%s", controller_version);
    else
        add_error_finding(
            &context->findings, "slurm",
            "rebuild nccl-check: a plugin loads only in the release that it is built for",
            "nccl-check is built for %s, and slurmctld is %s", build_slurm_release,
            controller_version);
}

bool check_controller(struct doctor_context *context)
{
    slurm_init(context->conf_path);
    struct controller_info controller;
    struct error error;
    if (!load_controller_info(&controller, &error)) {
        add_error_finding(&context->findings, "slurm", "see scontrol ping", "%s", error.message);
        return false;
    }
    check_slurm_version(context, controller.version.text);
    /* If slurm.conf lacks Alloc too, check_prolog_flags() has reported that. */
    if (!controller.has_alloc_prolog_flag &&
        slurm_conf_validate_prolog_flags(&context->conf, &error))
        add_error_finding(&context->findings, "PrologFlags", "restart slurmctld and slurmd",
                          "slurm.conf has Alloc, but the running slurmctld does not");
    check_topology(context);
    check_nodes_and_partitions(context);
    return true;
}
