/* Serializes the results of jobs on a table of pairs. */
#include "t/simulator/replay_json.h"

#include <jansson.h>

#include "common/json.h"

enum { SIGNIFICANT_DIGITS = 10, REPORT_INDENT = 2 };

static void print_value(const json_t *value, size_t flags)
{
    json_dumpf(value, stdout, flags | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    putchar('\n');
}

void print_replayed_report(const struct report *report, const struct retest_summary *retests)
{
    json_auto_t *object = schema_encode(&report_schema, report);
    for (int i = 0; i < report->faulty_node_count; i++) {
        const char *name = report->faulty_nodes[i].node_name;
        if (strings_contain(&retests->promoted_suspects, name))
            json_object_set_new(json_array_get(json_object_get(object, "culprits"), (size_t)i),
                                "may_be_uplink_fault",
                                json_boolean(strings_contain(&retests->uplink_candidates, name)));
    }
    json_t *released = json_array();
    for (int i = 0; i < retests->released_count; i++)
        json_array_append_new(released,
                              json_pack("{so so}", "node",
                                        create_json_string(retests->released[i].node_name), "why",
                                        create_json_string(retests->released[i].reason)));
    json_object_set_new(object, "released", released);
    print_value(object, JSON_INDENT(REPORT_INDENT));
}

void print_replay_counts(const struct replay_counts *counts)
{
    json_t *job_counts = json_object(), *drain_counts = json_object();
    for (int i = 0; i < counts->host_count; i++) {
        const struct host_drain_counts *host = &counts->hosts[i];
        json_object_set_new(job_counts, host->name, json_integer(host->job_count));
        json_object_set_new(drain_counts, host->name, json_integer(host->drain_count));
    }
    json_auto_t *object = json_pack("{si si si so so}", "size", counts->job_size, "jobs",
                                    counts->job_count, "draining_jobs", counts->draining_job_count,
                                    "had", job_counts, "drained", drain_counts);
    print_value(object, 0);
}
