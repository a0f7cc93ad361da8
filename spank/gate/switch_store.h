/* StateDir/switches/NODE.json, a copy of each node's switch cache. Where StateDir is shared, it
 * tells a leader about nodes outside its job. The files may be missing or out of date, so they may
 * only guide the choice of peers: the inventory of a check says which switches its nodes share. */
#pragma once

#include "common/error.h"
#include "policy/model/topology.h"
#include "runner/protocol/switch_cache.h"

/* Stores `cache` as the switches of `node_name` under `state_dir`, unless they are unchanged. Call
 * it as the service user, under a deadline. */
[[nodiscard]] bool publish_switches(const char *state_dir, const char *node_name,
                                    const struct switch_cache *cache, struct error *error);

/* Returns one topology for each of `node_names`, from the files under `state_dir`; the caller frees
 * the array. A rail index stands for one NIC name on all nodes, and not for a GPU, so compare the
 * items with count_shared_switches(), and only with each other. Reads as the service user until
 * `deadline`, a clock_now() value. A node whose file is missing, invalid or not read by then has no
 * known switch. */
struct node_topology *load_published_topologies(const char *state_dir,
                                                const struct strings *node_names, double deadline);
