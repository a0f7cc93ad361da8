/* The table of single-job scenarios, and the faults that they inject. */
#include "t/simulator/scenarios.h"

#include <string.h>
#include <sys/param.h>

/* The range of a slow host's busbw, as ratios to the threshold. */
static constexpr double MIN_SLOW_RAIL_RATIO = 0.1;
static constexpr double MAX_SLOW_RAIL_RATIO = 0.75;
static constexpr double SLOW_GPUS_RATIO = 0.95;

/* The expected number of worker crashes in a round that has one trial for each GPU. */
static constexpr double CRASHES_PER_ROUND = 0.5;

/* The range of an unattainable threshold, as ratios to the healthy median. */
static constexpr double MIN_HIGH_THRESHOLD_RATIO = 1.1;
static constexpr double MAX_HIGH_THRESHOLD_RATIO = 2;

/* The ranges of the results of healthy hosts, as ratios to their median. */
static constexpr double MIN_HEALTHY_NODE_RATIO = 0.998;
static constexpr double MAX_HEALTHY_NODE_RATIO = 1.002;
static constexpr double MIN_HEALTHY_RAIL_RATIO = 0.94;
static constexpr double MAX_HEALTHY_RAIL_RATIO = 1.06;

static constexpr double LONG_BURST_SIGMA = 1.5;

/* In the scenario `several`, a job of fewer hosts has one fault less than the maximum. */
enum { MIN_JOB_SIZE_FOR_MAX_FAULTS = 8 };

/* The ratio to its normal busbw of each of two rails that share one link, or of a slow NVLink. */
static constexpr double HALF_SPEED_RATIO = 0.5;

static int draw_job_host(struct model *model)
{
    return model->job_hosts[draw_index(&model->random, model->job_size)];
}

static int draw_rail(struct model *model)
{
    return draw_index(&model->random, model->cluster.gpus_per_node);
}

static bool draw_boolean(struct model *model)
{
    return draw_index(&model->random, 2) != 0;
}

/* Assigns `fault` to a random healthy host of the job. */
static void add_host_fault(struct model *model, struct host_fault fault)
{
    do
        fault.host = draw_job_host(model);
    while (model_find_fault(model, fault.host));
    model->faults.host_faults[model->faults.host_fault_count++] = fault;
}

/* Half of these faults are at the top of the range, which is the hardest case to detect. */
static void add_slow_rail_fault(struct model *model, int rail_index)
{
    double ratio = draw_boolean(model)
                       ? draw_uniform(&model->random, MIN_SLOW_RAIL_RATIO, MAX_SLOW_RAIL_RATIO)
                       : MAX_SLOW_RAIL_RATIO;
    add_host_fault(model, (struct host_fault){.stage = STAGE_RAIL,
                                              .rail_index = rail_index,
                                              .busbw = ratio * RAIL_THRESHOLD});
}

static void add_hard_fault(struct model *model, enum outcome outcome)
{
    int rail_index = draw_boolean(model) ? draw_rail(model) : ALL_RAILS;
    add_host_fault(model, (struct host_fault){
                              .stage = STAGE_RAIL, .rail_index = rail_index, .outcome = outcome});
}

static void inject_nothing(struct model *)
{
}

static void inject_slow_node(struct model *model)
{
    add_slow_rail_fault(model, ALL_RAILS);
}

static void inject_slow_rail(struct model *model)
{
    add_slow_rail_fault(model, draw_rail(model));
}

static void inject_slow_gpus(struct model *model)
{
    add_host_fault(model, (struct host_fault){.stage = STAGE_NODE,
                                              .rail_index = ALL_RAILS,
                                              .busbw = SLOW_GPUS_RATIO * NODE_THRESHOLD});
}

static void inject_several_slow_nodes(struct model *model)
{
    int fault_count = MAX_SCENARIO_FAULT_COUNT - (model->job_size < MIN_JOB_SIZE_FOR_MAX_FAULTS);
    for (int i = 0; i < MIN(model->job_size, fault_count); i++)
        inject_slow_node(model);
}

static void inject_hang(struct model *model)
{
    add_hard_fault(model, OUTCOME_HANG);
}

static void inject_error(struct model *model)
{
    add_hard_fault(model, OUTCOME_ERROR);
}

static void inject_wrong_data(struct model *model)
{
    add_hard_fault(model, OUTCOME_WRONG_DATA);
}

static void inject_slow_node_without_thresholds(struct model *model)
{
    threshold_list_free(&model->cluster.thresholds);
    inject_slow_node(model);
}

static void inject_worker_crashes(struct model *model)
{
    model->faults.worker_crash_probability =
        CRASHES_PER_ROUND / (model->job_size * model->cluster.gpus_per_node);
}

static void inject_slow_path(struct model *model)
{
    int host = draw_job_host(model);
    model->faults.slow_leaf = model_get_leaf_switch(model, host, draw_rail(model));
    model->faults.slow_path_count = 1;
}

static void inject_slow_uplink(struct model *model)
{
    inject_slow_path(model);
    model->faults.slow_path_count = PATHS_PER_LEAF;
}

static void inject_high_thresholds(struct model *model)
{
    double ratio = draw_uniform(&model->random, MIN_HIGH_THRESHOLD_RATIO, MAX_HIGH_THRESHOLD_RATIO);
    cluster_set_threshold(&model->cluster, TEST_NODE, ratio * NODE_BUSBW);
    cluster_set_threshold(&model->cluster, TEST_RAIL, ratio * RAIL_BUSBW);
}

static void inject_marginal_thresholds(struct model *model)
{
    double node_ratio =
        draw_uniform(&model->random, MIN_HEALTHY_NODE_RATIO, MAX_HEALTHY_NODE_RATIO);
    double rail_ratio =
        draw_uniform(&model->random, MIN_HEALTHY_RAIL_RATIO, MAX_HEALTHY_RAIL_RATIO);
    cluster_set_threshold(&model->cluster, TEST_NODE, node_ratio * NODE_BUSBW);
    cluster_set_threshold(&model->cluster, TEST_RAIL, rail_ratio * RAIL_BUSBW);
}

static void inject_long_bursts(struct model *model)
{
    model->faults.burst_sigma = LONG_BURST_SIGMA;
}

static void inject_shared_bottleneck(struct model *model)
{
    add_host_fault(model, (struct host_fault){.stage = STAGE_ALL_RAILS,
                                              .rail_index = ALL_RAILS,
                                              .busbw = HALF_SPEED_RATIO * RAIL_BUSBW});
}

static void inject_rerouted_nic(struct model *model)
{
    enum nic_fault nic_fault = draw_boolean(model) ? NIC_FAULT_HALF_RATE : NIC_FAULT_DOWN;
    add_host_fault(model, (struct host_fault){.stage = STAGE_ALL_RAILS,
                                              .rail_index = draw_rail(model),
                                              .nic_fault = nic_fault,
                                              .busbw = HALF_SPEED_RATIO * RAIL_BUSBW});
}

static void add_nvlink_cliques(struct model *model)
{
    model->faults.has_nvlink_cliques = true;
}

static void inject_slow_nvlink(struct model *model)
{
    add_nvlink_cliques(model);
    add_host_fault(model, (struct host_fault){.stage = STAGE_NVLINK,
                                              .rail_index = draw_rail(model),
                                              .busbw = HALF_SPEED_RATIO * NVLINK_BUSBW});
}

static void inject_oversubscription(struct model *model)
{
    model->faults.is_oversubscribed = true;
}

static void inject_slow_node_and_uplink(struct model *model)
{
    if (model->faults.slow_leaf == UNKNOWN_SWITCH)
        inject_slow_uplink(model);
    inject_slow_node(model);
}

const struct scenario scenarios[] = {
    {"healthy", "only noise and congestion", inject_nothing},
    {"slow-node", "all rails of one node are 25% or more below the threshold", inject_slow_node},
    {"slow-rail", "the same, on one rail", inject_slow_rail},
    {"slow-gpus", "one node is 5% below the intra-node threshold", inject_slow_gpus},
    {"several", "two slow nodes, or three in jobs of 8 or more", inject_several_slow_nodes},
    {"hang", "one node hangs, on one rail or on all", inject_hang},
    {"error", "the same, with an error", inject_error},
    {"wrong-data", "the same, with wrong data", inject_wrong_data},
    {"no-floor", "a slow node, and no thresholds", inject_slow_node_without_thresholds},
    {"dead-workers", "workers crash at random", inject_worker_crashes},
    {"bad-path", "one of a leaf switch's eight uplink paths runs at half speed", inject_slow_path},
    {"uplink", "all eight do", inject_slow_uplink},
    {"floor-high", "the thresholds are 10 to 100% above healthy nodes", inject_high_thresholds},
    {"floor-cuts", "the thresholds are within the variation of healthy nodes",
     inject_marginal_thresholds},
    {"long-bursts", "healthy, but the sigma of the burst duration is 1.5", inject_long_bursts},
    {"all-rails", "one node has half its speed while all its rails are active",
     inject_shared_bottleneck},
    {"rerouted", "one NIC is down or at half rate, and NCCL uses its neighbour",
     inject_rerouted_nic},
    {"cliques", "healthy, with multi-node NVLink among the nodes of a switch", add_nvlink_cliques},
    {"slow-nvlink", "the same, and one GPU's NVLink to other nodes runs at half speed",
     inject_slow_nvlink},
    {"narrow-spine", "healthy, but all rails together have half their speed across switches",
     inject_oversubscription},
    {"node+uplink", "`slow-node` and `uplink` at once", inject_slow_node_and_uplink},
};

const size_t scenario_count = COUNT_OF(scenarios);

const struct scenario *find_scenario(const char *name)
{
    for (size_t i = 0; i < scenario_count; i++)
        if (strcmp(scenarios[i].name, name) == 0)
            return &scenarios[i];
    return nullptr;
}

uint64_t compute_scenario_seed(const struct scenario *scenario, int seed)
{
    return create_random_stream((uint64_t)seed, (uint64_t)(scenario - scenarios)).state;
}
