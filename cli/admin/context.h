/* The state that calibrate, scan, recheck and `doctor -p` share: slurm.conf, the node table, and
 * whether the command has been interrupted. */
#pragma once

#include "cli/command.h"
#include "policy/config/directives.h"
#include "spank/client/node_table.h"

/* A zeroed context is empty. */
struct admin_context {
    struct slurm_conf conf;
    struct node_table table;
};

/* Fills the zeroed `context`, initializes libslurm, and installs the signal handlers for
 * is_command_interrupted(). `partition` may be null. Returns EXIT_STATUS_PASS on success. Otherwise
 * logs the error, and returns EXIT_STATUS_BAD_INPUT if slurm.conf is invalid, `partition` is not in
 * it or the caller is not root; or EXIT_STATUS_UNKNOWN if an RPC fails or `partition` is not up.
 * The caller frees `context` in each case. */
[[nodiscard]] enum exit_status load_admin_context(struct admin_context *context,
                                                  const char *partition);

/* Frees the content of `context`. */
void admin_context_free(struct admin_context *context);

/* Fails if `partition` is not up in the node table of `context`. */
[[nodiscard]] bool check_partition_is_up(const struct admin_context *context, const char *partition,
                                         struct error *error);

/* Returns true once the command has received SIGINT, SIGTERM, SIGHUP or SIGPIPE. The running probe
 * job is then cancelled, and no other one starts. */
bool is_command_interrupted(void);
