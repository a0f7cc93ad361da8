/* Collects, merges and prints doctor's findings. */
#include "cli/doctor/findings.h"

#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/string_util.h"
#include "spank/client/hostlist.h"

enum { STATUS_COLUMN_WIDTH = 8, CHECK_COLUMN_WIDTH = 14 };

static const char *const doctor_status_names[] = {"ok", "warning", "error", nullptr};

#define SCHEMA_STRUCT struct doctor_finding
static const struct schema doctor_finding_schema =
    SCHEMA(FIELD("check", check_name),
           ENUM_FIELD("status", status, doctor_status_names),
           FIELD("detail", detail),
           FIELD("advice", remediation, .presence = FIELD_NULLABLE),
           FIELD("nodes", nodes, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

/* The output of --json. */
struct doctor_output {
    bool has_no_error;
    struct doctor_findings findings;
};

#define SCHEMA_STRUCT struct doctor_output
static const struct schema doctor_output_schema =
    SCHEMA(FIELD("sound", has_no_error),
           ARRAY_FIELD("findings", findings.items, findings.count, &doctor_finding_schema));
#undef SCHEMA_STRUCT

/* The output of --this-node. */
struct node_response {
    char *node_name;
    struct doctor_findings findings;
};

#define SCHEMA_STRUCT struct node_response
static const struct schema node_response_schema =
    SCHEMA(FIELD("node", node_name, .presence = FIELD_NULLABLE),
           ARRAY_FIELD("findings", findings.items, findings.count, &doctor_finding_schema));
#undef SCHEMA_STRUCT

PRINTF_LIKE(5, 0)
static void add_doctor_finding(struct doctor_findings *findings, const char *check_name,
                               enum doctor_status status, const char *remediation,
                               const char *format, va_list args)
{
    *PUSH(findings->items, findings->count) = (struct doctor_finding){
        .check_name = xstrdup(check_name),
        .status = status,
        .detail = sanitize_text(xvformat(format, args)),
        .remediation = copy_nullable_text(remediation),
    };
}

void add_ok_finding(struct doctor_findings *findings, const char *check_name, const char *format,
                    ...)
{
    va_list args;
    va_start(args, format);
    add_doctor_finding(findings, check_name, DOCTOR_STATUS_OK, nullptr, format, args);
    va_end(args);
}

void add_warning_finding(struct doctor_findings *findings, const char *check_name,
                         const char *remediation, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_doctor_finding(findings, check_name, DOCTOR_STATUS_WARNING, remediation, format, args);
    va_end(args);
}

void add_error_finding(struct doctor_findings *findings, const char *check_name,
                       const char *remediation, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_doctor_finding(findings, check_name, DOCTOR_STATUS_ERROR, remediation, format, args);
    va_end(args);
}

bool has_error_finding(const struct doctor_findings *findings)
{
    for (int i = 0; i < findings->count; i++)
        if (findings->items[i].status == DOCTOR_STATUS_ERROR)
            return true;
    return false;
}

static void print_finding_row(const struct doctor_finding *finding)
{
    CLEANUP(strings_free) struct strings nodes = strings_copy(&finding->nodes);
    sort_host_names(&nodes);
    AUTO_FREE char *hostlist = hostlist_compress(&nodes);
    printf("%-*s%-*s%s%s%s\n", STATUS_COLUMN_WIDTH, doctor_status_names[finding->status],
           CHECK_COLUMN_WIDTH, finding->check_name, hostlist, *hostlist ? ": " : "",
           finding->detail);
    if (*or_empty(finding->remediation))
        printf("%*s-> %s\n", STATUS_COLUMN_WIDTH + CHECK_COLUMN_WIDTH, "", finding->remediation);
}

void print_doctor_findings(const struct doctor_findings *findings, bool as_json)
{
    if (as_json) {
        print_json(&doctor_output_schema,
                   &(struct doctor_output){!has_error_finding(findings), *findings});
        return;
    }
    for (int i = 0; i < findings->count; i++)
        print_finding_row(&findings->items[i]);
}

void doctor_findings_free(struct doctor_findings *findings)
{
    for (int i = 0; i < findings->count; i++)
        schema_free(&doctor_finding_schema, &findings->items[i]);
    free(findings->items);
    *findings = (struct doctor_findings){};
}

void print_node_response(const char *node_name, const struct doctor_findings *findings)
{
    struct node_response response = {(char *)node_name, *findings};
    AUTO_FREE char *line = schema_format(&node_response_schema, &response, (struct json_style){});
    puts(line);
}

static void node_response_free(struct node_response *response)
{
    schema_free(&node_response_schema, response);
}

static bool are_findings_equal(const struct doctor_finding *first,
                               const struct doctor_finding *second)
{
    return first->status == second->status && strcmp(first->check_name, second->check_name) == 0 &&
           strcmp(first->detail, second->detail) == 0 &&
           strcmp(or_empty(first->remediation), or_empty(second->remediation)) == 0;
}

void merge_node_response(struct doctor_findings *findings, int first_index, const char *line,
                         struct strings *responding_nodes)
{
    CLEANUP(node_response_free) struct node_response response = {};
    struct error ignored_error;
    if (!schema_parse(&node_response_schema, line, strlen(line), &response, &ignored_error))
        return;
    const char *node_name = or_empty(response.node_name);
    strings_add(responding_nodes, xstrdup(node_name));
    for (int i = 0; i < response.findings.count; i++) {
        struct doctor_finding *finding = &response.findings.items[i];
        int index = first_index;
        while (index < findings->count && !are_findings_equal(&findings->items[index], finding))
            index++;
        if (index == findings->count)
            *PUSH(findings->items, findings->count) = STEAL(*finding);
        strings_add(&findings->items[index].nodes, xstrdup(node_name));
    }
}
