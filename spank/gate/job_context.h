/* The job whose prolog or epilog this is, and how it is to be checked. job_loader.h fills it in. It
 * lives, with all that it owns, until the gate exits. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/string_util.h"
#include "policy/action/retest.h"
#include "policy/config/deadlines.h"
#include "policy/config/directives.h"
#include "policy/config/job_options.h"
#include "policy/report/verdict.h"
#include "runner/protocol/probe_request.h"

/* A reason, known before any gate has joined, why the check cannot run. */
struct precondition_failure {
    enum verdict_kind verdict; /* skipped or unknown */
    char *summary;             /* null if there is no such reason */
};

struct job_context {
    uint32_t id;
    int restart_count;
    uid_t uid;
    gid_t gid;
    const char *partition;
    const char *nodelist; /* `nodes` as a host list */
    struct strings nodes; /* by rank */
    int rank;             /* of this node; -1 if it is not among `nodes` */
    struct strings gpus;  /* Slurm's indexes of the job's GPUs on this node */
    bool is_from_srun;
    bool is_epilog;  /* then each node is checked alone, and `nodes` has only this one */
    bool has_failed; /* the job or one of its tasks; known only in the epilog */
    struct retest_state *retest; /* null unless this is a retest job */
    struct probe_request
        *probe;           /* null unless this is a job of calibrate, doctor, scan or recheck */
    bool is_measure_only; /* a probe job that must not drain */

    /* From slurm.conf. */
    bool has_no_gres;               /* the site has no GPU GRES, so `gpus` has all of the node's */
    bool needs_address_lookup;      /* slurm.conf may lack the address of one of `nodes` */
    struct strings configured_gres; /* by rank, on the leader only; see job_nodes.h */
    bool is_no_hold, is_run_in_job; /* PrologFlags */
    bool has_specialized_resources; /* slurm.conf confines this node's slurmd to some of them */
    bool has_block_topology;
    bool are_jobs_private;   /* PrivateData */
    int batch_start_timeout; /* in seconds; see slurm_conf.h */

    struct job_options options;
    struct settings settings;
    enum level level;           /* LEVEL_OFF: the job is not checked */
    bool is_check_requested;    /* by the job itself, and not only by the site */
    struct strings environment; /* the workers' NAME=VALUE settings, with each EnvFile read */
    char *environment_error;    /* why the workers cannot start on this node, or null */
    struct short_string directives_digest; /* of all directives and the partition's name */
    struct precondition_failure precondition_failure;

    double start_time; /* of the gate, a clock_now() value; `deadlines` count from it */
    struct deadlines deadlines;
};

/* Returns the name of this node. `job->rank` must not be -1. */
static inline const char *get_own_node_name(const struct job_context *job)
{
    return job->nodes.items[job->rank];
}

/* Returns true if it is already known that `job` cannot be checked. */
static inline bool has_precondition_failure(const struct job_context *job)
{
    return job->precondition_failure.summary != nullptr;
}
