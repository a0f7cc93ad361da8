/* Evaluates each run of a log, and combines the results. */
#include "policy/nccl_tests/perf_report.h"

#include <sys/param.h>

static void add_row_notes(struct strings *notes, const struct perf_run *run)
{
    const struct perf_row *row = find_largest_row(run);
    if (run->malformed_row_count > 0)
        strings_add(notes, xformat("%d truncated or malformed %s omitted", run->malformed_row_count,
                                   run->malformed_row_count == 1 ? "row is" : "rows are"));
    if (!row && get_perf_run_outcome(run) == OUTCOME_OK)
        strings_add(notes, xstrdup("the run has no row to evaluate, and an average is not enough"));
    if (row && !row->results[OUT_OF_PLACE].is_measured)
        strings_add(notes, xstrdup("the results are in place, as the run has no others"));
    if (row && !get_evaluated_result(row)->is_checked)
        strings_add(notes, xstrdup("the run did not check its data"));
}

static void add_collective_note(struct strings *notes, const struct perf_run *run,
                                enum collective default_collective)
{
    bool is_named = run->collective != COLLECTIVE_UNKNOWN;
    enum collective observed_collective = is_named ? run->collective : infer_collective(run);
    if (default_collective != COLLECTIVE_UNKNOWN && observed_collective != COLLECTIVE_UNKNOWN &&
        observed_collective != default_collective)
        strings_add(notes,
                    xformat("--collective says %s, but %s %s", collective_names[default_collective],
                            is_named ? "the name in the log takes precedence:" : "the rows imply",
                            collective_names[observed_collective]));
}

static enum verdict_kind decide_run_verdict(const struct perf_run *run,
                                            const struct threshold_check_result *thresholds,
                                            const struct perf_parameters *parameters)
{
    if (get_perf_run_outcome(run) != OUTCOME_OK || thresholds->is_slow)
        return VERDICT_FAIL;
    bool may_have_threshold = thresholds->is_incomplete || parameters->are_thresholds_ambiguous;
    if (run->row_count == 0 || (may_have_threshold && thresholds->applied_count == 0))
        return VERDICT_UNKNOWN;
    return VERDICT_PASS;
}

static struct largest_result *create_largest_result(const struct perf_run *run)
{
    const struct perf_row *row = find_largest_row(run);
    if (!row)
        return nullptr;
    struct largest_result largest = {row->bytes, get_evaluated_result(row)->busbw};
    return xmemdup(&largest, sizeof largest);
}

static void add_run(struct perf_report *report, const struct perf_run *run,
                    const struct perf_parameters *parameters)
{
    enum collective named_collective =
        run->collective != COLLECTIVE_UNKNOWN ? run->collective : parameters->default_collective;
    enum collective evaluated_collective =
        named_collective != COLLECTIVE_UNKNOWN ? named_collective : infer_collective(run);
    CLEANUP(threshold_check_result_free)
    struct threshold_check_result thresholds =
        check_run_thresholds(run, evaluated_collective, &parameters->site);
    bool has_gpu_model = run->node_count > 0 && *run->nodes[0].gpu_model;

    struct perf_run_report *entry = PUSH(report->runs, report->run_count);
    *entry = (struct perf_run_report){
        .first_line_number = run->first_line_number,
        .verdict = decide_run_verdict(run, &thresholds, parameters),
        .named_collective = named_collective,
        .evaluated_collective = evaluated_collective,
        .rank_count = run->rank_count,
        .node_count = get_perf_run_node_count(run),
        .gpu_model = has_gpu_model ? xstrdup(run->nodes[0].gpu_model) : nullptr,
        .network = copy_nullable_text(run->nccl.network),
        .outcome = get_perf_run_outcome(run),
        .termination = copy_log_excerpt(&run->termination),
        .largest = create_largest_result(run),
        .applied_threshold_count = thresholds.applied_count,
        .malformed_row_count = run->malformed_row_count,
    };
    entry->applied_thresholds = STEAL(thresholds.applied);
    entry->notes = STEAL(thresholds.notes);
    add_collective_note(&entry->notes, run, parameters->default_collective);
    add_row_notes(&entry->notes, run);
    for (int i = 0; i < run->row_count; i++)
        *PUSH(entry->rows, entry->row_count) = run->rows[i];

    add_run_findings(&report->findings, run, report->run_count, thresholds.is_slow);
    report->applied_threshold_count += entry->applied_threshold_count;
    report->verdict = MAX(report->verdict, entry->verdict);
}

struct perf_report create_perf_report(const struct perf_log *log,
                                      const struct perf_parameters *parameters)
{
    struct perf_report report = {
        .verdict = log->run_count > 0 ? VERDICT_PASS : VERDICT_UNKNOWN,
        .threshold_source = xstrdup(or_empty(parameters->threshold_source)),
    };
    for (int i = 0; i < log->run_count; i++)
        add_run(&report, &log->runs[i], parameters);
    if (log->run_count == 0)
        add_run_findings(&report.findings, &log->unassigned_messages, 0, false);
    return report;
}

void perf_report_free(struct perf_report *report)
{
    schema_free(&perf_report_schema, report);
}

void perf_parameters_free(struct perf_parameters *parameters)
{
    site_thresholds_free(&parameters->site);
    free(STEAL(parameters->threshold_source));
}
