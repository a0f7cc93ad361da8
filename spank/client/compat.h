/* Includes libslurm's headers, and hides the differences between Slurm 22.05 and 26.11. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define SLURM_BACKWARD_COMPAT
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include "common/string_util.h"

/* True if the headers are those of Slurm `year`.`month` or later. */
#define SLURM_SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

#if SLURM_SINCE(23, 11)
typedef hostlist_t *hostlist_handle;
#else
typedef hostlist_t hostlist_handle;
#endif

/* free_reservation_name() frees a result of slurm_create_reservation(). */
#if SLURM_SINCE(26, 5)
#define slurm_free_ctl_conf slurm_free_conf
#define free_reservation_name slurm_xfree_ptr
#else
#define free_reservation_name free
#endif

/* free_host_name() frees a result of slurm_hostlist_shift(). */
#if SLURM_SINCE(26, 11)
#define free_host_name slurm_xfree_ptr
#else
#define free_host_name free
#define NODE_STATE_DEGRADED 0
void slurm_xfree_ptr(void *memory);
#endif

#if SLURM_SINCE(24, 5)
const char *slurm_job_state_reason_string(enum job_state_reason reason);
#else
#define STEPMGR_ENABLED 0
#define slurm_job_state_reason_string slurm_job_reason_string
char *slurm_job_reason_string(enum job_state_reason reason);
#endif

/* get_topology_name() yields the name of a partition's topology, or null for the default one. */
#if SLURM_SINCE(25, 5)
#define HAS_NAMED_TOPOLOGIES true
#define get_topology_name(partition) ((partition)->topology_name)
#else
#define HAS_NAMED_TOPOLOGIES false
#define get_topology_name(partition) ((const char *)nullptr)
#endif

/* Calls slurm_complete_job() for `job_id` with `wait_status`, a waitpid() status. Returns
 * SLURM_SUCCESS, or another value with errno set. */
static inline int compat_complete_job(uint32_t job_id, uint32_t wait_status)
{
#if SLURM_SINCE(25, 11)
    slurm_step_id_t step_id = SLURM_STEP_ID_INITIALIZER;
    step_id.job_id = job_id;
    return slurm_complete_job(&step_id, wait_status);
#else
    return slurm_complete_job(job_id, wait_status);
#endif
}

/* The sbatch option that lets a job with a node list span blocks, or "". topology/block keeps a
 * small job within one block. With a segment size of 1 the job may use any nodes, but it may also
 * name them only from Slurm 25.11 on. The option does not restrict other topologies. */
#define SPAN_BLOCKS_OPTION (SLURM_SINCE(25, 11) ? "--segment=1" : "")

/* libslurm exports the next five functions for Slurm's own plugins, but no header declares them. */

/* Sends `size` bytes of `data` to the Unix socket `address` on each node of `*nodelist`, which must
 * come from slurm_xstrdup(). On a partial failure it replaces `*nodelist` with the failed nodes. */
int slurm_forward_data(char **nodelist, char *address, uint32_t size, const char *data);

/* Sets the `address` and `host_name` that libslurm uses to reach `node_name`. */
void slurm_reset_alias(char *node_name, char *address, char *host_name);

/* Copies `text` with Slurm's allocator. Free the result with slurm_xfree_ptr(). */
char *slurm_xstrdup(const char *text);

/* Locks and returns libslurm's parsed slurm.conf, until slurm_conf_unlock(). */
slurm_conf_t *slurm_conf_lock(void);

/* Releases the lock of slurm_conf_lock(). */
void slurm_conf_unlock(void);

/* The bit of slurm_conf_t.accounting_storage_enforce for AccountingStorageEnforce=limits. */
enum { ACCOUNTING_ENFORCE_LIMITS = 2 };

/* Makes slurm_forward_data() use the default routing plugin. Before Slurm 25.05 it would load the
 * site's topology plugin, which needs symbols that only Slurm's own programs define. Call it after
 * slurm_init(). */
static inline void disable_topology_routing(void)
{
#if !SLURM_SINCE(23, 11)
    slurm_conf_lock()->route_plugin = slurm_xstrdup("route/default");
    slurm_conf_unlock();
#elif !SLURM_SINCE(25, 5)
    slurm_conf_lock()->topology_plugin = slurm_xstrdup("topology/default");
    slurm_conf_unlock();
#endif
}

/* Returns the path of the Slurm command `name`, which is in the directory of the configured srun.
 * The caller frees it. */
static inline char *format_slurm_command(const char *name)
{
    static const char srun[] = SRUN;
    return xformat("%.*s%s", (int)(sizeof srun - sizeof "srun"), srun, name);
}

/* Returns the description of errno, which a failed libslurm call has set. */
static inline const char *get_slurm_error_text(void)
{
    return slurm_strerror(errno);
}
