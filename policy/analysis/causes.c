/* The table of causes. The first row that matches a set of symptoms names its cause, so specific
 * rows come before general ones. A unit test checks that no row is hidden by an earlier one.
 *
 * To add a cause, add a row here and list its id in docs/verdicts.md. If it needs a new symptom,
 * add that to policy/model/symptom.[ch], and detect it, for example by a pattern in nccl_log.c. */
#include "policy/analysis/causes.h"

#include "common/alloc.h"

const char *const owner_names[] = {"node", "fabric", "site", "check", nullptr};

/* Texts that several rows share. Each *_TEXTS is a description and a remediation. */
#define GPU_UNUSABLE_TEXTS                                                                         \
    "CUDA cannot use a GPU", "look for Xid in the kernel log; reset the GPU, or reboot"
#define NVLS_TEXTS                                                                                 \
    "NVLink SHARP (NVLS) fails, as it does after a restart of the fabric manager",                 \
        "stop the fabric manager, reset the GPUs, and start it again"
#define ACS_TEXTS                                                                                  \
    "GPUDirect RDMA fails inside the node", "disable PCIe ACS, and check the IOMMU's mode"
#define NCCL_VERSION_TEXTS                                                                         \
    "NCCL's version differs between the nodes", "install the same NCCL on every node"
#define GDR_OFF_TEXTS                                                                              \
    "GPUDirect RDMA is off", "load nvidia-peermem, or use an NCCL and driver with DMA-BUF"
#define CXI_SERVICE_TEXTS                                                                          \
    "libfabric cannot open the Slingshot NICs without a CXI service",                              \
        "enable the default service with cxi_service, or create one for the user nccl-check"
#define RUN_HANGS_DESCRIPTION                                                                      \
    "the run did not finish: it hung or was killed, or the log is truncated"
#define FABRIC_SLOW_DESCRIPTION "each node is healthy, but the paths between them are slow"
#define FULL_CHECK_REMEDIATION "run srun --nccl-check=full on these nodes to find the faulty one"

/* Columns: id, owner, effect; required symptoms, excluded symptoms; description, remediation. */
// clang-format off
const struct cause causes[] = {
    /* The GPUs and their driver */
    {"start-failed-repeatedly", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_START_FAILS_REPEATEDLY}, {},
     "its GPUs were unusable in consecutive checks",
     "see nvidia-smi for the compute mode and free memory, and the kernel log"},
    {"test-unfinished", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_UNFINISHED}, {},
     "a test took far longer than usual, and the check's time ran out",
     "see the result of its retest job"},
    {"no-library", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NO_LIBRARY, SYMPTOM_AT_START}, {},
     "a library could not be loaded",
     "install it, or name its directory with #NcclCheck Env=LD_LIBRARY_PATH=DIR"},
    {"fabric-starting", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_FABRIC_STARTING}, {},
     "the NVLink fabric is still starting after a boot",
     "start slurmd only after nvidia-smi -q shows the fabric as completed"},
    {"fabric-manager", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_FABRIC_NOT_READY, SYMPTOM_HARD_FAILURE}, {},
     "the NVLink fabric is not ready", "start nvidia-fabricmanager, and read its log"},
    {"driver-mismatch", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_DRIVER_MISMATCH, SYMPTOM_HARD_FAILURE}, {},
     "the NVIDIA kernel module and its libraries differ in version", "reboot the node"},
    {"gpu-missing", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_GPU_MISSING, SYMPTOM_HARD_FAILURE}, {},
     "a GPU is missing", "look for Xid 79 in the kernel log; power-cycle the node"},
    {"ecc", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_ECC}, {},
     "a GPU has uncorrected memory errors", "reset the GPU; replace it if the errors recur"},
    {"nvlink-error", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NVLINK_ERROR, SYMPTOM_HARD_FAILURE}, {},
     "an NVLink had an uncorrectable error", "look for Xid in the kernel log, and reboot"},
    {"no-persistence", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NO_PERSISTENCE, SYMPTOM_AT_START, SYMPTOM_HANG}, {},
     "the GPUs start slowly, because persistence mode is off",
     "start nvidia-persistenced"},
    {"start-hang", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_AT_START, SYMPTOM_HANG}, {},
     "the GPU driver does not respond", "look for Xid in the kernel log, and reboot"},
    {"cxi-service", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_AT_START, SYMPTOM_NO_FABRIC_DOMAIN, SYMPTOM_CXI_NIC}, {},
     CXI_SERVICE_TEXTS},
    {"no-interface", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_AT_START, SYMPTOM_NO_INTERFACE}, {},
     "NCCL found no network interface", "correct NCCL_SOCKET_IFNAME in the check's Env"},
    {"gpu-in-use", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_GPU_IN_USE}, {},
     "another process is using the job's GPU", "terminate it; nvidia-smi lists it"},
    {"gpu-memory", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_OUT_OF_MEMORY}, {SYMPTOM_SLOW},
     "the GPU has too little free memory",
     "terminate the process that holds it, or use a smaller Size"},
    {"host-resources", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_HOST_RESOURCES_EXHAUSTED, SYMPTOM_HARD_FAILURE}, {SYMPTOM_MEMLOCK},
     "NCCL ran out of host memory, file descriptors or threads",
     "check free memory, the limits on open files and processes, and /dev/shm"},
    {"gpu-unusable", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_GPU_FAULT, SYMPTOM_AT_START, SYMPTOM_HARD_FAILURE}, {},
     GPU_UNUSABLE_TEXTS},
    {"start-failed", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_AT_START}, {},
     "the check could not start on a GPU",
     "make sure that the user nccl-check can run CUDA programs on the node"},

    /* An inventory that differs from those of peers */
    {"nvlink-down", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_NVLINK_DOWN}, {},
     "a GPU has fewer NVLinks up than its peers", "see nvidia-smi nvlink -s; reset the GPUs"},
    {"pcie-narrow", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_PCIE_NARROW}, {},
     "a GPU's PCIe link is narrower than its peers'", "reseat the GPU or its riser"},
    {"switch-down", OWNER_FABRIC, CAUSE_FAILS_NODE,
     {SYMPTOM_SWITCH_DOWN}, {},
     "the same port is down on several nodes of one switch",
     "check that leaf switch, its cables to these nodes, and the subnet manager"},
    {"port-down", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_PORT_DOWN}, {},
     "a port that its peers use is down", "check the cable and the switch port; see ibstat"},
    {"nic-missing", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_NIC_MISSING}, {},
     "NCCL finds fewer NICs than on its peers", "see lspci, ibstat, and /dev/infiniband's modes"},
    {"port-slow", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_PORT_SLOW}, {},
     "a port runs at a lower rate than its peers'", "reseat or replace the cable; see ibstat"},
    {"nic-pcie-slow", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_NIC_PCIE_SLOW}, {},
     "a NIC's PCIe link is narrower or slower than its peers'",
     "reseat the NIC or its riser; see lspci -vv"},
    {"alone-on-sockets", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_SOCKETS_UNLIKE_PEERS}, {},
     "it uses TCP sockets where its peers use RDMA",
     "check its RDMA driver, libibverbs and network plugin"},
    {"imex", OWNER_NODE, CAUSE_FAILS_NODE,
     {SYMPTOM_NO_IMEX_UNLIKE_PEERS}, {},
     "IMEX fails, although it works on its peers",
     "start nvidia-imex; see nvidia-imex-ctl -N, and /dev/nvidia-caps-imex-channels"},
    {"nccl-version", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NCCL_VERSION_UNLIKE_PEERS, SYMPTOM_HARD_FAILURE}, {SYMPTOM_INTRA_NODE},
     NCCL_VERSION_TEXTS},

    /* Failures with a known signature */
    {"nvls", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_WORKS_WITHOUT_NVLS}, {},
     NVLS_TEXTS},
    {"nvls", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NVLS_ERROR, SYMPTOM_INTRA_NODE}, {},
     NVLS_TEXTS},
    {"iommu-p2p", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_WORKS_WITHOUT_P2P, SYMPTOM_IOMMU}, {},
     "peer-to-peer copies fail under the IOMMU, and the test passes with P2P disabled",
     "boot with iommu=pt or with the IOMMU off, and disable PCIe ACS"},
    {"p2p", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_WORKS_WITHOUT_P2P}, {},
     "peer-to-peer copies fail, and the test passes with P2P disabled",
     "disable the IOMMU and PCIe ACS; look for Xid in the kernel log"},
    {"acs", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_WORKS_WITHOUT_GDR}, {},
     ACS_TEXTS},
    {"acs", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_IB_LOCAL_ERROR, SYMPTOM_HARD_FAILURE}, {},
     ACS_TEXTS},
    {"gdr-off", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NO_GDR_UNLIKE_PEERS, SYMPTOM_SLOW, SYMPTOM_ON_RAIL}, {},
     "it lacks GPUDirect RDMA, which its peers have", "load nvidia-peermem"},
    {"cxi-service", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_NO_FABRIC_DOMAIN, SYMPTOM_CXI_NIC}, {SYMPTOM_INTRA_NODE},
     CXI_SERVICE_TEXTS},
    {"memlock", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_MEMLOCK, SYMPTOM_HARD_FAILURE}, {},
     "memory could not be registered with the NIC",
     "set LimitMEMLOCK=infinity for slurmd, and PropagateResourceLimitsExcept=MEMLOCK"},
    {"imex", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NO_IMEX, SYMPTOM_HARD_FAILURE}, {},
     "multi-node NVLink has no IMEX channel",
     "set Env=NCCL_MNNVL_ENABLE=0, or create a channel before the check, with gate=script"},
    {"wrong-interface", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_VIRTUAL_INTERFACE}, {SYMPTOM_INTRA_NODE},
     "NCCL chose an interface that reaches no other node, such as docker0 or a veth",
     "name the right one with #NcclCheck Env=NCCL_SOCKET_IFNAME=NAME"},
    {"mixed-models-tuning", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_MIXED_MODELS, SYMPTOM_WORKS_WITH_RING_SIMPLE}, {},
     "different GPU models choose different algorithms; Ring with Simple works",
     "select one model with --constraint, or set NCCL_ALGO=Ring NCCL_PROTO=Simple"},
    {"nic-unopened", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_NIC_OPEN_FAILED, SYMPTOM_HARD_FAILURE}, {SYMPTOM_INTRA_NODE},
     "NCCL could not open a NIC", "check the modes of /dev/infiniband, and the NIC's driver"},
    {"link-flap", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_IB_PORT_EVENT, SYMPTOM_ON_RAIL}, {},
     "a port went down during the test", "check the cable and the switch port"},
    {"throttled", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_THROTTLED, SYMPTOM_SLOW}, {SYMPTOM_ON_MOST_NODES},
     "a GPU is slowed by heat or by its power supply", "see nvidia-smi -q -d PERFORMANCE"},

    /* Settings and faults that many nodes share */
    {"nccl-version", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_VERSION_MISMATCH, SYMPTOM_HARD_FAILURE}, {},
     NCCL_VERSION_TEXTS},
    {"roce-gid", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_IB_BAD_GID, SYMPTOM_ON_MOST_NODES}, {},
     "RDMA connections cannot be set up", "unset or correct NCCL_IB_GID_INDEX"},
    {"ib-timeout", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_IB_TIMEOUT, SYMPTOM_ON_MOST_NODES}, {},
     "RDMA packets get no response", "check the RoCE GID index, the MTU, and the routing"},
    {"sockets", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_SOCKETS, SYMPTOM_RDMA_PORT_ACTIVE},
     {SYMPTOM_SOCKETS_UNLIKE_PEERS, SYMPTOM_INTRA_NODE},
     "NCCL fell back to TCP sockets although RDMA ports are active",
     "install libibverbs and any network plugin, and give the plugin's path with Env"},
    {"gdr-off", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_GDR_DISABLED, SYMPTOM_SLOW, SYMPTOM_ON_MOST_NODES},
     {SYMPTOM_GDR_IN_USE, SYMPTOM_SOCKETS, SYMPTOM_INTRA_NODE},
     GDR_OFF_TEXTS},
    {"uplink-slow", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_UPLINK_SLOW}, {},
     "traffic is slow between leaf switches, but not within them",
     "check the uplinks of the switch for links that are down, degraded or congested"},
    {"shared-change", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_SLOW, SYMPTOM_ON_MOST_NODES, SYMPTOM_THRESHOLD_ATTAINABLE}, {},
     "most nodes are far below a threshold that has been met before",
     "look for a slow uplink, or a change to the driver, NCCL, Env or PCIe ACS"},
    {"topology-file", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_TOPOLOGY_FILE, SYMPTOM_SLOW, SYMPTOM_ON_MOST_NODES}, {},
     "most nodes are below the threshold, and NCCL_TOPO_FILE is set",
     "check that the file and the threshold match this hardware"},
    {"floor-too-high", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_SLOW, SYMPTOM_ON_MOST_NODES}, {},
     "most nodes are below the threshold",
     "lower the threshold, or look for a shared cause such as PCIe ACS or a setting in Env"},
    {"floor-within-spread", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_WITHIN_PEER_SPREAD}, {},
     "the threshold is within the spread of healthy nodes", "lower the threshold"},
    {"site-set-up", OWNER_SITE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_HARD_FAILURE, SYMPTOM_ON_MOST_NODES}, {},
     "most nodes fail in the same way",
     "check Env (above all NCCL_SOCKET_IFNAME), firewalls, and the MTU"},

    /* An nccl-tests log without other evidence */
    {"sockets", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_LOG_ONLY, SYMPTOM_SOCKETS}, {SYMPTOM_INTRA_NODE},
     "NCCL uses TCP sockets between the nodes",
     "if they have RDMA, install libibverbs and any network plugin"},
    {"gdr-off", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_LOG_ONLY, SYMPTOM_GDR_DISABLED},
     {SYMPTOM_GDR_IN_USE, SYMPTOM_SOCKETS, SYMPTOM_INTRA_NODE},
     GDR_OFF_TEXTS},
    {"wrong-data", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_LOG_ONLY, SYMPTOM_WRONG_DATA}, {},
     "the run returned wrong data", FULL_CHECK_REMEDIATION},
    {"run-hangs", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_LOG_ONLY, SYMPTOM_HANG, SYMPTOM_INTRA_NODE}, {},
     RUN_HANGS_DESCRIPTION,
     "if it works with NCCL_P2P_DISABLE=1, disable the IOMMU and PCIe ACS"},
    {"run-hangs", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_LOG_ONLY, SYMPTOM_HANG}, {},
     RUN_HANGS_DESCRIPTION,
     "check NCCL_SOCKET_IFNAME and firewalls; " FULL_CHECK_REMEDIATION},
    {"run-fails", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_LOG_ONLY, SYMPTOM_HARD_FAILURE}, {},
     "the run ends in an error; the rank that prints it is often not the faulty one",
     "repeat it with NCCL_DEBUG=INFO, or " FULL_CHECK_REMEDIATION},
    {"run-slow", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_LOG_ONLY, SYMPTOM_SLOW}, {SYMPTOM_INTRA_NODE},
     "the run is below its threshold, and one measurement identifies no node",
     FULL_CHECK_REMEDIATION},

    /* Failures without a more specific symptom */
    {"wrong-data", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_WRONG_DATA}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "it returns wrong data", "keep it out of service; test its GPUs and NICs"},
    {"wrong-data-once", OWNER_NODE, CAUSE_WARNS,
     {SYMPTOM_WRONG_DATA_ONCE}, {},
     "one run returned wrong data, and its repeat did not", "test these nodes' GPUs and NICs"},
    {"regression", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_BELOW_BASELINE, SYMPTOM_SLOW}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "it is slower than its baseline",
     "see nccl-check history for when that began; check its NIC, cables and PCIe links"},
    {"gpu-slow", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_ONE_GPU, SYMPTOM_SLOW}, {},
     "a GPU is slow", "see nvidia-smi -q -d PERFORMANCE, and the GPU's PCIe link"},
    {"gpu-unusable", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_ONE_GPU}, {},
     GPU_UNUSABLE_TEXTS},
    {"gpu-link-slow", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_INTRA_NODE, SYMPTOM_SLOW}, {},
     "communication between its GPUs is slow", "see nvidia-smi nvlink -e, and the PCIe links"},
    {"gpu-link-broken", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_INTRA_NODE}, {},
     "communication between its GPUs fails", "look for Xid in the kernel log, and reboot"},
    {"rail-slow", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_RAIL, SYMPTOM_SLOW}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "a rail is slow", "check the NIC, its PCIe link, its cable and its switch port"},
    {"rail-broken", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_RAIL}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "a rail carries no traffic", "check the NIC, its cable, its switch port, and the MTU"},
    {"concurrent-rails-slow", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_CONCURRENT_RAILS, SYMPTOM_SLOW}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "its rails are slow only when they run together",
     "check the PCIe switches, and whether two rails use one NIC"},
    {"concurrent-rails-broken", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_CONCURRENT_RAILS}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "its rails fail only when they run together",
     "look for PCIe errors in the kernel log; check the cooling of the NICs"},
    {"nvlink-switch", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_NVLINK_PAIR, SYMPTOM_BETWEEN_PASSED_NODES}, {},
     "NVLink fails or is slow between all nodes of one clique",
     "check the NVLink switches and IMEX of that clique"},
    {"nvlink-fabric-slow", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_NVLINK_PAIR, SYMPTOM_SLOW}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "NVLink to other nodes is slow",
     "see nvidia-smi nvlink -e, and the NVLink switches"},
    {"nvlink-fabric-broken", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_ON_NVLINK_PAIR}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "NVLink to other nodes fails",
     "see nvidia-imex-ctl -N, and look for Xid in the kernel log"},
    {"collective-failed", OWNER_NODE, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_IN_COLLECTIVE}, {SYMPTOM_BETWEEN_PASSED_NODES},
     "a collective fails although each rail works", "check the routes between rails, and NVLink"},
    {"sharp-no-resource", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_SHARP_NO_RESOURCE}, {SYMPTOM_HARD_FAILURE},
     "SHARP has no resources, so NCCL runs without it",
     "see sharp_am's log for jobs that hold its trees"},
    {"fabric-slow", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_BETWEEN_PASSED_NODES, SYMPTOM_SLOW, SYMPTOM_THRESHOLD_ATTAINABLE}, {},
     FABRIC_SLOW_DESCRIPTION,
     "look for congestion, routing collisions or a slow uplink"},
    {"fabric-slow", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_BETWEEN_PASSED_NODES, SYMPTOM_SLOW}, {},
     FABRIC_SLOW_DESCRIPTION,
     "look for congestion, routing collisions or a slow uplink, or lower the threshold"},
    {"fabric-broken", OWNER_FABRIC, CAUSE_EXPLAINS_FAILURE,
     {SYMPTOM_BETWEEN_PASSED_NODES}, {},
     "each node is healthy, but some cannot communicate with each other",
     "check the uplinks and the routing"},
    {"nic-degraded", OWNER_NODE, CAUSE_WARNS,
     {SYMPTOM_NIC_DEGRADED}, {},
     "a NIC is down or slower, compared with its peers or its history",
     "unless that is intended, check its cable and its PCIe link; see ibstat"},
    {"nic-bypassed", OWNER_NODE, CAUSE_WARNS,
     {SYMPTOM_NIC_BYPASSED}, {},
     "NCCL routes a rail around a NIC that its peers use",
     "compare NCCL_IB_HCA, the NIC's firmware and nvidia-smi topo -m with its peers'"},
    {"shared-change", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_SHARED_REGRESSION}, {SYMPTOM_HARD_FAILURE},
     "most nodes are slower than their baselines",
     "look for a change to the driver, NCCL, Env or the fabric"},
    {"mixed-models", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_MIXED_MODELS}, {},
     "the job has more than one GPU model", "select one model with --constraint"},
    {"no-persistence", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_NO_PERSISTENCE, SYMPTOM_SLOW_START}, {},
     "the GPUs start slowly, because persistence mode is off",
     "start nvidia-persistenced"},
    {"mixed-versions", OWNER_SITE, CAUSE_WARNS,
     {SYMPTOM_MIXED_VERSIONS}, {},
     "the nodes differ in their NCCL or driver version", "install the same on every node"},
    {"check-failed", OWNER_CHECK, CAUSE_EXPLAINS_FAILURE,
     {}, {},
     "the check could not finish", "see the report, and slurmd's log"},
};
// clang-format on

const size_t cause_count = COUNT_OF(causes);

symptom_set get_required_symptoms(const struct cause *cause)
{
    return create_symptom_set(cause->required, MAX_CAUSE_SYMPTOM_COUNT);
}

bool cause_matches(const struct cause *cause, symptom_set symptoms)
{
    for (int i = 0; i < MAX_CAUSE_SYMPTOM_COUNT && cause->required[i] != SYMPTOM_NONE; i++)
        if (!symptom_set_contains(symptoms, cause->required[i]))
            return false;
    return !symptom_set_contains_any(symptoms,
                                     create_symptom_set(cause->excluded, MAX_CAUSE_SYMPTOM_COUNT));
}

const struct cause *find_cause(symptom_set symptoms)
{
    const struct cause *cause = causes;
    while (!cause_matches(cause, symptoms))
        cause++;
    return cause;
}

const struct cause *find_node_failing_cause(symptom_set symptoms)
{
    for (size_t i = 0; i < cause_count; i++)
        if (causes[i].effect == CAUSE_FAILS_NODE && cause_matches(&causes[i], symptoms))
            return &causes[i];
    return nullptr;
}
