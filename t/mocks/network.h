/* The network of the mock libnccl: which NICs a GPU uses, and what NCCL logs about it. Under
 * `contrib/cluster --infiniband` the NICs are those of /sys/class/infiniband. Otherwise there is
 * one, the interface in NCCL_SOCKET_IFNAME. */
#pragma once

#include "t/mocks/mesh.h"

/* Returns the name of the interface for bootstrap connections. */
const char *get_bootstrap_interface(void);

/* Returns how this process's GPU reaches other nodes. */
struct endpoint get_network_endpoint(void);

/* Prints NCCL's log lines about its devices, or about the connections of `mesh`. */
void log_network(const struct mesh *mesh);

/* Sleeps until InfiniBand's retries would be used up, and returns NCCL's message for that. */
const char *wait_for_completion_error(void);
