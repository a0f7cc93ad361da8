/* A job's files under RUN_DIRECTORY. */
#include "runner/protocol/job_state.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

/* Its first line has one digit for `blocks_tasks`, one for `output_step`, and the verdict. The
 * second has `remaining_nodes`, or is empty. The rest is `output_text`. */
#define JOB_RESULT_FILE "notice"

enum { JOB_RESULT_MAX_BYTES = 1 << 20, JOB_RESULT_DIGIT_COUNT = 2 };
enum { MAX_OPEN_DIRECTORY_COUNT = 16 };
/* The service user must traverse these directories to reach its scratch directory. */
static constexpr mode_t DIRECTORY_PERMISSIONS = 0711;

struct job_path get_job_path(uint32_t job_id, const char *name)
{
    struct job_path path;
    snprintf(path.text, sizeof path.text, RUN_DIRECTORY "/%" PRIu32 "/%s", job_id,
             name ? name : "");
    return path;
}

static bool create_directory(const char *path, struct error *error)
{
    if (mkdir(path, DIRECTORY_PERMISSIONS) != 0 && errno != EEXIST)
        return error_set_code(error, errno, "cannot create %s: mkdir", path);
    return chmod(path, DIRECTORY_PERMISSIONS) == 0 ||
           error_set_code(error, errno, "cannot create %s: chmod", path);
}

bool create_run_directory(struct error *error)
{
    return create_directory(RUN_DIRECTORY, error);
}

bool create_job_directory(uint32_t job_id, struct error *error)
{
    return create_run_directory(error) &&
           create_directory(get_job_path(job_id, nullptr).text, error);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *position)
{
    /* The name is relative to the walk's working directory, so no symbolic link can redirect it. */
    remove(position->level == 0 ? path : path + position->base);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, MAX_OPEN_DIRECTORY_COUNT,
         FTW_DEPTH | FTW_PHYS | FTW_MOUNT | FTW_CHDIR);
}

void remove_job_files(uint32_t job_id, const char *name)
{
    remove_tree(get_job_path(job_id, name).text);
}

int open_run_directory(void)
{
    return open(RUN_DIRECTORY, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Returns `path`, which is below RUN_DIRECTORY, relative to that directory. */
static const char *get_relative_path(const char *path)
{
    return path + strlen(RUN_DIRECTORY "/");
}

bool has_epilog_work(int run_directory_fd, uint32_t job_id)
{
    struct job_path state_path = get_job_path(job_id, EPILOG_STATE_FILE);
    return faccessat(run_directory_fd, get_relative_path(state_path.text), F_OK, 0) == 0 ||
           faccessat(run_directory_fd, get_relative_path(PASS_CACHE_DIRECTORY), F_OK, 0) == 0;
}

void record_task_failure(int run_directory_fd, uint32_t job_id)
{
    if (!has_epilog_work(run_directory_fd, job_id))
        return;
    struct job_path directory = get_job_path(job_id, nullptr);
    struct job_path file = get_job_path(job_id, TASK_FAILURE_FILE);
    mkdirat(run_directory_fd, get_relative_path(directory.text), DIRECTORY_PERMISSIONS);
    mknodat(run_directory_fd, get_relative_path(file.text), S_IFREG | 0600, 0);
}

bool write_job_result(uint32_t job_id, const struct job_result *result, struct error *error)
{
    struct job_path path = get_job_path(job_id, JOB_RESULT_FILE);
    char *formatted;
    if (asprintf(&formatted, "%d%d%s\n%s\n%s", result->blocks_tasks, result->output_step,
                 result->verdict, result->remaining_nodes ? result->remaining_nodes : "",
                 result->output_text) < 0)
        return error_set_code(error, ENOMEM, "cannot write %s", path.text);
    AUTO_FREE char *text = formatted;
    return replace_file(path.text, text, 0600, WRITE_CACHED, error);
}

bool read_job_result(uint32_t job_id, struct job_result *result, struct error *error)
{
    *result = (struct job_result){};
    struct job_path path = get_job_path(job_id, JOB_RESULT_FILE);
    AUTO_FREE char *text = nullptr;
    if (!read_file(path.text, JOB_RESULT_MAX_BYTES, &text, nullptr, error))
        return false;
    char *rest = text;
    const char *header = strsep(&rest, "\n"), *remaining_nodes = strsep(&rest, "\n");
    if (!rest || strlen(header) < JOB_RESULT_DIGIT_COUNT)
        return error_set(error, "cannot parse %s: the file is truncated", path.text);
    result->output_text = strdup(rest);
    if (!result->output_text)
        return error_set_code(error, ENOMEM, "cannot read %s", path.text);
    result->blocks_tasks = header[0] == '1';
    result->output_step = (enum output_step)(header[1] - '0');
    snprintf(result->verdict, sizeof result->verdict, "%s", header + JOB_RESULT_DIGIT_COUNT);
    result->remaining_nodes = *remaining_nodes ? strdup(remaining_nodes) : nullptr;
    return true;
}

void job_result_free(struct job_result *result)
{
    free(result->remaining_nodes);
    free(result->output_text);
    result->remaining_nodes = result->output_text = nullptr;
}
