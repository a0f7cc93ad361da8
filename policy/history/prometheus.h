/* A node's current state as Prometheus metrics. docs/monitoring.md describes them. */
#pragma once

#include "policy/history/history.h"

/* Returns the metrics of `history` in the format of node_exporter's textfile collector, or "" if it
 * has no entries. The caller frees the text. */
NEVER_NULL char *format_prometheus_metrics(const struct history *history);
