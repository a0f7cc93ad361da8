/* The unit tests' simulated cluster, its fault injection, and assertions on its report. */
#include "t/unit/lib/fixture.h"

#include <math.h>

#include "policy/analysis/nccl_log.h"
#include "policy/report/report_builder.h"
#include "policy/report/report_text.h"

enum { HEALTHY_PCIE_WIDTH = 16, HEALTHY_NVLINK_COUNT = 18 };

struct fixture fixture;

static bool includes_node(const struct simulated_step *step, int number)
{
    for (int i = 0; i < step->host_count; i++)
        if (step->hosts[i] + 1 == number)
            return true;
    return number == ANY_NODE;
}

static bool spans_switches(const struct simulated_step *step)
{
    for (int i = 1; i < step->host_count; i++)
        if (step->hosts[i] / FIXTURE_NODES_PER_SWITCH != step->hosts[0] / FIXTURE_NODES_PER_SWITCH)
            return true;
    return false;
}

static bool includes_switch(const struct simulated_step *step, int number)
{
    for (int i = 0; i < step->host_count; i++)
        if (step->hosts[i] / FIXTURE_NODES_PER_SWITCH + 1 == number)
            return true;
    return number == 0;
}

static bool is_step_affected(const struct fault *fault, const struct simulated_step *step)
{
    const struct round *round = step->round;
    bool has_rails = is_per_gpu_scope(get_stage(round->stage)->scope);
    return (fault->stages & 1U << round->stage) && includes_node(step, fault->node) &&
           includes_node(step, fault->peer) && step->host_count >= fault->min_node_count &&
           (!fault->rail_mask || !has_rails || (fault->rail_mask & 1U << step->rail_index)) &&
           (!fault->crosses_switches || spans_switches(step)) &&
           includes_switch(step, fault->switch_number) &&
           (fault->test == TEST_NODE || fault->test == step->step->test) &&
           (!fault->bytes || fault->bytes == step->step->bytes) &&
           (fault->required_feature == FEATURE_NONE ||
            fault->required_feature != round->disabled_feature);
}

static enum outcome measure_step(const struct cluster *, const struct simulated_step *step,
                                 double *busbw)
{
    bool is_single_node = get_stage(step->round->stage)->group_node_count == 1;
    *busbw = is_single_node ? HEALTHY_NODE_BUSBW : HEALTHY_RAIL_BUSBW;
    for (int i = 0; i < fixture.fault_count; i++) {
        struct fault *fault = &fixture.faults[i];
        if (!is_step_affected(fault, step))
            continue;
        if (fault->occurrence_count > 0 && --fault->occurrence_count == 0)
            fault->stages = 0;
        if (fault->outcome != OUTCOME_OK)
            return fault->outcome;
        *busbw = fmin(*busbw, fault->busbw);
    }
    return OUTCOME_OK;
}

static void add_healthy_prior_values(struct prior_results *prior)
{
    for (enum test test = 0; test < TEST_COUNT; test++)
        *PUSH(prior->best_values, prior->best_value_count) =
            (struct prior_best){test, get_test(test)->default_bytes,
                                test == TEST_NODE ? HEALTHY_NODE_BUSBW : HEALTHY_RAIL_BUSBW};
}

static void set_inventory(const struct cluster *, int host, struct node *node)
{
    replace_text(&node->nccl_version, "2.30.7");
    node->symptoms = fixture.injected_symptoms[ANY_NODE];
    /* A test may add further hosts to the cluster. */
    if (host < FIXTURE_NODE_COUNT)
        symptom_set_add_all(&node->symptoms, fixture.injected_symptoms[host + 1]);
    for (int i = 0; i < node->gpu_count; i++) {
        node->gpus[i].pcie_width = HEALTHY_PCIE_WIDTH;
        node->gpus[i].active_nvlink_count = HEALTHY_NVLINK_COUNT;
    }
    if (fixture.has_healthy_history)
        add_healthy_prior_values(&node->prior);
    if (fixture.nodes_per_clique > 0) {
        free(node->nvlink_clique);
        node->nvlink_clique = xformat("cluster.%d", host / fixture.nodes_per_clique + 1);
    }
    if (fixture.customize_node)
        fixture.customize_node(host + 1, node);
}

void fixture_init(enum topology_mode topology_mode, int gpus_per_node)
{
    fixture_teardown(nullptr);
    fixture.cluster = (struct cluster){.gpus_per_node = gpus_per_node,
                                       .level = LEVEL_QUICK,
                                       .measure = measure_step,
                                       .customize_node = set_inventory};
    for (int host = 0; host < FIXTURE_NODE_COUNT; host++) {
        const int switch_ids[] = {[TOPOLOGY_UNKNOWN] = UNKNOWN_SWITCH,
                                  [TOPOLOGY_KNOWN] = host / FIXTURE_NODES_PER_SWITCH,
                                  [TOPOLOGY_SINGLE_SWITCH] = 0};
        cluster_add_host(&fixture.cluster, xformat("n%d", host + 1), switch_ids[topology_mode]);
    }
    cluster_set_threshold(&fixture.cluster, TEST_NODE, NODE_THRESHOLD);
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, RAIL_THRESHOLD);
    cluster_set_threshold(&fixture.cluster, TEST_ALLREDUCE, ALLREDUCE_THRESHOLD);
}

int fixture_teardown(void **)
{
    cluster_free(&fixture.cluster);
    report_free(&fixture.report);
    retest_summary_free(&fixture.retest_summary);
    fixture = (struct fixture){};
    return 0;
}

void inject_fault(struct fault fault)
{
    if (fixture.fault_count < MAX_FAULT_COUNT)
        fixture.faults[fixture.fault_count++] = fault;
    else
        fail_msg("cannot inject more than %d faults", MAX_FAULT_COUNT);
}

void inject_symptoms(int node, symptom_set symptoms)
{
    symptom_set_add_all(&fixture.injected_symptoms[node], symptoms);
}

void inject_nccl_log(int node, const char *lines)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(&log, lines);
    inject_symptoms(node, log.symptoms);
}

void fixture_record_healthy_history(void)
{
    fixture.has_healthy_history = true;
}

void fixture_run_check(int node_count)
{
    AUTO_FREE int *hosts = xcalloc((size_t)node_count, sizeof *hosts);
    for (int host = 0; host < node_count; host++)
        hosts[host] = host;
    CLEANUP(check_free)
    struct check check = cluster_run_check(&fixture.cluster, hosts, node_count, false);
    report_free(&fixture.report);
    fixture.report = create_check_report(&check);
    fixture.report.header.nodelist = xformat("n[1-%d]", node_count);
    fixture.report.header.duration_seconds = check.elapsed_seconds;
    cluster_record_report(&fixture.cluster, &fixture.report);
    fixture.elapsed_seconds = check.elapsed_seconds;
}

void fixture_run_retest_jobs(void)
{
    retest_summary_free(&fixture.retest_summary);
    fixture.retest_summary = simulate_gate_actions(&fixture.cluster, &fixture.report);
}

int count_report_rounds(enum stage stage)
{
    int count = 0;
    for (int i = 0; i < fixture.report.timeline_count; i++)
        count += fixture.report.timeline[i].stage == stage;
    return count;
}

double get_total_delay_seconds(void)
{
    double seconds = fixture.elapsed_seconds;
    for (int i = 0; i < fixture.report.timeline_count; i++)
        seconds -= fixture.report.timeline[i].duration_seconds;
    return seconds;
}

const struct flagged_entry *get_primary_entry(void)
{
    return report_count_flagged(&fixture.report) > 0 ? report_get_flagged(&fixture.report, 0)
                                                     : nullptr;
}

const struct cause_text *get_primary_cause(void)
{
    const struct flagged_entry *entry = get_primary_entry();
    if (entry)
        return &entry->cause;
    return fixture.report.finding_count > 0 ? &fixture.report.findings[0].cause : nullptr;
}

static void append_node_names(char **text, const char *key, const struct flagged_entry *entries,
                              int count)
{
    if (count > 0)
        xappend(text, " %s=", key);
    for (int i = 0; i < count; i++)
        xappend(text, "%s%s", i > 0 ? "," : "", entries[i].node_name);
}

void assert_verdict(const char *expected)
{
    const struct report *report = &fixture.report;
    AUTO_FREE char *text = xstrdup(verdict_names[report->verdict]);
    if (report->fault_domain != FAULT_DOMAIN_NONE)
        xappend(&text, "/%s", fault_domain_names[report->fault_domain]);
    append_node_names(&text, "culprits", report->faulty_nodes, report->faulty_node_count);
    append_node_names(&text, "suspects", report->suspects, report->suspect_count);
    assert_string_equal(text, expected);
}

void assert_cause(const char *expected)
{
    const struct cause_text *cause = get_primary_cause();
    assert_string_equal(cause ? cause->id : "", expected);
}

void assert_report_lines(const char *expected)
{
    AUTO_FREE char *lines = format_report_lines(&fixture.report);
    assert_string_equal(lines, expected);
}
