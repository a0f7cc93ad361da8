/* Symptoms: observed boolean facts about a node or a failure. The table in
 * policy/analysis/causes.c maps a set of symptoms to a cause.
 *
 * To add a symptom, add an enumerator here and its name in symptom.c. Their number is not limited,
 * and their order is arbitrary, because they are serialized by name. */
#pragma once

#include <stdint.h>

#include "common/schema.h"

enum symptom {
    SYMPTOM_NONE, /* fills the unused items of an array of symptoms; never in a set */

    /* From a worker's typed error or from NCCL's log. */
    SYMPTOM_NO_LIBRARY,         /* libnccl, libcuda or NVML could not be loaded */
    SYMPTOM_FABRIC_NOT_READY,   /* the NVLink fabric manager has not initialized the GPU */
    SYMPTOM_FABRIC_STARTING,    /* it is still doing so, shortly after a boot */
    SYMPTOM_DRIVER_MISMATCH,    /* the kernel module and the driver libraries differ in version */
    SYMPTOM_GPU_MISSING,        /* the driver does not list an allocated GPU, or has lost it */
    SYMPTOM_GPU_FAULT,          /* a CUDA error that indicates a faulty or resetting GPU */
    SYMPTOM_ECC,                /* uncorrectable memory errors */
    SYMPTOM_COMPUTE_PROHIBITED, /* the GPU's compute mode allows no process to use it */
    SYMPTOM_WORKER_CRASHED,     /* a worker process ended unexpectedly */
    SYMPTOM_NVLINK_ERROR,       /* an uncorrectable NVLink error */
    SYMPTOM_OUT_OF_MEMORY,      /* a GPU memory allocation failed */
    SYMPTOM_HOST_RESOURCES_EXHAUSTED, /* host memory, /dev/shm, file descriptors or threads */
    SYMPTOM_NVLS_IN_USE,              /* NCCL uses NVLink SHARP (NVLS) */
    SYMPTOM_NVLS_ERROR,               /* the setup of NVLS failed */
    SYMPTOM_SHARP_NO_RESOURCE,        /* InfiniBand SHARP had no free resources */
    SYMPTOM_SOCKETS,                  /* NCCL uses TCP sockets */
    SYMPTOM_NO_RDMA_DEVICE,           /* NCCL found no RDMA device */
    SYMPTOM_VIRTUAL_INTERFACE,        /* NCCL chose an interface that reaches no other node */
    SYMPTOM_NO_INTERFACE,             /* NCCL found no socket interface */
    SYMPTOM_GDR_IN_USE,               /* a connection uses GPUDirect RDMA (GDR) */
    SYMPTOM_GDR_DISABLED,             /* NCCL disabled GDR */
    SYMPTOM_IB_LOCAL_ERROR,           /* a completion with a local protection error */
    SYMPTOM_IB_TIMEOUT,               /* a completion with "retry count exceeded" */
    SYMPTOM_IB_BAD_GID,               /* ibv_modify_qp() failed */
    SYMPTOM_IB_PORT_EVENT,            /* an asynchronous port error */
    SYMPTOM_NIC_OPEN_FAILED,          /* NCCL could not open an RDMA device */
    SYMPTOM_MEMLOCK,                  /* memory could not be registered with the NIC */
    SYMPTOM_NO_FABRIC_DOMAIN,         /* libfabric could not open a NIC */
    SYMPTOM_NO_IMEX,                  /* multi-node NVLink has no IMEX channel */
    SYMPTOM_IMEX_IN_USE,              /* NCCL has exported and imported memory through IMEX */
    SYMPTOM_NVLINK_UNUSED,            /* NCCL used the NICs in the test of multi-node NVLink */
    SYMPTOM_VERSION_MISMATCH,         /* NCCL rejected a peer's version */
    SYMPTOM_TOPOLOGY_FILE,            /* the site has set NCCL_TOPO_FILE */

    /* From the inventory of one node. */
    SYMPTOM_RDMA_PORT_ACTIVE, /* at least one RDMA port is active */
    SYMPTOM_CXI_NIC,          /* the node has a Slingshot NIC */
    SYMPTOM_IOMMU,            /* the IOMMU translates DMA addresses */
    SYMPTOM_GPU_IN_USE,       /* another process uses an allocated GPU */
    SYMPTOM_THROTTLED,        /* thermal or power slowdown of a GPU */
    SYMPTOM_NO_PERSISTENCE,   /* persistence mode is off, so each start initializes the GPU */
    SYMPTOM_SLOW_START,       /* a start of the workers hung or took unusually long */

    /* From the comparison with the inventories of other nodes, and with the node's history. */
    SYMPTOM_PCIE_NARROW,               /* a GPU has fewer PCIe lanes than on most peers */
    SYMPTOM_NVLINK_DOWN,               /* a GPU has fewer active NVLinks than on most peers */
    SYMPTOM_NIC_MISSING,               /* a rail's NIC is absent, or NCCL cannot use it */
    SYMPTOM_PORT_DOWN,                 /* a rail's NIC has no active port */
    SYMPTOM_SWITCH_DOWN,               /* nor has it on the other nodes of its switch */
    SYMPTOM_PORT_SLOW,                 /* a rail's NIC has a lower rate */
    SYMPTOM_NIC_PCIE_SLOW,             /* a rail's NIC has a narrower or slower PCIe link */
    SYMPTOM_NIC_DEGRADED,              /* a NIC has one of these defects, but it proves no fault */
    SYMPTOM_NIC_BYPASSED,              /* NCCL routed a rail around a NIC without a defect */
    SYMPTOM_SOCKETS_UNLIKE_PEERS,      /* TCP sockets, while most peers use RDMA */
    SYMPTOM_NO_GDR_UNLIKE_PEERS,       /* no GDR, while most peers use it */
    SYMPTOM_NO_IMEX_UNLIKE_PEERS,      /* IMEX fails, while it works on most peers */
    SYMPTOM_NCCL_VERSION_UNLIKE_PEERS, /* not the NCCL version of most peers */
    SYMPTOM_MIXED_MODELS,              /* the job has several GPU models */
    SYMPTOM_MIXED_VERSIONS,            /* the job has several NCCL or driver versions */

    /* From a retry that succeeded with one NCCL feature disabled. */
    SYMPTOM_WORKS_WITHOUT_NVLS,
    SYMPTOM_WORKS_WITHOUT_P2P,
    SYMPTOM_WORKS_WITHOUT_GDR,
    SYMPTOM_WORKS_WITH_RING_SIMPLE, /* with NCCL_ALGO=Ring and NCCL_PROTO=Simple */

    /* From the comparison with baselines. */
    SYMPTOM_BELOW_BASELINE,    /* the node is slower than its baseline */
    SYMPTOM_SHARED_REGRESSION, /* most nodes are slower than their baselines */

    /* The location of a failure. */
    SYMPTOM_AT_START,            /* while the workers started */
    SYMPTOM_ON_ONE_GPU,          /* in a test of a single GPU; implies SYMPTOM_INTRA_NODE */
    SYMPTOM_INTRA_NODE,          /* in a trial of a single node */
    SYMPTOM_ON_RAIL,             /* in the rail test */
    SYMPTOM_ON_CONCURRENT_RAILS, /* in the round of all rails together */
    SYMPTOM_ON_NVLINK_PAIR,      /* between two nodes of one NVLink clique */
    SYMPTOM_IN_COLLECTIVE,       /* in a collective of several nodes */

    /* The type of a failure. */
    SYMPTOM_SLOW, /* the trial completed, but below its limit */
    SYMPTOM_HANG,
    SYMPTOM_UNFINISHED,   /* the deadline ended a trial that had taken far longer than its peers */
    SYMPTOM_HARD_FAILURE, /* a hang, an error or wrong data */
    SYMPTOM_WRONG_DATA,
    SYMPTOM_WRONG_DATA_ONCE, /* wrong data that a repeat did not reproduce */

    /* The extent of a failure. */
    SYMPTOM_START_FAILS_REPEATEDLY, /* also in the node's previous checks */
    SYMPTOM_ON_MOST_NODES,          /* more than half of the nodes have it */
    SYMPTOM_WITHIN_PEER_SPREAD,     /* the value is within the spread of peers that passed */
    SYMPTOM_BETWEEN_PASSED_NODES,   /* all its nodes passed their own tests */
    SYMPTOM_THRESHOLD_ATTAINABLE,   /* nodes of the job have met the missed threshold */
    SYMPTOM_UPLINK_SLOW,            /* nodes are slow across leaf switches, but not within them */

    /* The only input is an nccl-tests log: there is no inventory, peer or retry. */
    SYMPTOM_LOG_ONLY,

    SYMPTOM_COUNT,
};

enum {
    SYMPTOMS_PER_WORD = 64,
    SYMPTOM_WORD_COUNT = (SYMPTOM_COUNT + SYMPTOMS_PER_WORD - 1) / SYMPTOMS_PER_WORD,
};

/* A set of symptoms, passed by value. A zeroed set is empty. Use only the functions below on it. */
typedef struct {
    uint64_t words[SYMPTOM_WORD_COUNT];
} symptom_set;

/* Yields the set of its arguments, as in SYMPTOM_SET(SYMPTOM_SLOW, SYMPTOM_ON_RAIL). It is not a
 * constant expression. */
#define SYMPTOM_SET(...)                                                                           \
    create_symptom_set((const enum symptom[]){__VA_ARGS__},                                        \
                       COUNT_OF(((const enum symptom[]){__VA_ARGS__})))

/* Describes a symptom_set member in a schema. It is written as an array of names, and an unknown
 * name is a decoding error. */
#define SYMPTOM_SET_FIELD(key, member, ...)                                                        \
    CUSTOM_FIELD(key, member, &symptom_set_codec, __VA_ARGS__)
extern const struct field_codec symptom_set_codec;

/* Returns the serialized name of `symptom`, a static string such as "gpu-missing". `symptom` must
 * be above SYMPTOM_NONE and below SYMPTOM_COUNT. */
const char *get_symptom_name(enum symptom symptom);

/* Returns the symptom that has `name`, or SYMPTOM_NONE. */
enum symptom find_symptom(const char *name);

/* Returns true if `set` contains `symptom`. */
static inline bool symptom_set_contains(symptom_set set, enum symptom symptom)
{
    return (set.words[symptom / SYMPTOMS_PER_WORD] >> (symptom % SYMPTOMS_PER_WORD)) & 1;
}

/* Adds `symptom` to `*set`. Does nothing for SYMPTOM_NONE. */
static inline void symptom_set_add(symptom_set *set, enum symptom symptom)
{
    if (symptom != SYMPTOM_NONE)
        set->words[symptom / SYMPTOMS_PER_WORD] |= UINT64_C(1) << (symptom % SYMPTOMS_PER_WORD);
}

/* Returns the set of the `count` items of `symptoms`, without SYMPTOM_NONE. */
static inline symptom_set create_symptom_set(const enum symptom *symptoms, size_t count)
{
    symptom_set set = {};
    for (size_t i = 0; i < count; i++)
        symptom_set_add(&set, symptoms[i]);
    return set;
}

/* Returns the symptoms that are in `first` or in `second`. */
static inline symptom_set symptom_set_union(symptom_set first, symptom_set second)
{
    for (int i = 0; i < SYMPTOM_WORD_COUNT; i++)
        first.words[i] |= second.words[i];
    return first;
}

/* Returns the symptoms that are in both `first` and `second`. */
static inline symptom_set symptom_set_intersection(symptom_set first, symptom_set second)
{
    for (int i = 0; i < SYMPTOM_WORD_COUNT; i++)
        first.words[i] &= second.words[i];
    return first;
}

/* Returns the symptoms that are in `first` and not in `second`. */
static inline symptom_set symptom_set_difference(symptom_set first, symptom_set second)
{
    for (int i = 0; i < SYMPTOM_WORD_COUNT; i++)
        first.words[i] &= ~second.words[i];
    return first;
}

/* Returns true if `set` contains no symptom. */
static inline bool symptom_set_is_empty(symptom_set set)
{
    for (int i = 0; i < SYMPTOM_WORD_COUNT; i++)
        if (set.words[i])
            return false;
    return true;
}

/* Adds the symptoms of `other` to `*set`. */
static inline void symptom_set_add_all(symptom_set *set, symptom_set other)
{
    *set = symptom_set_union(*set, other);
}

/* Removes the symptoms of `other` from `*set`. */
static inline void symptom_set_remove_all(symptom_set *set, symptom_set other)
{
    *set = symptom_set_difference(*set, other);
}

/* Returns true if `set` contains at least one symptom of `other`. */
static inline bool symptom_set_contains_any(symptom_set set, symptom_set other)
{
    return !symptom_set_is_empty(symptom_set_intersection(set, other));
}

/* Returns true if `set` contains every symptom of `other`. */
static inline bool symptom_set_contains_all(symptom_set set, symptom_set other)
{
    return symptom_set_is_empty(symptom_set_difference(other, set));
}

/* Returns true if `first` and `second` contain the same symptoms. */
static inline bool symptom_set_equals(symptom_set first, symptom_set second)
{
    return symptom_set_contains_all(first, second) && symptom_set_contains_all(second, first);
}
