/* nccl-check-pmix: the PMIx server of one node's runner. It passes the runner's fences to the gate,
 * which relays them between nodes; runner/protocol/gate_messages.h has the messages.
 *
 * PMIx trusts the uid that a client claims. So the server is a separate program that runs as the
 * service user, and its namespace is a secret. */
#include <errno.h>
#include <math.h>
#include <pmix.h>
#include <pmix_server.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "common/log.h"
#include "common/subprocess.h"
#include "runner/protocol/gate_messages.h"
#include "runner/protocol/version.h"

/* The only client has at most one open fence. PMIx's thread opens it, and the main one ends it. */
static struct {
    pthread_mutex_t lock;
    pmix_modex_cbfunc_t callback; /* null if no fence is open */
    void *callback_context;
} open_fence = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Exits unless `status`, the result of the function `call_name`, is a success. The gate puts the
 * first line of output in its report. */
static void check_pmix_status(pmix_status_t status, const char *call_name)
{
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED)
        return;
    log_error("%s: %s", call_name, PMIx_Error_string(status));
    _Exit(EXIT_FAILURE);
}

/* Returns the value of FENCE_PATTERN_KEY in `info`, or "". */
static const char *find_fence_pattern(const pmix_info_t info[], size_t info_count)
{
    for (size_t i = 0; i < info_count; i++)
        if (strcmp(info[i].key, FENCE_PATTERN_KEY) == 0 && info[i].value.type == PMIX_STRING &&
            info[i].value.data.string)
            return info[i].value.data.string;
    return "";
}

/* PMIx's fence_nb callback. */
static pmix_status_t begin_fence(const pmix_proc_t[], size_t, const pmix_info_t info[],
                                 size_t info_count, char *data, size_t size,
                                 pmix_modex_cbfunc_t callback, void *callback_context)
{
    const char *pattern = find_fence_pattern(info, info_count);
    bool is_gather = strcmp(pattern, FENCE_GATHER) == 0;
    if (!is_gather && strcmp(pattern, FENCE_BROADCAST) != 0)
        return PMIX_ERR_NOT_SUPPORTED;
    pthread_mutex_lock(&open_fence.lock);
    open_fence.callback = callback;
    open_fence.callback_context = callback_context;
    pthread_mutex_unlock(&open_fence.lock);
    struct server_event event = {is_gather ? SERVER_EVENT_GATHER : SERVER_EVENT_BROADCAST};
    struct error error;
    bool is_sent = send_message(PARENT_FD, &server_event_schema, &event,
                                &(struct bytes){data, size}, INFINITY, &error);
    return is_sent ? PMIX_SUCCESS : PMIX_ERR_UNREACH;
}

/* If a fence is open, PMIx takes ownership of `payload`, which is left empty. */
static void end_fence(struct bytes *payload)
{
    pthread_mutex_lock(&open_fence.lock);
    if (open_fence.callback) {
        struct bytes data = STEAL(*payload);
        open_fence.callback(PMIX_SUCCESS, data.size ? data.data : nullptr, data.size,
                            open_fence.callback_context, free, data.data);
    }
    open_fence.callback = nullptr;
    pthread_mutex_unlock(&open_fence.lock);
}

static void start_server(const char *scratch_directory)
{
    static pmix_server_module_t module = {.fence_nb = begin_fence};
    pmix_info_t info[3] = {};
    PMIx_Info_load(&info[0], PMIX_SERVER_TMPDIR, scratch_directory, PMIX_STRING);
    PMIx_Info_load(&info[1], PMIX_SYSTEM_TMPDIR, scratch_directory, PMIX_STRING);
    PMIx_Info_load(&info[2], PMIX_HOSTNAME, "here", PMIX_STRING);
    check_pmix_status(PMIx_server_init(&module, info, COUNT_OF(info)), "PMIx_server_init");
}

/* PMIx 4.2 rejects a client unless the server has some data about every rank. */
static void load_rank_info(pmix_info_t *info, pmix_rank_t rank)
{
    pmix_info_t attributes[2] = {};
    PMIx_Info_load(&attributes[0], PMIX_RANK, &rank, PMIX_PROC_RANK);
    PMIx_Info_load(&attributes[1], PMIX_LOCAL_RANK, &(uint16_t){}, PMIX_UINT16);
    PMIx_Info_load(info, PMIX_PROC_DATA,
                   &(pmix_data_array_t){PMIX_INFO, COUNT_OF(attributes), attributes},
                   PMIX_DATA_ARRAY);
}

/* Registers no map of ranks to nodes, because the runner does not ask for one. */
static void register_job(const pmix_proc_t *client, uint32_t rank_count)
{
    enum { JOB_INFO_COUNT = 4 };
    static pmix_info_t *info; /* never freed: PMIx may keep pointers into it */
    size_t info_count = JOB_INFO_COUNT + rank_count;
    info = xcalloc(info_count, sizeof *info);
    AUTO_FREE char *local_peers = xformat("%u", client->rank);
    PMIx_Info_load(&info[0], PMIX_JOB_SIZE, &rank_count, PMIX_UINT32);
    PMIx_Info_load(&info[1], PMIX_UNIV_SIZE, &rank_count, PMIX_UINT32);
    PMIx_Info_load(&info[2], PMIX_LOCAL_SIZE, &(uint32_t){1}, PMIX_UINT32);
    PMIx_Info_load(&info[3], PMIX_LOCAL_PEERS, local_peers, PMIX_STRING);
    for (pmix_rank_t rank = 0; rank < rank_count; rank++)
        load_rank_info(&info[JOB_INFO_COUNT + rank], rank);
    check_pmix_status(
        PMIx_server_register_nspace(client->nspace, 1, info, info_count, nullptr, nullptr),
        "PMIx_server_register_nspace");
    check_pmix_status(
        PMIx_server_register_client(client, getuid(), getgid(), nullptr, nullptr, nullptr),
        "PMIx_server_register_client");
}

/* Registers the runner, and sends the gate the variables with which the runner connects. */
static bool register_client(const struct server_request *request, struct error *error)
{
    pmix_proc_t client = {.rank = (pmix_rank_t)request->rank};
    snprintf(client.nspace, sizeof client.nspace, "%s", request->pmix_namespace);
    register_job(&client, (uint32_t)request->rank_count);
    CLEANUP(server_event_free) struct server_event event = {SERVER_EVENT_READY};
    struct strings *environment = &event.client_environment;
    check_pmix_status(PMIx_server_setup_fork(&client, &environment->items),
                      "PMIx_server_setup_fork");
    while (environment->items[environment->count])
        environment->count++;
    return send_message(PARENT_FD, &server_event_schema, &event, nullptr, INFINITY, error);
}

static bool handle_next_request(struct error *error)
{
    CLEANUP(server_request_free) struct server_request request = {};
    CLEANUP(bytes_free) struct bytes payload = {};
    if (!receive_message(PARENT_FD, &server_request_schema, &request, &payload, INFINITY, error))
        return false;
    if (request.type == SERVER_REQUEST_REGISTER)
        return register_client(&request, error);
    end_fence(&payload);
    return true;
}

int main(int argc, char **argv)
{
    log_set_program("nccl-check-pmix");
    if (argc != 2) {
        log_error("this program is started by the gate, not by hand");
        return EXIT_FAILURE;
    }
    start_server(argv[1]);
    struct error error;
    while (handle_next_request(&error))
        continue;
    bool has_gate_exited = error.code == EPIPE;
    if (!has_gate_exited)
        log_error("%s", error.message);
    _Exit(has_gate_exited ? EXIT_SUCCESS : EXIT_FAILURE);
}
