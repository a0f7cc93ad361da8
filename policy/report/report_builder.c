/* Fills a report from the verdict and the analysis of a check. */
#include "policy/report/report_builder.h"

#include <math.h>

#include "policy/report/node_entries.h"
#include "policy/report/test_results.h"
#include "policy/report/verdict_evaluation.h"

static void add_flagged_node(struct report *report, const struct check *check,
                             const struct flagged_node *node)
{
    struct flagged_entry *entry = node->is_faulty
                                      ? PUSH(report->faulty_nodes, report->faulty_node_count)
                                      : PUSH(report->suspects, report->suspect_count);
    *entry = (struct flagged_entry){
        .node_name = xstrdup(check->nodes[node->node_index].name),
        .stage = node->stage,
        .slurm_gpu_index = node->slurm_gpu_index,
        .nic_name = copy_nullable_text(node->nic_name),
        .cause = create_cause_text(node->cause),
        .rule_id = copy_nullable_text(node->rule_id),
        .reason = copy_nullable_text(node->reason),
        .evidence = copy_nullable_text(node->evidence),
        .is_only_slow = node->is_only_slow,
        .reference_peers = strings_copy(&node->reference_peers),
        .failed_peers = strings_copy(&node->failed_peers),
        .threshold_miss = node->threshold_miss,
    };
}

static void add_finding(struct report *report, const struct finding *finding)
{
    *PUSH(report->findings, report->finding_count) = (struct finding_entry){
        .cause = create_cause_text(finding->cause),
        .owner = finding->owner,
        .node_names = strings_copy(&finding->node_names),
        .switch_names = strings_copy(&finding->switch_names),
        .details = strings_copy(&finding->details),
    };
}

static void add_timeline(struct report *report, const struct check *check)
{
    for (int i = 0; i < check->round_count; i++) {
        const struct round *round = &check->rounds[i];
        struct timeline_entry *entry = PUSH(report->timeline, report->timeline_count);
        *entry = (struct timeline_entry){round->stage, round->duration_seconds};
        if (round->init_timings.total > 0)
            entry->init_timings = xmemdup(&round->init_timings, sizeof round->init_timings);
    }
    for (int i = 0; i < check->trial_count; i++) {
        struct timeline_entry *entry = &report->timeline[check->trials[i].round_index];
        entry->setup_seconds = fmax(entry->setup_seconds, check->trials[i].setup_seconds);
    }
}

struct cause_text create_cause_text(const struct cause *cause)
{
    return (struct cause_text){xstrdup(cause->id), xstrdup(cause->description),
                               xstrdup(cause->remediation)};
}

struct report create_empty_report(enum verdict_kind verdict, const char *summary)
{
    return (struct report){.verdict = verdict, .summary = xstrdup(or_empty(summary))};
}

struct report create_check_report(const struct check *check)
{
    CLEANUP(check_analysis_free) struct check_analysis analysis = {};
    analyze_check(&analysis, check);
    CLEANUP(verdict_free) struct verdict verdict = compute_verdict(&analysis);
    struct report report = create_empty_report(verdict.kind, verdict.summary);
    report.fault_domain = verdict.fault_domain;
    report.rule_id = copy_nullable_text(verdict.rule_id);
    report.has_hard_failure = verdict.has_hard_failure;
    report.is_below_user_threshold = verdict.is_below_user_threshold;
    report.tolerance = check->tolerance;
    for (int i = 0; i < verdict.flagged_node_count; i++)
        add_flagged_node(&report, check, &verdict.flagged_nodes[i]);
    for (int i = 0; i < verdict.finding_count; i++)
        add_finding(&report, &verdict.findings[i]);
    for (int i = 0; i < verdict.shared_miss_count; i++)
        *PUSH(report.shared_misses, report.shared_miss_count) = verdict.shared_misses[i];
    add_node_entries(&report, &analysis);
    add_test_results(&report, &analysis);
    add_timeline(&report, check);
    return report;
}
