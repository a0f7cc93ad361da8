/* Doctor's checks of a partition's idle nodes, which run in probe jobs. */
#include <limits.h>
#include <unistd.h>

#include "cli/admin/node_groups.h"
#include "cli/admin/probe_job.h"
#include "cli/doctor/checks.h"
#include "common/subprocess.h"
#include "policy/report/report_text.h"
#include "spank/client/hostlist.h"

/* Merges the nodes' responses in the output of `result` into `findings`, and reports those of
 * `nodes` that gave none. */
static void merge_node_responses(struct doctor_findings *findings, const struct strings *nodes,
                                 const struct probe_result *result)
{
    CLEANUP(strings_free) struct strings lines = strings_split(result->output, "\n");
    CLEANUP(strings_free) struct strings responding_nodes = {};
    int first_index = findings->count;
    /* A site's TaskProlog may print other lines, which are ignored. */
    for (int i = 0; i < lines.count; i++)
        merge_node_response(findings, first_index, lines.items[i], &responding_nodes);
    CLEANUP(strings_free) struct strings missing_nodes = {};
    for (int i = 0; i < nodes->count; i++)
        if (!strings_contain(&responding_nodes, nodes->items[i]))
            strings_add(&missing_nodes, xstrdup(nodes->items[i]));
    AUTO_FREE char *hostlist = hostlist_compress(&missing_nodes);
    if (missing_nodes.count > 0)
        add_error_finding(findings, "nodes", "install nccl-check there under the same path",
                          "no response from %s: %s", hostlist, result->error_text);
}

/* Runs `doctor --this-node` on `nodes`. Returns true if the job has started. */
static bool run_doctor_on_nodes(struct doctor_context *context, const struct admin_context *admin,
                                const struct strings *nodes)
{
    char path[PATH_MAX];
    const char *program = get_sibling_path(nullptr, "nccl-check", path);
    const char *command[] = {program,       "doctor",           "--this-node",
                             "--partition", context->partition, nullptr};
    struct probe_job job = {context->partition, nodes, .level = LEVEL_OFF};
    CLEANUP(probe_result_free) struct probe_result result = run_probe_job(admin, &job, command);
    if (result.outcome == PROBE_STARTED)
        merge_node_responses(&context->findings, nodes, &result);
    else
        add_error_finding(&context->findings, "nodes",
                          result.outcome == PROBE_REFUSED ? OWN_JOB_REMEDIATION
                                                          : "try again when the nodes are idle",
                          "%s", result.error_text);
    return result.outcome == PROBE_STARTED;
}

/* Returns true if `test` has thresholds and has run, but none of them has applied to a result. */
static bool has_only_unused_thresholds(const struct threshold_list *thresholds,
                                       const struct report *report, enum test test)
{
    bool is_configured = false, has_result = false, has_applied = false;
    for (int i = 0; i < thresholds->count; i++)
        is_configured |= thresholds->items[i].test == test;
    for (int i = 0; i < report->result_count; i++)
        if (report->results[i].test == test) {
            has_result = true;
            has_applied |= report->results[i].threshold > 0;
        }
    return is_configured && has_result && !has_applied;
}

/* A mistyped GpuModel or GpusPerNode leaves the nodes without their thresholds. The thresholds of
 * collectives are not checked, as they often apply only to other job sizes. */
static void check_thresholds_apply(struct doctor_findings *findings,
                                   const struct threshold_list *thresholds,
                                   const struct report *report)
{
    for (enum test test = 0; report->node_count > 0 && test < TEST_COUNT; test++)
        if (is_per_node_scope(get_test_scope(test)) &&
            has_only_unused_thresholds(thresholds, report, test))
            add_warning_finding(findings, "directives",
                                "see the thresholds' GpuModel, GpusPerNode and NodeCount",
                                "no %s threshold applies to %s, with its %s", get_test(test)->name,
                                report->nodes[0].name, or_empty(report->nodes[0].gpu_model));
}

static void check_state_dir_is_shared(struct doctor_findings *findings, const char *state_dir,
                                      const struct report *report)
{
    AUTO_FREE char *path = format_report_path(state_dir, report->header.job_id, 0, nullptr);
    if (report->verdict == VERDICT_PASS && access(path, F_OK) != 0)
        add_warning_finding(findings, "StateDir",
                            "set StateDir to shared storage, so that show and history work here",
                            "this machine does not see the nodes' reports and history");
}

/* The report has both Slurm's switches and the discovered ones. A single node uses no NIC. */
static void check_switches_are_known(struct doctor_findings *findings, const struct report *report)
{
    if (report->verdict != VERDICT_PASS || report->node_count < 2)
        return;
    CLEANUP(strings_free) struct strings unknown_nodes = {};
    CLEANUP(switch_table_free) struct switch_table switches = {};
    for (int node_index = 0; node_index < report->node_count; node_index++) {
        const struct inventory_entry *node = &report->nodes[node_index];
        bool has_unknown_switch = false;
        for (int i = 0; i < node->gpu_count; i++)
            has_unknown_switch |=
                intern_switch_name(&switches, node->gpus[i].switch_name) == UNKNOWN_SWITCH;
        if (has_unknown_switch)
            strings_add(&unknown_nodes, xstrdup(node->name));
    }
    if (unknown_nodes.count == 0) {
        add_ok_finding(findings, "topology", "the rails of %s are on %d leaf switch%s",
                       or_empty(report->header.nodelist), switches.names.count,
                       switches.names.count == 1 ? "" : "es");
        return;
    }
    char path[PATH_MAX];
    AUTO_FREE char *remediation =
        xformat("describe the leaf switches in topology.conf, or run lldpd on Ethernet; %s, as "
                "root on such a node, says what fails",
                get_sibling_path(nullptr, BIN_TO_PRIVATE "/nccl-check-discover", path));
    AUTO_FREE char *hostlist = hostlist_compress(&unknown_nodes);
    add_warning_finding(findings, "topology", remediation,
                        "the switch of a rail of %s is unknown, so only retest jobs can confirm "
                        "that such a node is slow",
                        hostlist);
}

/* Runs a health check that drains nothing on `nodes`. */
static void run_dry_run_check(struct doctor_context *context, const struct admin_context *admin,
                              const struct strings *nodes)
{
    struct doctor_findings *findings = &context->findings;
    struct probe_job job = {context->partition, nodes, .level = LEVEL_QUICK};
    CLEANUP(report_free) struct report report = run_probe_check(admin, &job);
    AUTO_FREE char *headline = format_report_headline(&report);
    if (report.verdict == VERDICT_PASS)
        add_ok_finding(findings, "trial", "%s", headline);
    else
        add_error_finding(findings, "trial", "see nccl-check show, and slurmd's log", "%s",
                          headline);
    for (int i = 0; i < report.finding_count; i++)
        add_warning_finding(findings, "trial", report.findings[i].cause.remediation, "%s",
                            report.findings[i].cause.description);
    CLEANUP(settings_free)
    struct settings settings =
        config_resolve_settings(&context->conf, context->partition, DOCTOR_JOB_NODE_COUNT);
    check_thresholds_apply(findings, &settings.thresholds, &report);
    check_switches_are_known(findings, &report);
    check_state_dir_is_shared(findings, settings.state_dir, &report);
}

enum exit_status check_partition_nodes(struct doctor_context *context)
{
    CLEANUP(admin_context_free) struct admin_context admin = {};
    enum exit_status status = load_admin_context(&admin, context->partition);
    if (status != EXIT_STATUS_PASS)
        return status;
    CLEANUP(node_group_list_free)
    struct node_group_list groups = group_idle_nodes_by_gres(&admin, context->partition);
    if (groups.count == 0)
        add_warning_finding(&context->findings, "nodes",
                            "try again later, or run nccl-check doctor on one of them",
                            "no GPU node of %s is idle", context->partition);
    for (int i = 0; i < groups.count; i++) {
        CLEANUP(node_group_list_free)
        struct node_group_list jobs =
            split_into_probe_jobs(&admin.table, context->partition, &groups.items[i]);
        for (int j = 0; j < jobs.count; j++)
            if (run_doctor_on_nodes(context, &admin, &jobs.items[j]))
                run_dry_run_check(context, &admin, &jobs.items[j]);
    }
    return EXIT_STATUS_PASS;
}
