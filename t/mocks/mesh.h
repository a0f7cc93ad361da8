/* TCP connections between all ranks of a communicator. Each
 * function returns false and sets errno on failure. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stddef.h>

/* The content of a unique id. `fd` is valid in the process that created it, which is rank 0. */
struct rendezvous_point {
    struct sockaddr_in address;
    int fd;
};

enum { MAX_CHANNEL_COUNT = 2 };

/* How one rank reaches other nodes. */
struct endpoint {
    char interfaces[MAX_CHANNEL_COUNT][IF_NAMESIZE]; /* by channel */
    int channel_count;
    int clique_id; /* of multi-node NVLink, or 0 */
    bool drops_packets;
};

/* The slowest kind of link between any two ranks. */
enum mesh_path { PATH_INTRA_NODE, PATH_CLIQUE, PATH_NETWORK };

struct mesh {
    int rank, rank_count;
    int channel_count; /* as in NCCL, the lowest of all endpoints; 1 unless the path is the network
                        */
    int (*fds)[MAX_CHANNEL_COUNT]; /* by rank and channel */
    enum mesh_path path;
    bool drops_packets; /* an endpoint on its path does, and `fds` are not connected */
};

struct transfer {
    char *data;
    size_t size; /* the bytes that remain */
    int peer_rank;
    bool is_send;
};

/* Creates a socket that listens on `interface`, and describes it in `point`. */
[[nodiscard]] bool mesh_listen(const char *interface, struct rendezvous_point *point);

/* Initializes `mesh` as `rank` of `rank_count` ranks that all pass the same `root`. Blocks until it
 * is connected to all of them, through `endpoint` if the path is the network. */
[[nodiscard]] bool mesh_connect(struct mesh *mesh, const struct rendezvous_point *root,
                                const struct endpoint *endpoint, int rank, int rank_count);

/* Runs the `count` items of `transfers` concurrently over `mesh`, and blocks until all have ended.
 * Each is divided evenly among the channels. They may include at most one send and one receive for
 * each peer. */
[[nodiscard]] bool mesh_run_transfers(const struct mesh *mesh, const struct transfer *transfers,
                                      int count);
