/* A node of a check: its inventory, its symptoms and its baselines. */
#pragma once

#include "common/string_list.h"
#include "policy/model/nic.h"
#include "policy/model/prior_results.h"
#include "policy/model/symptom.h"
#include "policy/model/test.h"
#include "policy/model/topology.h"

enum {
    MAX_GPUS_PER_NODE = 32,
    NO_INDEX = -1, /* in place of the index of a node, GPU, trial or step */
};

/* One of the job's GPUs. A number is 0 if the driver does not report it. */
struct gpu {
    int slurm_index; /* Slurm's index of the GPU, not its position in the node's `gpus` */
    char *uuid;
    char *nic_name;        /* the NICs that NCCL used for this GPU's rail, joined by "+"; or null */
    char *failed_nic_name; /* the NIC for which NCCL logged an error on that rail, or null */
    int pcie_width;        /* in lanes */
    int active_nvlink_count;
};

/* A node's normal result for one test, size and rail, from its history. Values are in the unit of
 * the test's metric. Times are seconds since the epoch, or 0 for never. */
struct baseline {
    enum test test;
    int rail_index; /* as in struct trial */
    uint64_t bytes;
    double value;
    double previous_value;          /* `value` before its latest regression, or 0 */
    double last_met_time;           /* when a result last reached the baseline */
    double below_since_time;        /* since when results have repeatedly been below it */
    double shared_change_time;      /* when a regression started that the node's peers shared */
    bool is_regression_unconfirmed; /* no peer has been seen to share the latest regression */
};

struct node {
    char *name;
    struct node_topology topology;
    bool has_all_gpus; /* the job has every GPU of the node */
    bool is_contended; /* another job or its check used the node during this check */
    int installed_gpu_count;
    int gpu_count;
    struct gpu *gpus;
    /* The index of the first node of the same hardware type: see check_classify_nodes(). */
    int node_class;

    /* The rest is set once the node has started. A string is empty while it is unknown. */
    char *gpu_model, *product_name, *nccl_version, *driver_version;
    char *network; /* the name of NCCL's network transport */
    /* The multi-node NVLink clique as "CLUSTER_UUID.CLIQUE_ID". Empty if the node is in none. */
    char *nvlink_clique;
    struct nic *nics; /* all of the node's, whether or not NCCL uses them */
    int nic_count;
    symptom_set symptoms;
    /* The position in `gpus` of the GPU that has an inventory symptom, or NO_INDEX. */
    int symptom_gpu_index;
    struct baseline *baselines;
    int baseline_count;
    bool has_version_changed; /* the baselines were measured with another NCCL or driver version */
    struct prior_results prior;
};

/* Returns a node with a copy of `name`, on the leaf switch `switch_id` or UNKNOWN_SWITCH. It has
 * `gpu_count` GPUs with Slurm indexes from 0, and `has_all_gpus` set. The caller frees it. */
struct node create_node(const char *name, int switch_id, int gpu_count);

/* Frees all that `node` owns. */
void node_free(struct node *node);

/* Returns true if `first` and `second` have the same GPU model, product name and generation of
 * NICs, and the job has the same GPUs on both. The paths between GPUs and NICs are then the same.
 */
bool have_same_hardware(const struct node *first, const struct node *second);

/* Returns true if other jobs may be using `node`, so that a slow result may not be its fault. */
bool is_node_shared(const struct node *node);

/* Returns true if NCCL has chosen a network on `node`, and it is not TCP sockets. */
bool does_node_use_rdma(const struct node *node);

/* Returns true if `first` and `second` are in the same multi-node NVLink clique. */
bool nodes_share_nvlink_clique(const struct node *first, const struct node *second);

/* Returns the NIC of `node` that is called `name`, or null. */
const struct nic *find_node_nic(const struct node *node, const char *name);

/* Returns true if NCCL used `nic`, a NIC of `node`, for the rail at `rail_index`. */
bool does_rail_use_nic(const struct node *node, int rail_index, const struct nic *nic);

/* Returns true if `joined_names`, such as "mlx5_0+mlx5_1", includes `nic_name`. It may be null. */
bool has_nic_name(const char *joined_names, const char *nic_name);

/* Returns true if the rails of `node` at `first_rail_index` and `second_rail_index` may limit each
 * other on healthy hardware: they use the same NIC, or NICs below one PCIe root port. It is also
 * true if the NIC of either rail is unknown. */
bool rails_may_share_link(const struct node *node, int first_rail_index, int second_rail_index);

/* Formats `index`, Slurm's index of a GPU, as the key of a JSON object. */
struct short_string format_gpu_key(int index);
