/* The checks of `nccl-check doctor`, each group in its own file. Each function appends what it
 * finds to the findings of `context`, and reports its own failures there too. */
#pragma once

#include "cli/command.h"
#include "cli/doctor/findings.h"
#include "policy/config/directives.h"
#include "spank/client/node_table.h"

/* The remediation for a job that the site's policy refuses. */
#define OWN_JOB_REMEDIATION                                                                        \
    "set #NcclCheck JobAccount=, JobQOS= or JobUser= to values that the partition allows"

/* The node count with which doctor resolves settings: that of the smallest multi-node job. */
enum { DOCTOR_JOB_NODE_COUNT = 2 };

struct doctor_context {
    struct slurm_conf conf; /* may have errors */
    const char *conf_path;
    const char *partition; /* from -p; may be null */
    struct doctor_findings findings;
};

/* Checks the directives, PrologFlags and timeouts in slurm.conf. In slurm_checks.c. */
void check_slurm_conf(struct doctor_context *context);

/* Initializes libslurm, and checks slurmctld's version, topology, nodes and partitions. Returns
 * false if slurmctld does not respond. In slurm_checks.c. */
bool check_controller(struct doctor_context *context);

/* Checks plugstack.conf and the files that it refers to. In plugin_checks.c. */
void check_plugin(struct doctor_context *context);

/* Checks that the partitions of `table` accept nccl-check's own jobs. As root, submits and cancels
 * trial jobs. In job_checks.c. */
void check_own_jobs(struct doctor_context *context, const struct node_table *table);

/* Checks this machine as a GPU node: service user, devices, libraries, directories and limits. In
 * node_checks.c. */
void check_local_node(struct doctor_context *context);

/* Runs check_plugin() and check_local_node() on each idle node of the partition of `context`, and
 * then a health check that drains nothing. Returns EXIT_STATUS_PASS, or the status of a failed
 * load_admin_context(). In partition_checks.c. */
[[nodiscard]] enum exit_status check_partition_nodes(struct doctor_context *context);
