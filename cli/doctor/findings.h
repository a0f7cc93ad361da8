/* The findings of `nccl-check doctor`, and their JSON and text forms. */
#pragma once

#include "common/schema.h"

enum doctor_status { DOCTOR_STATUS_OK, DOCTOR_STATUS_WARNING, DOCTOR_STATUS_ERROR };

struct doctor_finding {
    char *check_name; /* what was checked, such as "plugstack"; scripts match it in the JSON */
    enum doctor_status status;
    char *detail;
    char *remediation;    /* null if the status is OK */
    struct strings nodes; /* that have reported the finding; empty for this machine */
};

/* A zeroed list is empty. */
struct doctor_findings {
    struct doctor_finding *items;
    int count;
};

/* Each of these three appends a finding of the check `check_name` to `findings`. Its detail is the
 * formatted text, with control characters replaced. They copy their arguments. */

/* Adds a finding that needs no action. */
void add_ok_finding(struct doctor_findings *findings, const char *check_name, const char *format,
                    ...) PRINTF_LIKE(3, 4);

/* Adds a finding that does not prevent health checks. `remediation` says what to do about it. */
void add_warning_finding(struct doctor_findings *findings, const char *check_name,
                         const char *remediation, const char *format, ...) PRINTF_LIKE(4, 5);

/* Adds a finding that makes doctor exit with status 1. `remediation` says how to fix it. */
void add_error_finding(struct doctor_findings *findings, const char *check_name,
                       const char *remediation, const char *format, ...) PRINTF_LIKE(4, 5);

/* Returns true if one of `findings` has DOCTOR_STATUS_ERROR. */
bool has_error_finding(const struct doctor_findings *findings);

/* Prints `findings` on standard output: as the JSON of --json if `as_json`, and else as a table. */
void print_doctor_findings(const struct doctor_findings *findings, bool as_json);

/* Frees the items, and leaves `findings` empty. */
void doctor_findings_free(struct doctor_findings *findings);

/* Prints the `findings` of the node `node_name` on standard output, for merge_node_response(). They
 * are one line of JSON, so that srun does not interleave them with another node's. */
void print_node_response(const char *node_name, const struct doctor_findings *findings);

/* Parses `line`, from print_node_response(), appends the node's name to `responding_nodes`, and
 * merges its findings into `findings`. A finding that equals one at `first_index` or later only
 * adds the node to that one. Ignores a `line` that is not such a response. */
void merge_node_response(struct doctor_findings *findings, int first_index, const char *line,
                         struct strings *responding_nodes);
