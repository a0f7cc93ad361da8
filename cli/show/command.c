/* nccl-check show: prints one report. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/show/node_lookup.h"
#include "cli/show/report_lookup.h"
#include "cli/show/report_page.h"
#include "cli/state/query_options.h"
#include "cli/state/report_file.h"

#define DIGITS "0123456789"

static const char usage[] =
    "Usage: nccl-check show [OPTION]... JOBID[.ATTEMPT]|NODE|FILE\n"
    "Print one report: that of a job's latest attempt, the latest that flags a node, or a file\n"
    "(- for standard input).\n\n" STATE_QUERY_OPTIONS_HELP
    "Exit status: 0 pass, 1 fail, 3 unknown, as the report says; 2 if there is none.\n";

static bool is_number(const char *text)
{
    return *text && text[strspn(text, DIGITS)] == '\0';
}

/* Accepts JOB and JOB.ATTEMPT, and Slurm's JOB_TASK and JOB+COMPONENT. */
static bool is_job_argument(const char *argument)
{
    const char *suffix = argument + strspn(argument, DIGITS);
    return suffix > argument && (!*suffix || (strchr("._+", *suffix) && is_number(suffix + 1)));
}

/* The name of a node takes precedence over a file of the same name. */
static bool is_file_argument(const struct state_query *query)
{
    if (strchr(query->argument, '/') || ends_with(query->argument, ".json"))
        return true;
    if (access(query->argument, F_OK) != 0)
        return false;
    CLEANUP(history_free) struct history history = {};
    struct error ignored_error;
    return !find_history(query, read_history, query->argument, &history, &ignored_error);
}

[[nodiscard]] static bool load_job_argument(const struct state_query *query,
                                            struct loaded_report *loaded, struct error *error)
{
    const char *argument = query->argument;
    char *suffix;
    unsigned long long job_id = strtoull(argument, &suffix, 10);
    if (*suffix == '_' || *suffix == '+')
        return error_set(error,
                         "%s: give the JobId of this task or component, which "
                         "`sacct -X -j %s -o JobIDRaw` prints",
                         argument, argument);
    unsigned long long restart_count = *suffix ? strtoull(suffix + 1, nullptr, 10) : 0;
    if (job_id == 0 || job_id > INT32_MAX || restart_count > UINT16_MAX)
        return error_set(error, "%s: Slurm has no such job id", argument);
    return find_job_report(query, (uint32_t)job_id, *suffix ? (int)restart_count : LATEST_ATTEMPT,
                           loaded, error);
}

[[nodiscard]] static bool load_file_argument(const char *path, struct loaded_report *loaded,
                                             struct error *error)
{
    loaded->source_text = xstrdup(path);
    return load_report_file(path, &loaded->report, &loaded->json_text, error);
}

[[nodiscard]] static bool load_argument(const struct state_query *query,
                                        struct loaded_report *loaded, struct error *error)
{
    const char *argument = query->argument;
    if (strcmp(argument, "-") == 0)
        return load_file_argument("/dev/stdin", loaded, error);
    if (is_job_argument(argument))
        return load_job_argument(query, loaded, error);
    if (is_file_argument(query))
        return load_file_argument(argument, loaded, error);
    if (strpbrk(argument, "[,"))
        return error_set(error, "%s: give one node; `nccl-check history` lists all", argument);
    return find_node_report(query, argument, loaded, error);
}

static enum exit_status show_report(const struct state_query *query)
{
    if (!query->argument || !*query->argument)
        return report_usage_error("nccl-check show", "give a job id, a node or a report file");
    CLEANUP(loaded_report_free) struct loaded_report loaded = {};
    struct error error;
    if (!load_argument(query, &loaded, &error))
        return report_input_error(&error);
    if (query->renderer)
        print_report_page(query->renderer, &loaded);
    else if (loaded.fallback)
        print_json(&fallback_summary_schema, loaded.fallback);
    else /* as stored, so that keys which a later release has added are not lost */
        printf("%s%s", loaded.json_text, ends_with(loaded.json_text, "\n") ? "" : "\n");
    enum verdict_kind verdict = get_loaded_verdict(&loaded);
    return verdict == VERDICT_SKIPPED ? EXIT_STATUS_PASS : get_verdict_exit_status(verdict);
}

static enum exit_status run_show(int argc, char **argv)
{
    return run_state_query(argc, argv, usage, show_report);
}

const struct command show_command = {"show", "Print the report of a job, or why a node was drained",
                                     run_show};
