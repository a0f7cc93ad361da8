/* The descriptor table of the stages. */
#include "policy/model/stage.h"

/* Healthy nodes agree to within 0.1% over NVLink and 4% on a rail, and healthy GPUs to within 6%.
 */
static constexpr double NVLINK_PEER_MARGIN = 0.03;
static constexpr double NETWORK_PEER_MARGIN = 0.15;
static constexpr double GPU_PEER_MARGIN = 0.10;

const struct stage_descriptor stage_descriptors[STAGE_COUNT + 1] = {
    [STAGE_START] =
        {
            .name = "start",
            .scope = SCOPE_NODE,
            .group_node_count = 1,
            .evaluation = EVALUATION_START,
            .location_symptom = SYMPTOM_AT_START,
        },
    [STAGE_GPU] =
        {
            .name = "gpu",
            .scope = SCOPE_GPU,
            .group_node_count = 1,
            .evaluation = EVALUATION_PER_NODE,
            .min_peer_margin = GPU_PEER_MARGIN,
            .location_symptom = SYMPTOM_ON_ONE_GPU,
        },
    [STAGE_NODE] =
        {
            .name = "node",
            .scope = SCOPE_NODE,
            .group_node_count = 1,
            .min_gpu_count = 2,
            .evaluation = EVALUATION_PER_NODE,
            .min_peer_margin = NVLINK_PEER_MARGIN,
            .location_symptom = SYMPTOM_INTRA_NODE,
        },
    [STAGE_RAIL] =
        {
            .name = "rail",
            .scope = SCOPE_RAIL,
            .group_node_count = 2,
            .evaluation = EVALUATION_PER_NODE,
            .min_peer_margin = NETWORK_PEER_MARGIN,
            .location_symptom = SYMPTOM_ON_RAIL,
            .link = LINK_NETWORK,
        },
    [STAGE_ALL_RAILS] =
        {
            .name = "all_rails",
            .scope = SCOPE_RAIL,
            .group_node_count = 2,
            .min_gpu_count = 2,
            .evaluation = EVALUATION_PER_NODE,
            .min_peer_margin = NETWORK_PEER_MARGIN,
            .location_symptom = SYMPTOM_ON_CONCURRENT_RAILS,
            .is_concurrent = true,
            .is_supplementary = true,
            .link = LINK_NETWORK,
        },
    [STAGE_NVLINK] =
        {
            .name = "nvlink",
            .scope = SCOPE_RAIL,
            .group_node_count = 2,
            .evaluation = EVALUATION_PER_NODE,
            .min_peer_margin = NETWORK_PEER_MARGIN,
            .location_symptom = SYMPTOM_ON_NVLINK_PAIR,
            .is_concurrent = true,
            .is_supplementary = true,
            .link = LINK_NVLINK,
        },
    [STAGE_WORLD] =
        {
            .name = "world",
            .scope = SCOPE_GROUP,
            .evaluation = EVALUATION_PER_GROUP,
            .location_symptom = SYMPTOM_IN_COLLECTIVE,
            .link = LINK_AUTOMATIC,
        },
    [STAGE_BLOCKS] =
        {
            .name = "blocks",
            .scope = SCOPE_GROUP,
            .evaluation = EVALUATION_PER_GROUP,
            .location_symptom = SYMPTOM_IN_COLLECTIVE,
            .link = LINK_AUTOMATIC,
        },
    [STAGE_PAIRS] =
        {
            .name = "pairs",
            .scope = SCOPE_GROUP,
            .group_node_count = 2,
            .evaluation = EVALUATION_PER_NODE,
            .min_peer_margin = NETWORK_PEER_MARGIN,
            .location_symptom = SYMPTOM_IN_COLLECTIVE,
            .link = LINK_AUTOMATIC,
            .is_fault_search = true,
        },
    [STAGE_BISECTION] =
        {
            .name = "halves",
            .scope = SCOPE_GROUP,
            .evaluation = EVALUATION_NONE,
            .location_symptom = SYMPTOM_IN_COLLECTIVE,
            .link = LINK_AUTOMATIC,
            .is_fault_search = true,
        },
};
