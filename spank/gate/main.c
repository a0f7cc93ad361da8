/* nccl-check-gate: the part of a check that runs as root. A supervisor starts it in the prolog or
 * epilog on each of a job's nodes, with one of the GATE_MODE_* arguments. Without an argument, as
 * in the site's own Prolog script, it acts as that supervisor. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "common/subprocess.h"
#include "spank/gate/job_loader.h"
#include "spank/gate/node_check.h"
#include "spank/gate/pass_cache.h"
#include "spank/supervisor.h"

static void log_to_syslog(uint32_t job_id, enum log_level level, const char *line)
{
    /* Many sites discard LOG_INFO. */
    static const int priorities[LOG_LEVEL_COUNT] = {
        [LOG_LEVEL_ERROR] = LOG_ERR,
        [LOG_LEVEL_WARNING] = LOG_WARNING,
        [LOG_LEVEL_INFO] = LOG_NOTICE,
    };
    syslog(LOG_DAEMON | priorities[level], "job %u: %s", job_id, line);
}

/* Returns the exit status: always 0 under Slurm, which drains a node whose script fails. */
static int supervise_from_script(void)
{
    const char *context = getenv("SLURM_SCRIPT_CONTEXT");
    char path[PATH_MAX];
    struct supervisor supervisor = {
        .job_id = (uint32_t)strtoul(or_empty(getenv("SLURM_JOB_ID")), nullptr, 10),
        .gate_path = get_sibling_path(nullptr, "nccl-check-gate", path),
        .log_line = log_to_syslog,
    };
    log_set_program("nccl-check-gate");
    if (strcmp(or_empty(context), "prolog_slurmd") == 0)
        supervise_prolog(&supervisor);
    else if (strcmp(or_empty(context), "epilog_slurmd") == 0)
        supervise_epilog(&supervisor);
    else
        log_error("this program runs only in slurmd's Prolog or Epilog");
    return context ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc < 2 || geteuid() != 0 || !getenv("SLURM_JOB_ID") || !getenv("SLURMD_NODENAME"))
        return supervise_from_script();
    const char *mode = argv[1];
    setvbuf(stdout, nullptr, _IOLBF, 0);
    umask(S_IWGRP | S_IWOTH);
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", true);
    static struct job_context job;
    load_job_context(&job, strcmp(mode, GATE_MODE_EPILOG) == 0);
    if (job.has_failed)
        clear_pass_cache();
    if (!job.is_epilog)
        save_epilog_state(&job);
    if (job.level != LEVEL_OFF)
        run_node_check(&job, strcmp(mode, GATE_MODE_RECOVER) == 0);
    /* Threads may still be inside libslurm, so no exit handler may run. */
    _exit(EXIT_SUCCESS);
}
