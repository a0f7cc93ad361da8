/* The steps of one node's recheck: reserve and undrain it, test it, and resume or drain it. */
#include "cli/admin/recheck_node.h"

#include <string.h>
#include <unistd.h>

#include "cli/admin/probe_job.h"
#include "cli/admin/recheck_plan.h"
#include "policy/report/report_text.h"
#include "spank/client/drain.h"
#include "spank/client/node_record.h"
#include "spank/client/own_job.h"
#include "spank/client/retest_queue.h"

/* In the name of a reservation that replaces a drain during a test. */
#define RECHECK_RESERVATION_TAG "recheck."

/* The JSON does not distinguish RECHECK_RELEASED from RECHECK_UNTESTED. */
static const char *const recheck_outcome_names[] = {"resumed", "untested", "untested", "failed",
                                                    nullptr};

#define SCHEMA_STRUCT struct recheck_result
const struct schema recheck_result_schema = SCHEMA(
    FIELD("node", node_name),
    ENUM_FIELD("result", outcome, recheck_outcome_names),
    FIELD("why", reason),
    POINTER_FIELD("report", report, &report_schema, .presence = FIELD_NULLABLE));
#undef SCHEMA_STRUCT

struct node_recheck {
    struct admin_context *context;
    const struct recheck_options *options;
    const char *node_name;
    const char *partition; /* null if the node is in none */
    struct settings settings;
    struct drain_record record;
    char *drain_reason; /* null if the node is only quarantined */
    struct recheck_result *result;
};

static void node_recheck_free(struct node_recheck *recheck)
{
    settings_free(&recheck->settings);
    drain_record_free(&recheck->record);
    free(recheck->drain_reason);
}

PRINTF_LIKE(3, 4)
static void set_outcome(struct recheck_result *result, enum recheck_outcome outcome,
                        const char *reason_format, ...)
{
    va_list args;
    va_start(args, reason_format);
    result->outcome = outcome;
    result->reason = xvformat(reason_format, args);
    va_end(args);
}

/* Reloads `table`, which invalidates all earlier node pointers, and sets `*node`. */
[[nodiscard]] static bool reload_node(struct node_table *table, const char *node_name,
                                      const node_info_t **node, struct error *error)
{
    if (!load_node_table(table, error))
        return false;
    *node = node_table_find_node(table, node_name);
    return *node || error_set(error, "%s: no such node", node_name);
}

[[nodiscard]] static bool end_quarantine(const struct node_recheck *recheck, struct error *error)
{
    CLEANUP(retest_list_free) struct retest_list retests = {};
    return load_retests(&recheck->settings, &retests, error) &&
           cancel_retests(&retests, recheck->node_name, error) &&
           release_quarantined_node(recheck->node_name, error);
}

/* A quarantine may last only while a retest job can run. So this releases a quarantined node whose
 * retest job is blocked, or, if `untested_reason` is set, one that has no retest job.
 * `untested_reason` says why recheck has no result either; it is null before the test. Returns true
 * if it has set the outcome. */
static bool release_if_retest_cannot_run(const struct node_recheck *recheck,
                                         const char *untested_reason)
{
    CLEANUP(retest_list_free) struct retest_list retests = {};
    struct error error, block_reason;
    if (recheck->drain_reason || !load_retests(&recheck->settings, &retests, &error))
        return false;
    const job_info_t *retest = find_retest(&retests, recheck->node_name);
    bool is_blocked =
        retest && !verify_retest_can_run(&recheck->context->table, retest, &block_reason);
    recheck->result->is_job_refused |= is_blocked;
    if (!is_blocked && (retest || !untested_reason))
        return false;
    if (!end_quarantine(recheck, &error))
        set_outcome(recheck->result, RECHECK_UNTESTED, "%s", error.message);
    else if (is_blocked)
        set_outcome(recheck->result, RECHECK_RELEASED, "its retest job cannot run: %s",
                    block_reason.message);
    else
        set_outcome(recheck->result, RECHECK_RELEASED, "it has no retest job, and %s",
                    untested_reason);
    return true;
}

/* Drains the node again, and ends its reservation. If someone else has drained it in the meantime,
 * their Reason stays. After a failure, which it logs, the reservation keeps users off the node. */
static void restore_drain(const struct node_recheck *recheck)
{
    const char *name = recheck->node_name;
    const node_info_t *node;
    struct error error;
    if (!reload_node(&recheck->context->table, name, &node, &error) ||
        (node_is_in_service(node) &&
         !drain_node_with_reason(name, recheck->drain_reason, &error)) ||
        !release_quarantined_node(name, &error))
        log_error("%s stays reserved: %s", name, error.message);
}

/* Replaces the node's drain with the reservation `reservation_name`. The Reason is saved first, so
 * that the next recheck can restore the drain if this one is killed. */
[[nodiscard]] static bool replace_drain_with_reservation(struct node_recheck *recheck,
                                                         const char *reservation_name,
                                                         struct error *error)
{
    const struct node_table *table = &recheck->context->table;
    struct reservation_request request = {
        .name = reservation_name,
        .nodes = &(struct strings){(char **)&recheck->node_name, 1},
        .job_user = recheck->settings.job_user,
        .end_time = time(nullptr) + MAX_QUARANTINE_SECONDS,
    };
    replace_text(&recheck->record.saved_reason, recheck->drain_reason);
    if (!save_drain_record(&recheck->settings, node_table_find_node(table, recheck->node_name),
                           &recheck->record, error))
        return false;
    if (!create_reservation(&table->reservations, &request, error)) {
        recheck->result->is_job_refused = true;
        return false;
    }
    if (clear_node_drain(recheck->node_name, error))
        return true;
    restore_drain(recheck);
    return false;
}

static char *describe_node_pass(const struct report *report)
{
    char *text = format_report_headline(report);
    if (report->verdict != VERDICT_PASS)
        xappend(&text, "; it passed its own tests");
    if (report_count_flagged(report) > 0)
        xappend(&text, ", but %s did not: run nccl-check scan",
                report_get_flagged(report, 0)->node_name);
    return text;
}

/* A defect of a NIC only warns if the peers have it too. Returns that finding if `node_name` has
 * an unresolved flag for its inventory, and else null. */
static const struct finding_entry *find_remaining_nic_defect(const struct report *report,
                                                             const char *node_name)
{
    const struct inventory_entry *node = report_find_node(report, node_name);
    bool has_inventory_flag = false;
    for (int i = 0; node && node->prior && i < node->prior->failure_count; i++)
        has_inventory_flag |= node->prior->failures[i].stage == STAGE_START;
    for (int i = 0; has_inventory_flag && i < report->finding_count; i++)
        if (strcmp(report->findings[i].cause.id, "nic-degraded") == 0 &&
            strings_contain(&report->findings[i].node_names, node_name))
            return &report->findings[i];
    return nullptr;
}

static char *describe_node_failure(const struct report *report, const char *node_name)
{
    const struct flagged_entry *flagged = report_find_flagged(report, node_name);
    const struct finding_entry *nic_defect = find_remaining_nic_defect(report, node_name);
    if (!flagged && nic_defect)
        return xstrdup(nic_defect->cause.description);
    char *text = flagged ? xstrdup(flagged->evidence) : format_report_headline(report);
    /* A report without an inventory comes from a job that did not start. */
    if (report->node_count == 0 && !report->is_job_refused && !is_command_interrupted())
        xappend(&text, "; use --wait to wait longer for busy peers");
    return text;
}

/* Returns the node to service. The drain record counts the resume only after it has happened. */
static void resume_node(struct node_recheck *recheck, const struct report *report)
{
    const node_info_t *node;
    struct error error;
    if (!end_quarantine(recheck, &error) ||
        !reload_node(&recheck->context->table, recheck->node_name, &node, &error)) {
        set_outcome(recheck->result, RECHECK_UNTESTED, "it passed, but may still be reserved: %s",
                    error.message);
        return;
    }
    if (!node_is_in_service(node)) {
        set_outcome(recheck->result, RECHECK_UNTESTED,
                    "it passed, but has been drained meanwhile: %s", or_empty(node->reason));
        return;
    }
    if (recheck->drain_reason) {
        drain_record_add_resume(&recheck->record, time(nullptr));
        if (!save_drain_record(&recheck->settings, node, &recheck->record, &error))
            log_error("%s", error.message);
    }
    AUTO_FREE char *description = describe_node_pass(report);
    set_outcome(recheck->result, RECHECK_RESUMED, "%s", description);
}

/* A failed check does not count against the node if the cause is a slow peer, or a threshold of a
 * collective that no node meets. */
static bool has_node_passed(const struct report *report, const char *node_name)
{
    if (find_remaining_nic_defect(report, node_name))
        return false;
    return report->verdict == VERDICT_PASS ||
           (report->verdict == VERDICT_FAIL && report_is_node_healthy(report, node_name) &&
            !report_find_flagged(report, node_name) && !report->has_hard_failure);
}

/* The node stays reserved until it is either resumed or drained again. */
static void test_reserved_node(struct node_recheck *recheck, const struct probe_job *job)
{
    struct report *report = xcalloc(1, sizeof *report);
    *report = run_probe_check(recheck->context, job);
    recheck->result->report = report;
    recheck->result->is_job_refused |= report->is_job_refused;
    if (has_node_passed(report, recheck->node_name)) {
        resume_node(recheck, report);
        return;
    }
    if (recheck->drain_reason)
        restore_drain(recheck);
    AUTO_FREE char *reason = describe_node_failure(report, recheck->node_name);
    if (report_find_flagged(report, recheck->node_name) ||
        find_remaining_nic_defect(report, recheck->node_name))
        set_outcome(recheck->result, RECHECK_FAILED, "%s", reason);
    else if (!release_if_retest_cannot_run(recheck, reason))
        set_outcome(recheck->result, RECHECK_UNTESTED, "%s", reason);
}

static const struct reservation *find_quarantine(const struct node_table *table,
                                                 const node_info_t *node)
{
    return find_reservation(&table->reservations, node->name, RESERVATION_QUARANTINE);
}

static void reserve_and_test_node(struct node_recheck *recheck, const node_info_t *node)
{
    const struct node_table *table = &recheck->context->table;
    bool is_drained = node_is_drained_by_nccl_check(node);
    AUTO_FREE char *reservation_name =
        is_drained ? xformat(SUSPECT_PREFIX "%s-" RECHECK_RESERVATION_TAG "%ld.%d",
                             recheck->node_name, (long)time(nullptr), getpid())
                   : xstrdup(find_quarantine(table, node)->name);
    CLEANUP(strings_free) struct strings nodes = {};
    struct probe_job job = {
        .partition = recheck->partition,
        .nodes = &nodes,
        .reservation = reservation_name,
        .wait_seconds = (int)recheck->options->wait_seconds,
        .level = LEVEL_FULL,
    };
    struct error error;
    if (plan_recheck_job(table, node, recheck->partition, &nodes, &job.extra_node_count, &error) &&
        (!is_drained || replace_drain_with_reservation(recheck, reservation_name, &error)))
        test_reserved_node(recheck, &job);
    else if (!release_if_retest_cannot_run(recheck, error.message))
        set_outcome(recheck->result, RECHECK_UNTESTED, "%s", error.message);
}

/* Returns the Reason of the node's drain, or of the drain that a killed recheck has cleared and not
 * restored; null if the node is only quarantined. The caller frees it. */
static char *find_drain_reason(const struct node_recheck *recheck, const node_info_t *node)
{
    if (node_is_drained_by_nccl_check(node))
        return xstrdup(node->reason);
    if (!strstr(find_quarantine(&recheck->context->table, node)->name, RECHECK_RESERVATION_TAG))
        return nullptr;
    const char *saved_reason = or_empty(recheck->record.saved_reason);
    return xstrdup(*saved_reason ? saved_reason : DRAIN_REASON_PREFIX " recheck was interrupted");
}

static void recheck_removed_node(struct admin_context *context,
                                 const struct recheck_options *options, const node_info_t *node,
                                 struct recheck_result *result)
{
    CLEANUP(node_recheck_free)
    struct node_recheck recheck = {
        .context = context,
        .options = options,
        .node_name = result->node_name,
        .partition = choose_recheck_partition(context, node),
        .result = result,
    };
    recheck.settings =
        config_resolve_settings(&context->conf, or_empty(recheck.partition), RETEST_NODE_COUNT);
    recheck.record = load_drain_record(&recheck.settings, &context->table, recheck.node_name);
    recheck.drain_reason = find_drain_reason(&recheck, node);
    if (node_is_drained_by_nccl_check(node) && !options->is_forced &&
        is_node_flapping(&recheck.record, time(nullptr)))
        set_outcome(result, RECHECK_FAILED,
                    "it is flapping: it has been resumed twice within a week; repair it, then use "
                    "--force");
    else if (!release_if_retest_cannot_run(&recheck, nullptr))
        reserve_and_test_node(&recheck, node);
}

bool is_removed_by_nccl_check(const struct node_table *table, const node_info_t *node)
{
    return node_is_drained_by_nccl_check(node) ||
           (node_is_in_service(node) && find_quarantine(table, node));
}

bool recheck_node(struct admin_context *context, const struct recheck_options *options,
                  const char *node_name, struct recheck_result *result)
{
    *result = (struct recheck_result){};
    const node_info_t *node;
    struct error error;
    /* The node's state may have changed during the tests of other nodes. */
    bool is_loaded = reload_node(&context->table, node_name, &node, &error);
    bool is_removed = is_loaded && is_removed_by_nccl_check(&context->table, node);
    if (is_loaded && !is_removed && node_is_in_service(node))
        return false;
    result->node_name = xstrdup(node_name);
    if (!is_loaded)
        set_outcome(result, RECHECK_UNTESTED, "%s", error.message);
    else if (is_removed)
        recheck_removed_node(context, options, node, result);
    else
        set_outcome(result, RECHECK_FAILED, "nccl-check did not take it out of service: %s",
                    or_empty(node->reason));
    return true;
}
