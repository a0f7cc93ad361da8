/* Reads and writes drain records. Files in StateDir are accessed only as the service user. */
#include "spank/client/node_record.h"

#include <dirent.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/run_as_user.h"
#include "policy/action/slurm_comment.h"
#include "spank/client/drain.h"

#define RECORD_FILE_SUFFIX ".drains"

static constexpr double STATE_DIR_TIMEOUT_SECONDS = 2;
enum { MAX_RECORD_FILE_BYTES = 1 << 20, MAX_STORED_RECORDS_BYTES = 64 << 20 };

/* The records that the service user's process has read, which it returns as JSON. */
struct stored_record {
    char *node_name;
    struct drain_record record;
};

struct stored_records {
    struct stored_record *items;
    int count;
};

#define SCHEMA_STRUCT struct stored_record
static const struct schema stored_record_schema =
    SCHEMA(FIELD("node", node_name), OBJECT_FIELD("record", record, &drain_record_schema));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct stored_records
static const struct schema stored_records_schema =
    SCHEMA(ARRAY_FIELD("records", items, count, &stored_record_schema));
#undef SCHEMA_STRUCT

static void stored_records_free(struct stored_records *records)
{
    schema_free(&stored_records_schema, records);
}

static char *format_record_directory(const struct settings *settings)
{
    return xformat("%s/history", settings->state_dir);
}

struct read_request {
    const char *directory;
    const struct strings *names;
    int result_fd;
};

/* Adds the directory entry `file_name` to `records` if it is a valid record of a requested node. */
static void read_record_file(const struct read_request *request, const char *file_name,
                             struct stored_records *records)
{
    if (!ends_with(file_name, RECORD_FILE_SUFFIX))
        return;
    AUTO_FREE char *node_name = xstrndup(file_name, strlen(file_name) - strlen(RECORD_FILE_SUFFIX));
    AUTO_FREE char *path = xformat("%s/%s", request->directory, file_name);
    struct drain_record record;
    struct error ignored_error;
    if (strings_contain(request->names, node_name) &&
        schema_load_file(&drain_record_schema, path, MAX_RECORD_FILE_BYTES, &record,
                         &ignored_error))
        *PUSH(records->items, records->count) = (struct stored_record){STEAL(node_name), record};
}

/* A user task. It lists the directory instead of opening a file for each name, because few nodes of
 * a large partition have a record. */
static bool read_record_files(const void *context, struct error *error)
{
    const struct read_request *request = context;
    DIR *directory = opendir(request->directory);
    if (!directory && errno != ENOENT)
        return error_set_code(error, errno, "opendir");
    CLEANUP(stored_records_free) struct stored_records records = {};
    for (struct dirent *entry; directory && (entry = readdir(directory)) != nullptr;)
        read_record_file(request, entry->d_name, &records);
    if (directory)
        closedir(directory);
    AUTO_FREE char *text = schema_format(&stored_records_schema, &records, (struct json_style){});
    return write_text(request->result_fd, text, error);
}

[[nodiscard]] static bool load_stored_records(const char *directory, const struct strings *names,
                                              struct stored_records *records, struct error *error)
{
    CLEANUP(close_fd) int result_fd = memfd_create("nccl-check-records", MFD_CLOEXEC);
    if (result_fd < 0)
        return error_set_code(error, errno, "memfd_create");
    struct read_request request = {directory, names, result_fd};
    if (!run_as_service_user(&(struct user_task){read_record_files, &request},
                             clock_now() + STATE_DIR_TIMEOUT_SECONDS, error))
        return false;
    AUTO_FREE char *result_path = xformat("/proc/self/fd/%d", result_fd);
    return schema_load_file(&stored_records_schema, result_path, MAX_STORED_RECORDS_BYTES, records,
                            error);
}

struct drain_record_list load_drain_records(const struct settings *settings,
                                            const struct node_table *table,
                                            const struct strings *names)
{
    AUTO_FREE char *directory = format_record_directory(settings);
    CLEANUP(stored_records_free) struct stored_records stored = {};
    struct error error;
    if (!load_stored_records(directory, names, &stored, &error))
        log_warning("cannot read the drain records in %s: %s", directory, error.message);
    struct drain_record_list list = {xcalloc((size_t)names->count, sizeof *list.items),
                                     names->count};
    for (int i = 0; i < stored.count; i++) {
        int index = strings_find(names, stored.items[i].node_name);
        if (index >= 0)
            drain_record_merge(&list.items[index], &stored.items[i].record);
    }
    for (int i = 0; i < names->count; i++) {
        const node_info_t *node = node_table_find_node(table, names->items[i]);
        CLEANUP(drain_record_free) struct drain_record comment_record = {};
        if (node &&
            parse_slurm_comment(node->comment, &drain_record_schema, &comment_record, &error))
            drain_record_merge(&list.items[i], &comment_record);
    }
    return list;
}

void drain_record_list_free(struct drain_record_list *list)
{
    for (int i = 0; i < list->count; i++)
        drain_record_free(&list->items[i]);
    free(list->items);
    *list = (struct drain_record_list){};
}

struct drain_record load_drain_record(const struct settings *settings,
                                      const struct node_table *table, const char *node_name)
{
    CLEANUP(drain_record_list_free)
    struct drain_record_list list =
        load_drain_records(settings, table, &(struct strings){(char **)&node_name, 1});
    return STEAL(list.items[0]);
}

struct write_request {
    const char *directory, *path, *text;
};

/* A user task. */
static bool write_record_file(const void *context, struct error *error)
{
    const struct write_request *request = context;
    mkdir(request->directory, 0755);
    return replace_file(request->path, request->text, 0644, WRITE_CACHED, error);
}

[[nodiscard]] static bool store_record(const struct settings *settings, const char *node_name,
                                       const struct drain_record *record, struct error *error)
{
    AUTO_FREE char *directory = format_record_directory(settings);
    AUTO_FREE char *path = xformat("%s/%s" RECORD_FILE_SUFFIX, directory, node_name);
    AUTO_FREE char *text = schema_format(&drain_record_schema, record, (struct json_style){});
    struct write_request request = {directory, path, text};
    struct user_task task = {write_record_file, &request, .directories = {settings->state_dir}};
    return run_as_service_user(&task, clock_now() + STATE_DIR_TIMEOUT_SECONDS, error) ||
           error_wrap(error, "cannot save the drain record of %s in %s", node_name, directory);
}

bool save_drain_record(const struct settings *settings, const node_info_t *node,
                       const struct drain_record *record, struct error *error)
{
    bool is_in_file = store_record(settings, node->name, record, error);
    if (!settings->writes_comments || is_comment_foreign_json(node->comment))
        return is_in_file;
    AUTO_FREE char *comment = format_slurm_comment(node->comment, &drain_record_schema, record);
    struct error comment_error;
    if (!set_node_comment(node->name, comment, &comment_error))
        return is_in_file || error_set(error, "%s; %s", error->message, comment_error.message);
    if (!is_in_file)
        log_warning("%s", error->message);
    return true;
}
