/* Prints a report's page: the overview, the attempts, and the other sections in their order. */
#include "cli/show/report_page.h"

#include "cli/show/sections.h"
#include "policy/report/report_text.h"
#include "policy/report/result_text.h"

static const enum page_status page_status_by_verdict[] = {
    [VERDICT_PASS] = PAGE_STATUS_OK,
    [VERDICT_SKIPPED] = PAGE_STATUS_NEUTRAL,
    [VERDICT_UNKNOWN] = PAGE_STATUS_WARNING,
    [VERDICT_FAIL] = PAGE_STATUS_ERROR,
};

static const char *const fault_domain_descriptions[] = {
    [FAULT_DOMAIN_NONE] = "",
    [FAULT_DOMAIN_SITE] = "site: most nodes fail in the same way, or the cause is a setting",
    [FAULT_DOMAIN_FABRIC] = "fabric: each node is healthy, but paths between them fail",
    [FAULT_DOMAIN_UNRESOLVED] = "unresolved: a node fails, but a link or its peer may be the cause",
    [FAULT_DOMAIN_NODE] = "node",
};

static const char *get_response_text(enum job_response response)
{
    return response == JOB_RESPONSE_NONE ? "" : job_response_names[response];
}

/* Allocates "8812.1 in partition gpu: requeued", or returns null if `header` has no job. */
static char *describe_job(const struct report_header *header, enum job_response response)
{
    if (header->job_id == 0)
        return nullptr;
    char *text = xformat("%u", header->job_id);
    if (header->restart_count > 0)
        xappend(&text, ".%d", header->restart_count);
    if (*or_empty(header->partition))
        xappend(&text, " in partition %s", header->partition);
    if (header->is_retest_job)
        xappend(&text, ", a retest job");
    if (response != JOB_RESPONSE_NONE)
        xappend(&text, ": %s", get_response_text(response));
    return text;
}

/* Allocates the time, level and duration of the check, or returns null if `report` has no time. */
static char *describe_check(const struct report *report)
{
    const struct report_header *header = &report->header;
    struct short_string time = format_local_time(header->end_time, TIME_FORMAT_WITH_SECONDS " %Z");
    if (!*time.text)
        return nullptr;
    return xformat("%s, %s, %d round%s in %.1f s", time.text, level_names[header->level],
                   report->round_count, get_plural_suffix(report->round_count),
                   header->duration_seconds);
}

/* Allocates "start 2.0 s, rail 1.5 s in 3 rounds": the time of each stage that `report` has run. */
static char *describe_stage_times(const struct report *report)
{
    char *text = xstrdup("");
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        double seconds = 0;
        int round_count = 0;
        for (int i = 0; i < report->timeline_count; i++)
            if (report->timeline[i].stage == stage) {
                seconds += report->timeline[i].duration_seconds;
                round_count++;
            }
        if (round_count > 0)
            xappend(&text, "%s%s %.1f s", *text ? ", " : "", get_stage(stage)->name, seconds);
        if (round_count > 1)
            xappend(&text, " in %d rounds", round_count);
    }
    return text;
}

static bool is_node_contended(const struct inventory_entry *node)
{
    return node->is_contended;
}

static bool has_node_failed_start(const struct inventory_entry *node)
{
    return node->has_failed_start;
}

/* Adds a row with the nodes of `report` for which `matches` holds, if there are any. */
static void add_node_list_row(struct table *table, const char *key, const struct report *report,
                              bool (*matches)(const struct inventory_entry *node))
{
    CLEANUP(strings_free) struct strings names = {};
    for (int i = 0; i < report->node_count; i++)
        if (matches(&report->nodes[i]))
            strings_add(&names, xstrdup(report->nodes[i].name));
    AUTO_FREE char *text = format_name_list(&names);
    table_add_key_value(table, key, text);
}

static void print_overview(const struct renderer *renderer, const struct loaded_report *loaded)
{
    const struct report *report = &loaded->report;
    AUTO_FREE char *job = describe_job(&report->header, report->response);
    AUTO_FREE char *check = describe_check(report);
    CLEANUP(table_free) struct table table = table_create_key_value();
    table_add_key_value(&table, "Job", job);
    table_add_key_value(&table, "Check", check);
    AUTO_FREE char *stage_times = describe_stage_times(report);
    table_add_key_value(&table, "Stages", stage_times);
    table_add_key_value(&table, "Fault domain", fault_domain_descriptions[report->fault_domain]);
    /* A flagged node's own section has its rule. */
    if (report_count_flagged(report) == 0)
        table_add_key_value(&table, "Rule", report->rule_id);
    for (int i = 0; i < report->shared_miss_count; i++) {
        AUTO_FREE char *miss = describe_missed_threshold(&report->shared_misses[i]);
        table_add_key_value(&table, "Missed by most", miss);
    }
    add_node_list_row(&table, "Did not start", report, has_node_failed_start);
    add_node_list_row(&table, "Used by other jobs", report, is_node_contended);
    table_add_key_value(&table, "Previous attempt", report->earlier_summary);
    for (int i = 0; i < report->notes.count; i++)
        table_add_key_value(&table, "Note", report->notes.items[i]);
    table_add_key_value(&table, "Recovery", loaded->recovery_text);
    table_add_key_value(&table, "Source", loaded->source_text);
    render_table(renderer, &table);
}

static void print_attempts(const struct renderer *renderer, const struct loaded_report *loaded)
{
    if (loaded->attempt_count < 2)
        return;
    render_heading(renderer, "Attempts of this job");
    CLEANUP(table_free) struct table table = table_create("Attempt|Time|Job|Result");
    for (int i = 0; i < loaded->attempt_count; i++) {
        const struct job_attempt *attempt = &loaded->attempts[i];
        table_add_cell(&table, "%u.%d%s", loaded->job_id, attempt->restart_count,
                       attempt->is_selected ? " (shown)" : "");
        table_add_cell(&table, "%s",
                       format_local_time(attempt->time, TIME_FORMAT_WITH_SECONDS).text);
        table_add_cell(&table, "%s", get_response_text(attempt->response));
        table_add_cell(&table, "%s", attempt->headline);
    }
    render_table(renderer, &table);
}

/* The summary of a fallback is a headline already. */
static void print_fallback_page(const struct renderer *renderer, const struct loaded_report *loaded)
{
    const struct job_comment *comment = &loaded->fallback->comment;
    struct report_header header = {.job_id = loaded->fallback->job_id,
                                   .restart_count = comment->restart_count};
    AUTO_FREE char *job = describe_job(&header, comment->response);
    CLEANUP(table_free) struct table table = table_create_key_value();
    table_add_key_value(&table, "Job", job);
    table_add_key_value(&table, "Previous attempt", comment->earlier_summary);
    table_add_key_value(&table, "Source", loaded->source_text);
    renderer->begin_page(comment->summary, page_status_by_verdict[comment->verdict]);
    render_table(renderer, &table);
    renderer->end_page();
}

void print_report_page(const struct renderer *renderer, const struct loaded_report *loaded)
{
    if (loaded->fallback) {
        print_fallback_page(renderer, loaded);
        return;
    }
    const struct report *report = &loaded->report;
    CLEANUP(render_context_free)
    struct render_context context = create_render_context(renderer, report, loaded->node_name);
    AUTO_FREE char *title = format_report_headline(report);
    renderer->begin_page(title, page_status_by_verdict[report->verdict]);
    print_overview(renderer, loaded);
    print_attempts(renderer, loaded);
    print_evidence_section(&context);
    print_findings_section(&context);
    print_heat_map_section(&context);
    print_sweep_section(&context);
    print_failures_section(&context);
    print_inventory_section(&context);
    renderer->end_page();
}
