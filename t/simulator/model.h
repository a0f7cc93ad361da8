/* A seeded model of a cluster on a two-level fabric, with noise, congestion and faults. A "host" is
 * an index into the cluster's hosts. */
#pragma once

#include "t/simulator/cluster.h"
#include "t/simulator/congestion.h"

/* What the check can know about which hosts share a leaf switch. */
enum layout {
    LAYOUT_TOPOLOGY,   /* Slurm has the topology */
    LAYOUT_NAMES,      /* it does not, but hosts on one switch have consecutive names */
    LAYOUT_SHUFFLED,   /* it does not, and the names are unrelated to the switches */
    LAYOUT_DISCOVERED, /* the same, but the switch of each NIC is discovered */
    LAYOUT_RAILS, /* likewise, and each rail of a group of hosts has a leaf switch of its own */
};

/* Indexed by enum layout; ends with null. */
extern const char *const layout_names[];

enum { PATHS_PER_LEAF = 8, MAX_HOST_FAULT_COUNT = 16 };

/* The median busbw of healthy hosts, and the default thresholds, in GB/s. */
static constexpr double NODE_BUSBW = 434.0;
static constexpr double RAIL_BUSBW = 40.0;
static constexpr double NVLINK_BUSBW = 600.0;
static constexpr double NODE_THRESHOLD = 0.98 * NODE_BUSBW;
static constexpr double RAIL_THRESHOLD = 0.90 * RAIL_BUSBW;
static constexpr double ALLREDUCE_THRESHOLD = 0.80 * RAIL_BUSBW;

/* A fault that a NIC's inventory shows, and for which NCCL gives its rail the neighbouring NIC. */
enum nic_fault { NIC_FAULT_NONE, NIC_FAULT_HALF_RATE, NIC_FAULT_DOWN };

/* The fault of one host. It affects its own stage and all collectives. A fault of STAGE_RAIL also
 * affects STAGE_ALL_RAILS. */
struct host_fault {
    int host;
    enum stage stage;
    int rail_index;           /* among all of the host's, or ALL_RAILS */
    enum nic_fault nic_fault; /* it affects the neighbouring rail too */
    enum outcome outcome;     /* OUTCOME_OK if the host is only slow */
    double busbw;             /* of a slow host, in GB/s */
};

/* All faults of the cluster during one job. */
struct cluster_faults {
    struct host_fault host_faults[MAX_HOST_FAULT_COUNT];
    int host_fault_count;
    /* `slow_path_count` of the uplink paths of `slow_leaf`, or of none if that is UNKNOWN_SWITCH,
     * are permanently slow. */
    int slow_leaf, slow_path_count;
    bool is_oversubscribed;  /* all rails of a host together exceed its share of the uplinks */
    bool has_nvlink_cliques; /* the hosts of each group form a multi-node NVLink clique */
    double worker_crash_probability; /* in each trial */
    double burst_sigma;              /* of the lognormal duration of a congestion burst */
};

/* The ratios of a host's busbw to its original one. */
struct speed_ratios {
    double node, rail;
    int rail_index; /* the rail that `rail` applies to, or ALL_RAILS */
};

struct model {
    struct cluster cluster;
    enum layout layout;
    int *host_groups;              /* by host; the hosts of a group share their leaf switches */
    struct congestion *congestion; /* by leaf switch */
    int *job_hosts;                /* has room for all hosts */
    int job_size;                  /* in hosts */
    uint64_t seed;                 /* of the permanent properties of hosts and paths */
    uint64_t burst_seed;           /* of the congestion bursts */
    struct speed_ratios *speeds;   /* by host */
    /* Each host has baselines at this ratio to its nominal busbw; 0 for no baselines. */
    double baseline_ratio;
    struct random random;
    struct cluster_faults faults;
};

/* Returns the number of hosts that model_generate_job() needs for a job of `job_size` hosts. */
int compute_model_host_count(int job_size);

/* Initializes `model` with `host_count` hosts of `gpus_per_node` GPUs each, for jobs of `job_size`
 * hosts. It points to itself, so it must not move before model_free(). */
void model_init(struct model *model, enum layout layout, int host_count, int job_size,
                int gpus_per_node, uint64_t seed);

/* Removes all faults of `model`, and restores the default thresholds. */
void model_clear_faults(struct model *model);

/* Resets `model` to a new healthy cluster with the default thresholds, in which some hosts are
 * down. */
void model_generate_cluster(struct model *model);

/* Like model_generate_cluster(), but also marks most hosts as busy and places a job. */
void model_generate_job(struct model *model);

/* Frees all that `model` owns. */
void model_free(struct model *model);

/* Returns the fault of `host` in `model`, or null if it is healthy. */
const struct host_fault *model_find_fault(const struct model *model, int host);

/* Returns the busbw in GB/s of `host` in `test` on `rail_index`, without faults, noise or a slower
 * peer. */
double model_get_nominal_busbw(const struct model *model, int host, enum test test, int rail_index);

/* Returns the actual leaf switch of the NIC of `host` on `rail_index`, whatever the check knows. */
int model_get_leaf_switch(const struct model *model, int host, int rail_index);

/* Returns true if `fault` affects the rail at `rail_index`, among all of its host's. */
bool is_rail_affected(const struct host_fault *fault, int rail_index);
