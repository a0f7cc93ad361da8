/* Prints the report of `nccl-check judge` as text. */
#include "cli/judge/output.h"

#include <stdio.h>
#include <string.h>

/* A longer result of format_size() is rounded. */
enum { MAX_EXACT_SIZE_LENGTH = 6 };
enum { BYTES_PER_MIB = 1 << 20, MIB_PER_GIB = 1024 };
/* A rounded size of this many MiB or more is printed in GiB. */
enum { GIB_FORMAT_MIN_MIB = 1000 };

/* Like format_size(), but rounds a size that nccl-tests has adjusted to its rank count, which would
 * otherwise be printed as 16777215K. */
static struct short_string format_row_size(uint64_t bytes)
{
    struct short_string size = format_size(bytes);
    if (strlen(size.text) > MAX_EXACT_SIZE_LENGTH) {
        double mebibytes = (double)bytes / BYTES_PER_MIB;
        snprintf(size.text, sizeof size.text, mebibytes < GIB_FORMAT_MIN_MIB ? "%.1fM" : "%.1fG",
                 mebibytes < GIB_FORMAT_MIN_MIB ? mebibytes : mebibytes / MIB_PER_GIB);
    }
    return size;
}

/* Does nothing if `excerpt` is null. */
static void print_excerpt(const struct log_excerpt *excerpt)
{
    if (excerpt)
        printf("    line %lld: %s\n", (long long)excerpt->line_number, excerpt->text);
}

static void print_run_heading(const struct perf_run_report *run, int run_number)
{
    printf("Run %d, from line %lld: ", run_number, (long long)run->first_line_number);
    if (run->evaluated_collective == COLLECTIVE_UNKNOWN)
        fputs("unknown collective", stdout);
    else
        printf("%s%s", collective_names[run->evaluated_collective],
               run->named_collective == COLLECTIVE_UNKNOWN ? " (inferred from its rows)" : "");
    if (run->rank_count > 0)
        printf(", %d rank%s%s", run->rank_count, get_plural_suffix(run->rank_count),
               run->node_count > 0 ? "" : " or more");
    if (run->node_count > 0)
        printf(" on %d node%s", run->node_count, get_plural_suffix(run->node_count));
    if (run->gpu_model)
        printf(", %s", run->gpu_model);
    if (*or_empty(run->network) && run->node_count != 1)
        printf(", over %s", run->network);
    putchar('\n');
}

static void print_run_outcome(const struct perf_run_report *run)
{
    printf("  %s: %d row%s", outcome_names[run->outcome], run->row_count,
           get_plural_suffix(run->row_count));
    if (run->largest)
        printf(", busbw %.2f GB/s at %s", run->largest->busbw,
               format_row_size(run->largest->bytes).text);
    int wrong_row_count = 0;
    for (int i = 0; i < run->row_count; i++)
        if (row_has_wrong_values(&run->rows[i]) && wrong_row_count++ == 0)
            printf("; wrong values at %s", format_row_size(run->rows[i].bytes).text);
    if (wrong_row_count > 1)
        printf(" and in %d more row%s", wrong_row_count - 1,
               get_plural_suffix(wrong_row_count - 1));
    putchar('\n');
    print_excerpt(run->termination);
}

static void print_run(const struct perf_run_report *run, int run_number)
{
    print_run_heading(run, run_number);
    print_run_outcome(run);
    for (int i = 0; i < run->applied_threshold_count; i++) {
        const struct applied_threshold *threshold = &run->applied_thresholds[i];
        printf("  %s at %s: %.2f GB/s %s the threshold of %g\n", get_test(threshold->test)->name,
               format_row_size(threshold->bytes).text, threshold->busbw,
               threshold->is_met ? "meets" : "is BELOW", threshold->min_busbw);
    }
    for (int i = 0; i < run->notes.count; i++)
        printf("  note: %s\n", run->notes.items[i]);
}

/* Prints the `findings` of `run_number`, which start at `index`. Returns the index after them. */
static int print_findings(const struct perf_finding_list *findings, int index, int run_number)
{
    for (; index < findings->count && findings->items[index].run_number == run_number; index++) {
        const struct perf_finding *finding = &findings->items[index];
        printf("  %s: %s\n", finding->cause.id, finding->cause.description);
        print_excerpt(finding->evidence);
        printf("    remediation: %s\n", finding->cause.remediation);
    }
    return index;
}

static void print_verdict(const struct perf_report *report)
{
    int run_count = report->run_count, same_verdict_count = 0;
    for (int i = 0; i < run_count; i++)
        same_verdict_count += report->runs[i].verdict == report->verdict;
    const char *suffix = get_plural_suffix(run_count);
    if (run_count == 0)
        fputs("UNKNOWN: the log has no run of nccl-tests", stdout);
    else if (report->verdict == VERDICT_FAIL)
        printf("FAIL: %d of %d run%s failed", same_verdict_count, run_count, suffix);
    else if (report->verdict == VERDICT_UNKNOWN)
        printf("UNKNOWN: %d of %d run%s could not be evaluated", same_verdict_count, run_count,
               suffix);
    else
        printf("PASS: %d run%s completed", run_count, suffix);
    if (report->applied_threshold_count > 0)
        printf("; %d threshold%s applied\n", report->applied_threshold_count,
               get_plural_suffix(report->applied_threshold_count));
    else
        puts("; no threshold was applied, so speed is not evaluated");
}

void print_perf_report(const struct perf_report *report)
{
    printf("Thresholds: %s\n\n", report->threshold_source);
    int finding_index = print_findings(&report->findings, 0, 0);
    if (finding_index > 0)
        putchar('\n');
    for (int i = 0; i < report->run_count; i++) {
        print_run(&report->runs[i], i + 1);
        finding_index = print_findings(&report->findings, finding_index, i + 1);
        putchar('\n');
    }
    print_verdict(report);
}
