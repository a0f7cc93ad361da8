/* The names under which symptoms are serialized. */
#include "policy/model/symptom.h"

#include <string.h>

static const char *const symptom_names[SYMPTOM_COUNT] = {
    [SYMPTOM_NO_LIBRARY] = "no-library",
    [SYMPTOM_FABRIC_NOT_READY] = "fabric-not-ready",
    [SYMPTOM_FABRIC_STARTING] = "fabric-starting",
    [SYMPTOM_DRIVER_MISMATCH] = "driver-mismatch",
    [SYMPTOM_GPU_MISSING] = "gpu-missing",
    [SYMPTOM_GPU_FAULT] = "gpu-fault",
    [SYMPTOM_ECC] = "ecc",
    [SYMPTOM_COMPUTE_PROHIBITED] = "compute-prohibited",
    [SYMPTOM_WORKER_CRASHED] = "worker-crashed",
    [SYMPTOM_NVLINK_ERROR] = "nvlink-error",
    [SYMPTOM_OUT_OF_MEMORY] = "out-of-memory",
    [SYMPTOM_HOST_RESOURCES_EXHAUSTED] = "host-resources-exhausted",
    [SYMPTOM_NVLS_IN_USE] = "nvls-in-use",
    [SYMPTOM_NVLS_ERROR] = "nvls-error",
    [SYMPTOM_SHARP_NO_RESOURCE] = "sharp-no-resource",
    [SYMPTOM_SOCKETS] = "sockets",
    [SYMPTOM_NO_RDMA_DEVICE] = "no-rdma-device",
    [SYMPTOM_VIRTUAL_INTERFACE] = "virtual-interface",
    [SYMPTOM_NO_INTERFACE] = "no-interface",
    [SYMPTOM_GDR_IN_USE] = "gdr-in-use",
    [SYMPTOM_GDR_DISABLED] = "gdr-disabled",
    [SYMPTOM_IB_LOCAL_ERROR] = "ib-local-error",
    [SYMPTOM_IB_TIMEOUT] = "ib-timeout",
    [SYMPTOM_IB_BAD_GID] = "ib-bad-gid",
    [SYMPTOM_IB_PORT_EVENT] = "ib-port-event",
    [SYMPTOM_NIC_OPEN_FAILED] = "nic-open-failed",
    [SYMPTOM_MEMLOCK] = "memlock",
    [SYMPTOM_NO_FABRIC_DOMAIN] = "no-fabric-domain",
    [SYMPTOM_NO_IMEX] = "no-imex",
    [SYMPTOM_IMEX_IN_USE] = "imex-in-use",
    [SYMPTOM_NVLINK_UNUSED] = "nvlink-unused",
    [SYMPTOM_VERSION_MISMATCH] = "version-mismatch",
    [SYMPTOM_TOPOLOGY_FILE] = "topology-file",
    [SYMPTOM_RDMA_PORT_ACTIVE] = "rdma-port-active",
    [SYMPTOM_CXI_NIC] = "cxi-nic",
    [SYMPTOM_IOMMU] = "iommu",
    [SYMPTOM_GPU_IN_USE] = "gpu-in-use",
    [SYMPTOM_THROTTLED] = "throttled",
    [SYMPTOM_NO_PERSISTENCE] = "no-persistence",
    [SYMPTOM_SLOW_START] = "slow-start",
    [SYMPTOM_PCIE_NARROW] = "pcie-narrow",
    [SYMPTOM_NVLINK_DOWN] = "nvlink-down",
    [SYMPTOM_NIC_MISSING] = "nic-missing",
    [SYMPTOM_PORT_DOWN] = "port-down",
    [SYMPTOM_SWITCH_DOWN] = "switch-down",
    [SYMPTOM_PORT_SLOW] = "port-slow",
    [SYMPTOM_NIC_PCIE_SLOW] = "nic-pcie-slow",
    [SYMPTOM_NIC_DEGRADED] = "nic-degraded",
    [SYMPTOM_NIC_BYPASSED] = "nic-bypassed",
    [SYMPTOM_SOCKETS_UNLIKE_PEERS] = "sockets-unlike-peers",
    [SYMPTOM_NO_GDR_UNLIKE_PEERS] = "no-gdr-unlike-peers",
    [SYMPTOM_NO_IMEX_UNLIKE_PEERS] = "no-imex-unlike-peers",
    [SYMPTOM_NCCL_VERSION_UNLIKE_PEERS] = "nccl-version-unlike-peers",
    [SYMPTOM_MIXED_MODELS] = "mixed-models",
    [SYMPTOM_MIXED_VERSIONS] = "mixed-versions",
    [SYMPTOM_WORKS_WITHOUT_NVLS] = "works-without-nvls",
    [SYMPTOM_WORKS_WITHOUT_P2P] = "works-without-p2p",
    [SYMPTOM_WORKS_WITHOUT_GDR] = "works-without-gdr",
    [SYMPTOM_WORKS_WITH_RING_SIMPLE] = "works-with-ring-simple",
    [SYMPTOM_BELOW_BASELINE] = "below-baseline",
    [SYMPTOM_SHARED_REGRESSION] = "shared-regression",
    [SYMPTOM_AT_START] = "at-start",
    [SYMPTOM_ON_ONE_GPU] = "on-one-gpu",
    [SYMPTOM_INTRA_NODE] = "intra-node",
    [SYMPTOM_ON_RAIL] = "on-rail",
    [SYMPTOM_ON_CONCURRENT_RAILS] = "on-concurrent-rails",
    [SYMPTOM_ON_NVLINK_PAIR] = "on-nvlink-pair",
    [SYMPTOM_IN_COLLECTIVE] = "in-collective",
    [SYMPTOM_SLOW] = "slow",
    [SYMPTOM_UNFINISHED] = "unfinished",
    [SYMPTOM_HANG] = "hang",
    [SYMPTOM_HARD_FAILURE] = "hard-failure",
    [SYMPTOM_WRONG_DATA] = "wrong-data",
    [SYMPTOM_WRONG_DATA_ONCE] = "wrong-data-once",
    [SYMPTOM_START_FAILS_REPEATEDLY] = "start-fails-repeatedly",
    [SYMPTOM_ON_MOST_NODES] = "on-most-nodes",
    [SYMPTOM_WITHIN_PEER_SPREAD] = "within-peer-spread",
    [SYMPTOM_BETWEEN_PASSED_NODES] = "between-passed-nodes",
    [SYMPTOM_THRESHOLD_ATTAINABLE] = "threshold-attainable",
    [SYMPTOM_UPLINK_SLOW] = "uplink-slow",
    [SYMPTOM_LOG_ONLY] = "log-only",
};

const char *get_symptom_name(enum symptom symptom)
{
    return symptom_names[symptom];
}

enum symptom find_symptom(const char *name)
{
    for (enum symptom symptom = SYMPTOM_NONE + 1; symptom < SYMPTOM_COUNT; symptom++)
        if (strcmp(symptom_names[symptom], name) == 0)
            return symptom;
    return SYMPTOM_NONE;
}
