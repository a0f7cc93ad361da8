/* Runs each query in a child process, because libslurm exits on an invalid slurm.conf, and retries
 * an unreachable slurmctld for minutes. */
#include "spank/client/query.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/framing.h"
#include "common/subprocess.h"
#include "policy/action/slurm_comment.h"
#include "spank/client/drain.h"
#include "spank/client/job.h"
#include "spank/client/node_table.h"

static constexpr double QUERY_TIMEOUT_SECONDS = 15;

/* The child's message to its parent. Exactly one member is set. */
struct query_response {
    struct job_comment *comment;
    char *drain_reason;
    char *error_message;
};

#define SCHEMA_STRUCT struct query_response
static const struct schema query_response_schema =
    SCHEMA(POINTER_FIELD("comment", comment, &job_comment_schema, .presence = FIELD_NULLABLE),
           FIELD("drain_reason", drain_reason, .presence = FIELD_NULLABLE),
           FIELD("error", error_message, .presence = FIELD_NULLABLE));
#undef SCHEMA_STRUCT

static void query_response_free(struct query_response *response)
{
    schema_free(&query_response_schema, response);
}

struct query {
    /* Runs in the child. On success it has set its member of `response`. */
    bool (*run)(const struct query *query, struct query_response *response, struct error *error);
    const char *slurm_conf_path;
    uint32_t job_id;
    const char *node_name;
    double deadline;
};

/* Returns true, and sets the comment of `response`, if the AdminComment `text` has a valid
 * nccl-check={...} entry. */
static bool extract_job_comment(const char *text, struct query_response *response)
{
    struct job_comment comment;
    struct error ignored_error;
    if (!parse_slurm_comment(text, &job_comment_schema, &comment, &ignored_error))
        return false;
    response->comment = xmemdup(&comment, sizeof comment);
    return true;
}

/* Returns true if accounting has the comment. This uses sacct, because slurmdbd's structs change
 * with every release. */
static bool find_comment_in_accounting(uint32_t job_id, struct query_response *response)
{
    AUTO_FREE char *id_text = xformat("%u", job_id);
    const char *arguments[] = {"sacct", "-nPX", "-j", id_text, "-o", "JobIDRaw,AdminComment",
                               nullptr};
    CLEANUP(subprocess_result_free) struct subprocess_result result = {};
    struct error ignored_error;
    if (!run_subprocess(&(struct subprocess){arguments, environ}, &result, &ignored_error))
        return false;
    AUTO_FREE char *line_prefix = xformat("%u|", job_id);
    CLEANUP(strings_free) struct strings lines = strings_split(result.stdout_text, "\n");
    for (int i = 0; i < lines.count; i++)
        if (starts_with(lines.items[i], line_prefix) &&
            extract_job_comment(lines.items[i], response))
            return true;
    return false;
}

static bool load_job_comment(const struct query *query, struct query_response *response,
                             struct error *error)
{
    CLEANUP(job_reply_free) job_info_msg_t *jobs = nullptr;
    /* Unlike load_job(), this also finds a job on another cluster of a federation. */
    if (slurm_load_job(&jobs, query->job_id, SHOW_ALL) != SLURM_SUCCESS) {
        error_format(error, "%s", get_slurm_error_text());
        /* slurmctld purges a job minutes after its end. */
        return find_comment_in_accounting(query->job_id, response);
    }
    const job_info_t *info = job_reply_find(jobs, query->job_id);
    return (info && extract_job_comment(info->admin_comment, response)) ||
           error_set(error, "the job's AdminComment has no check result");
}

static bool load_drain_reason(const struct query *query, struct query_response *response,
                              struct error *error)
{
    CLEANUP(node_reply_free) node_info_msg_t *reply = nullptr;
    if (!load_node(query->node_name, &reply, error))
        return false;
    const char *reason = reply->node_array->reason;
    if (!reason)
        return error_set(error, "it is not drained");
    if (!is_nccl_check_drain_reason(reason))
        return error_set(error, "its drain reason is not from nccl-check; see `sinfo -R`");
    response->drain_reason = xstrdup(reason);
    return true;
}

static void run_query_in_child(int socket_fd, const void *context)
{
    const struct query *query = context;
    /* libslurm's messages would look like those of nccl-check, so they are discarded. */
    if (!freopen("/dev/null", "w", stderr) ||
        setenv("SLURM_CONF", query->slurm_conf_path, true) != 0)
        return;
    slurm_init(nullptr);
    CLEANUP(query_response_free) struct query_response response = {};
    struct error error;
    if (!query->run(query, &response, &error))
        response.error_message = xstrdup(error.message);
    if (!send_message(socket_fd, &query_response_schema, &response, nullptr, query->deadline,
                      &error))
        _exit(EXIT_FAILURE);
}

[[nodiscard]] static bool run_query(struct query query, struct query_response *response,
                                    struct error *error)
{
    /* Without the file, libslurm would look for a controller in DNS. */
    if (access(query.slurm_conf_path, R_OK) != 0)
        return error_set_code(error, errno, "cannot query Slurm: %s", query.slurm_conf_path);
    query.deadline = clock_now() + QUERY_TIMEOUT_SECONDS;
    struct child_process child;
    if (!fork_child(&child, run_query_in_child, &query, error))
        return error_wrap(error, "cannot query Slurm");
    bool has_response = receive_message(child.socket_fd, &query_response_schema, response, nullptr,
                                        query.deadline, error);
    kill_child(&child, query.deadline);
    if (!has_response)
        return error_set(error, "Slurm does not respond: try `scontrol ping`");
    return !response->error_message || error_set(error, "Slurm: %s", response->error_message);
}

bool query_job_comment(const char *slurm_conf_path, uint32_t job_id, struct job_comment *comment,
                       struct error *error)
{
    CLEANUP(query_response_free) struct query_response response = {};
    if (!run_query((struct query){load_job_comment, slurm_conf_path, .job_id = job_id}, &response,
                   error))
        return false;
    *comment = STEAL(*response.comment);
    return true;
}

bool query_drain_reason(const char *slurm_conf_path, const char *node_name, char **reason,
                        struct error *error)
{
    CLEANUP(query_response_free) struct query_response response = {};
    if (!run_query((struct query){load_drain_reason, slurm_conf_path, .node_name = node_name},
                   &response, error))
        return false;
    *reason = STEAL(response.drain_reason);
    return true;
}
