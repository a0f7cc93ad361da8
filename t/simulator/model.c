/* The results of trials in the model of a cluster. */
#include "t/simulator/model.h"

#include <math.h>
#include <sys/param.h>

const char *const layout_names[] = {"topology",   "names", "shuffled",
                                    "discovered", "rails", nullptr};

enum {
    HOSTS_PER_LEAF = 16,
    /* A job has one in 1, 2, 4 or 8 of a range of consecutive hosts. */
    JOB_SPACING_COUNT = 4,
    MAX_JOB_SPACING = 1 << (JOB_SPACING_COUNT - 1),
    EXTRA_HOST_COUNT = 8 * HOSTS_PER_LEAF,
};

/* Published H100 results vary by 0.1% between nodes and by 3 to 4.4% between pairs. They do not say
 * how much of that is a permanent property of a node, so the variance is split evenly between
 * permanent and per-trial variation: 3% and 3% combine to 4.2%. */
static constexpr double NODE_SIGMA = 0.001 / M_SQRT2;
static constexpr double RAIL_SIGMA = 0.03;
/* The permanent variation is truncated here, because a host beyond it is not a healthy one. */
static constexpr double MAX_PERMANENT_SIGMAS = 2;

/* The remaining parameters are assumptions. A "ratio" multiplies the busbw. */
static constexpr double OUTLIER_PROBABILITY = 0.001;
static constexpr double MIN_OUTLIER_RATIO = 0.5;
static constexpr double MAX_OUTLIER_RATIO = 0.95;
static constexpr double IDLE_HOST_FRACTION = 0.1;
static constexpr double DOWN_HOST_FRACTION = 0.02;
static constexpr double SLOW_PATH_RATIO = 0.5;
static constexpr double OVERSUBSCRIBED_RATIO = 0.5;
/* Another job on a host takes part of its network bandwidth in this fraction of all intervals. */
static constexpr double TRAFFIC_PROBABILITY = 0.5;
static constexpr double TRAFFIC_INTERVAL_SECONDS = 600;
static constexpr double MIN_TRAFFIC_RATIO = 0.3;
static constexpr double MAX_TRAFFIC_RATIO = 0.9;
static constexpr double DEFAULT_BURST_SIGMA = 1;

enum stream_kind { STREAM_NODE, STREAM_RAIL, STREAM_PATH, STREAM_BURSTS, STREAM_TRAFFIC };

/* Returns the generator for one property of the hosts or switches `first` and `second`. */
static struct random create_stream(const struct model *model, enum stream_kind kind, int first,
                                   int second, int rail_index)
{
    uint64_t key = (uint64_t)kind << 56 | (uint64_t)rail_index << 48 | (uint64_t)first << 24 |
                   (uint64_t)second;
    return create_random_stream(kind == STREAM_BURSTS ? model->burst_seed : model->seed, key);
}

const struct host_fault *model_find_fault(const struct model *model, int host)
{
    for (int i = 0; i < model->faults.host_fault_count; i++)
        if (model->faults.host_faults[i].host == host)
            return &model->faults.host_faults[i];
    return nullptr;
}

static double compute_permanent_ratio(struct random random, double sigma)
{
    double offset = draw_normal(&random);
    while (fabs(offset) > MAX_PERMANENT_SIGMAS)
        offset = draw_normal(&random);
    return 1 + sigma * offset;
}

double model_get_nominal_busbw(const struct model *model, int host, enum test test, int rail_index)
{
    const struct speed_ratios *speed = &model->speeds[host];
    if (get_stage(get_test(test)->stage)->group_node_count == 1) {
        struct random stream = create_stream(model, STREAM_NODE, host, 0, rail_index);
        return NODE_BUSBW * compute_permanent_ratio(stream, NODE_SIGMA) * speed->node;
    }
    if (get_stage(get_test(test)->stage)->link == LINK_NVLINK) {
        struct random stream = create_stream(model, STREAM_NODE, host, 1, rail_index);
        return NVLINK_BUSBW * compute_permanent_ratio(stream, NODE_SIGMA);
    }
    struct random stream = create_stream(model, STREAM_RAIL, host, 0, rail_index);
    bool is_affected = speed->rail_index == ALL_RAILS || speed->rail_index == rail_index;
    return RAIL_BUSBW * compute_permanent_ratio(stream, RAIL_SIGMA) *
           (is_affected ? speed->rail : 1);
}

static double draw_noise_ratio(struct random *random, double sigma)
{
    double outlier_ratio = draw_fraction(random) < OUTLIER_PROBABILITY
                               ? draw_uniform(random, MIN_OUTLIER_RATIO, MAX_OUTLIER_RATIO)
                               : 1;
    return outlier_ratio * (1 + sigma * draw_normal(random));
}

int model_get_leaf_switch(const struct model *model, int host, int rail_index)
{
    int group = model->host_groups[host];
    return model->layout == LAYOUT_RAILS ? group * model->cluster.gpus_per_node + rail_index
                                         : group;
}

static double get_leaf_congestion_ratio(const struct model *model, int leaf_switch)
{
    return get_congestion_ratio(&model->congestion[leaf_switch],
                                create_stream(model, STREAM_BURSTS, leaf_switch, 0, 0),
                                model->faults.burst_sigma, model->cluster.now_seconds);
}

static double compute_path_ratio(const struct model *model, int first_host, int second_host,
                                 int rail_index)
{
    int first_leaf = model_get_leaf_switch(model, first_host, rail_index);
    int second_leaf = model_get_leaf_switch(model, second_host, rail_index);
    if (first_leaf == second_leaf)
        return 1;
    double ratio = fmin(get_leaf_congestion_ratio(model, first_leaf),
                        get_leaf_congestion_ratio(model, second_leaf));
    if (first_leaf != model->faults.slow_leaf && second_leaf != model->faults.slow_leaf)
        return ratio;
    struct random route = create_stream(model, STREAM_PATH, MIN(first_host, second_host),
                                        MAX(first_host, second_host), rail_index);
    bool is_slow = draw_index(&route, PATHS_PER_LEAF) < model->faults.slow_path_count;
    return is_slow ? fmin(ratio, SLOW_PATH_RATIO) : ratio;
}

/* Returns the fraction of the network bandwidth of `host` that another job on it leaves. */
static double compute_traffic_ratio(const struct model *model, int host)
{
    if (!model->cluster.hosts[host].is_contended)
        return 1;
    int interval_index = (int)(model->cluster.now_seconds / TRAFFIC_INTERVAL_SECONDS);
    struct random random = create_stream(model, STREAM_TRAFFIC, host, interval_index, 0);
    return draw_fraction(&random) < TRAFFIC_PROBABILITY
               ? draw_uniform(&random, MIN_TRAFFIC_RATIO, MAX_TRAFFIC_RATIO)
               : 1;
}

/* Returns the busbw from `host` to `next_host` in `step`, without noise or the hosts' faults. */
static double compute_hop_busbw(const struct model *model, const struct simulated_step *step,
                                int host, int next_host)
{
    const struct stage_descriptor *stage = get_stage(step->round->stage);
    bool is_same_group = model->host_groups[host] == model->host_groups[next_host];
    if (is_same_group && model->faults.has_nvlink_cliques && step->round->uses_multi_node_nvlink)
        return model_get_nominal_busbw(model, host, TEST_NVLINK, step->gpu_index);
    double ratio = compute_path_ratio(model, host, next_host, step->gpu_index);
    /* A collective uses every rail, and so crosses each rail's switches. */
    if (model->layout == LAYOUT_RAILS && stage->scope == SCOPE_GROUP)
        for (int i = 0; i < model->cluster.gpus_per_node; i++)
            ratio = fmin(ratio, compute_path_ratio(model, host, next_host, i));
    if (model->faults.is_oversubscribed && stage->is_concurrent && !is_same_group)
        ratio *= OVERSUBSCRIBED_RATIO;
    return model_get_nominal_busbw(model, host, TEST_RAIL, step->gpu_index) * ratio *
           compute_traffic_ratio(model, host);
}

/* Returns the rail whose NIC NCCL gives to the rail of `fault`. It may not exist. */
static int get_neighbour_rail(const struct host_fault *fault)
{
    return fault->rail_index ^ 1;
}

bool is_rail_affected(const struct host_fault *fault, int rail_index)
{
    return fault->rail_index == ALL_RAILS || fault->rail_index == rail_index ||
           (fault->nic_fault != NIC_FAULT_NONE && rail_index == get_neighbour_rail(fault));
}

/* Returns the fault of `host` if it affects `step`, or null. */
static const struct host_fault *find_active_fault(const struct model *model,
                                                  const struct simulated_step *step, int host)
{
    const struct host_fault *fault = model_find_fault(model, host);
    if (!fault || step->host_count < get_stage(fault->stage)->group_node_count)
        return nullptr;
    enum stage stage = step->round->stage;
    enum scope scope = get_stage(stage)->scope;
    if (is_per_node_scope(scope) && stage != fault->stage &&
        (stage != STAGE_ALL_RAILS || fault->stage != STAGE_RAIL))
        return nullptr;
    int rail_count = is_per_gpu_scope(scope) ? 1 : step->gpu_count;
    for (int i = 0; i < rail_count; i++)
        if (is_rail_affected(fault, step->gpu_index + i))
            return fault;
    return nullptr;
}

/* A collective within one host is as fast as its intra-node test. */
static double draw_single_node_busbw(struct model *model, const struct simulated_step *step)
{
    int host = step->hosts[0];
    const struct host_fault *fault = find_active_fault(model, step, host);
    enum test test =
        is_per_node_scope(get_test_scope(step->step->test)) ? step->step->test : TEST_NODE;
    double busbw =
        fault ? fault->busbw : model_get_nominal_busbw(model, host, test, step->gpu_index);
    return busbw * draw_noise_ratio(&model->random, NODE_SIGMA);
}

/* A ring is as fast as its slowest host or path. */
static double draw_ring_busbw(struct model *model, const struct simulated_step *step)
{
    double min_busbw = INFINITY;
    for (int i = 0; i < step->host_count; i++) {
        int host = step->hosts[i], next_host = step->hosts[(i + 1) % step->host_count];
        min_busbw = fmin(min_busbw, compute_hop_busbw(model, step, host, next_host));
        const struct host_fault *fault = find_active_fault(model, step, host);
        if (fault)
            min_busbw = fmin(min_busbw, fault->busbw);
    }
    return min_busbw * draw_noise_ratio(&model->random, RAIL_SIGMA);
}

static enum outcome measure_step(const struct cluster *cluster, const struct simulated_step *step,
                                 double *busbw)
{
    struct model *model = cluster->context;
    const struct round *round = step->round;
    bool is_last_step = !step->step || step->step == &round->steps[round->step_count - 1];
    if (is_last_step && draw_fraction(&model->random) < model->faults.worker_crash_probability)
        return OUTCOME_INCONCLUSIVE;
    for (int i = 0; i < step->host_count; i++) {
        const struct host_fault *fault = find_active_fault(model, step, step->hosts[i]);
        if (fault && fault->outcome != OUTCOME_OK)
            return fault->outcome;
    }
    if (step->step)
        *busbw = step->host_count == 1 ? draw_single_node_busbw(model, step)
                                       : draw_ring_busbw(model, step);
    return OUTCOME_OK;
}

static void add_baselines(const struct cluster *cluster, int host, struct node *node)
{
    const struct model *model = cluster->context;
    for (enum test test = 0; model->baseline_ratio > 0 && test < TEST_COUNT; test++) {
        enum scope scope = get_test_scope(test);
        int rail_count = is_per_gpu_scope(scope) ? node->gpu_count : 1;
        for (int i = 0; is_per_node_scope(scope) && i < rail_count; i++)
            *PUSH(node->baselines, node->baseline_count) = (struct baseline){
                .test = test,
                .rail_index = i,
                .bytes = get_largest_test_size(&cluster->thresholds, test, nullptr),
                .value = model->baseline_ratio * model_get_nominal_busbw(model, host, test, i),
            };
    }
}

static void apply_nic_fault(const struct host_fault *fault, struct node *node)
{
    struct nic *nic = &node->nics[fault->rail_index];
    nic->is_down = fault->nic_fault == NIC_FAULT_DOWN;
    nic->rate_gbps = nic->is_down ? 0 : nic->rate_gbps / 2;
    nic->selection = nic->is_down ? NIC_NOT_LISTED : NIC_SELECTED;
    for (int i = 0; i < node->gpu_count; i++)
        if (node->gpus[i].slurm_index == fault->rail_index &&
            get_neighbour_rail(fault) < node->nic_count)
            replace_text(&node->gpus[i].nic_name, node->nics[get_neighbour_rail(fault)].name);
}

/* A cluster without a history is one that has run jobs before. */
static void customize_node(const struct cluster *cluster, int host, struct node *node)
{
    const struct model *model = cluster->context;
    const struct host_fault *fault = model_find_fault(model, host);
    if (fault && fault->nic_fault != NIC_FAULT_NONE)
        apply_nic_fault(fault, node);
    if (model->faults.has_nvlink_cliques) {
        free(node->nvlink_clique);
        node->nvlink_clique = xformat("simulated.%d", model->host_groups[host]);
    }
    add_baselines(cluster, host, node);
    for (enum test test = 0; !cluster->keeps_history && test < TEST_COUNT; test++)
        *PUSH(node->prior.best_values, node->prior.best_value_count) = (struct prior_best){
            .test = test,
            .bytes = get_largest_test_size(&cluster->thresholds, test, nullptr),
            .value = model_get_nominal_busbw(model, host, test, 0),
        };
}

int compute_model_host_count(int job_size)
{
    return roundup(job_size * MAX_JOB_SPACING, HOSTS_PER_LEAF) + EXTRA_HOST_COUNT;
}

static void discover_switches(struct model *model)
{
    for (int host = 0; host < model->cluster.host_count; host++)
        for (int i = 0; i < model->cluster.gpus_per_node; i++)
            set_rail_switch(&model->cluster.hosts[host].topology, i,
                            model_get_leaf_switch(model, host, i));
}

void model_init(struct model *model, enum layout layout, int host_count, int job_size,
                int gpus_per_node, uint64_t seed)
{
    int max_leaf_count = howmany(host_count, HOSTS_PER_LEAF) * gpus_per_node;
    *model = (struct model){
        .cluster = {.gpus_per_node = gpus_per_node,
                    .level = LEVEL_QUICK,
                    .context = model,
                    .measure = measure_step,
                    .customize_node = customize_node},
        .speeds = xcalloc((size_t)host_count, sizeof(struct speed_ratios)),
        .layout = layout,
        .host_groups = xcalloc((size_t)host_count, sizeof(int)),
        .congestion = xcalloc((size_t)max_leaf_count, sizeof(struct congestion)),
        .job_hosts = xcalloc((size_t)host_count, sizeof(int)),
        .job_size = job_size,
        .random = create_random_stream(seed, (uint64_t)job_size << 8 | layout),
    };
    for (int host = 0; host < host_count; host++) {
        model->speeds[host] = (struct speed_ratios){.node = 1, .rail = 1, .rail_index = ALL_RAILS};
        model->host_groups[host] = host / HOSTS_PER_LEAF;
        cluster_add_host(&model->cluster, xformat("n%05d", host + 1),
                         layout == LAYOUT_TOPOLOGY ? model->host_groups[host] : UNKNOWN_SWITCH);
    }
    if (layout >= LAYOUT_SHUFFLED)
        shuffle_items(&model->random, model->host_groups, host_count);
    if (layout >= LAYOUT_DISCOVERED)
        discover_switches(model);
}

/* Gives the job all of a range of consecutive hosts, or a random half, quarter or eighth of one. */
static void allocate_job(struct model *model)
{
    int range_size =
        model->job_size * (MAX_JOB_SPACING >> draw_index(&model->random, JOB_SPACING_COUNT));
    int first_host = draw_index(&model->random, model->cluster.host_count - range_size + 1);
    for (int i = 0, allocated_count = 0; i < range_size; i++)
        if (draw_index(&model->random, range_size - i) < model->job_size - allocated_count) {
            model->job_hosts[allocated_count++] = first_host + i;
            model->cluster.hosts[first_host + i].is_busy = false;
            model->cluster.hosts[first_host + i].is_down = false;
        }
}

void model_clear_faults(struct model *model)
{
    struct cluster *cluster = &model->cluster;
    model->faults =
        (struct cluster_faults){.slow_leaf = UNKNOWN_SWITCH, .burst_sigma = DEFAULT_BURST_SIGMA};
    threshold_list_free(&cluster->thresholds);
    cluster_set_threshold(cluster, TEST_NODE, NODE_THRESHOLD);
    cluster_set_threshold(cluster, TEST_RAIL, RAIL_THRESHOLD);
    cluster_set_threshold(cluster, TEST_ALLREDUCE, ALLREDUCE_THRESHOLD);
}

void model_generate_cluster(struct model *model)
{
    struct cluster *cluster = &model->cluster;
    model->seed = model->burst_seed = model->random.state;
    cluster->now_seconds = 0;
    model_clear_faults(model);
    for (int host = 0; host < cluster->host_count; host++)
        cluster->hosts[host].is_down = draw_fraction(&model->random) < DOWN_HOST_FRACTION;
    cluster_reset_drains(cluster);
}

void model_generate_job(struct model *model)
{
    model_generate_cluster(model);
    for (int host = 0; host < model->cluster.host_count; host++)
        model->cluster.hosts[host].is_busy = draw_fraction(&model->random) > IDLE_HOST_FRACTION;
    allocate_job(model);
}

void model_free(struct model *model)
{
    cluster_free(&model->cluster);
    free(model->host_groups);
    free(model->congestion);
    free(model->speeds);
    free(model->job_hosts);
}
