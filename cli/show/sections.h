/* The sections of a report's page, and the state and text that they share. */
#pragma once

#include "cli/render/renderer.h"
#include "cli/show/bandwidth_matrix.h"

struct render_context {
    const struct renderer *renderer;
    const struct report *report;
    const char *node_name; /* the requested node, or null */
    struct bandwidth_matrix matrix;
    struct name_index flagged_index_by_name; /* for report_get_flagged() */
};

/* Returns a context with `renderer`, `report` and `node_name`, which must outlive it. The caller
 * frees it with render_context_free(). */
struct render_context create_render_context(const struct renderer *renderer,
                                            const struct report *report, const char *node_name);

/* Frees all that `context` owns. */
void render_context_free(struct render_context *context);

/* Returns the static text for the status of the flagged node of `report` at `flagged_index`: the
 * action that was applied, such as "drained", or else "faulty" or "suspect". */
const char *get_flagged_status_text(const struct report *report, int flagged_index);

/* Returns the static text for `outcome` in a table; "" for OUTCOME_OK. */
const char *get_outcome_text(enum outcome outcome);

/* Returns "rail at 64M: 46 GB/s (min 92), which these nodes have never met", or the same without
 * the last part. The caller frees it. */
char *describe_missed_threshold(const struct missed_threshold *miss);

/* Each of the following prints one section for `context`, or nothing if it would be empty. */

/* Prints the cause of each flagged node, and the results that are the evidence against it. */
void print_evidence_section(const struct render_context *context);

/* Prints the hard failures and the retries that involve no flagged node. */
void print_failures_section(const struct render_context *context);

/* Prints the matrix of per-node results. */
void print_heat_map_section(const struct render_context *context);

/* Prints the results of each collective by message size. */
void print_sweep_section(const struct render_context *context);

/* Prints each cause that flags no node and, for one about switches, the trials across them. */
void print_findings_section(const struct render_context *context);

/* Prints the GPUs, software and NICs of the nodes, with one row for all nodes that are equal. */
void print_inventory_section(const struct render_context *context);
