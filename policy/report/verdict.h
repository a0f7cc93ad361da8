/* The verdict on a finished check: the flagged nodes, the findings, and the fault domain. */
#pragma once

#include "policy/analysis/check_analysis.h"

/* In ascending severity. */
enum verdict_kind { VERDICT_PASS, VERDICT_SKIPPED, VERDICT_UNKNOWN, VERDICT_FAIL };

/* Where a fault is. In ascending precedence: a verdict has the highest among its failures. */
enum fault_domain {
    FAULT_DOMAIN_NONE,
    FAULT_DOMAIN_SITE,       /* a setting, or a fault that most nodes share */
    FAULT_DOMAIN_FABRIC,     /* the paths between nodes that passed */
    FAULT_DOMAIN_UNRESOLVED, /* there are suspects, and no faulty node */
    FAULT_DOMAIN_NODE,       /* there is a faulty node */
};

/* Each is indexed by its enum, and ends with null. */
extern const char *const verdict_names[];
extern const char *const fault_domain_names[];

/* A threshold that a node, or most nodes of a job, missed. Values are in the unit of the test's
 * metric. */
struct missed_threshold {
    enum test test;
    uint64_t bytes;
    double threshold;  /* 0 if no threshold was missed; the other members are then not set */
    double best_value; /* the highest among the nodes that missed it */
    /* No node of that hardware type in the job has met it, in this check or in its history. */
    bool is_never_met;
};

/* A node that is faulty or a suspect. */
struct flagged_node {
    int node_index;
    enum stage stage; /* that failed; STAGE_START also stands for the inventory */
    bool is_faulty;
    bool is_only_slow;   /* no hard failure or inventory fault flagged it */
    const char *rule_id; /* of the rule that flagged it; static */
    const struct cause *cause;
    int slurm_gpu_index;            /* or NO_INDEX */
    const char *nic_name;           /* or null; the check or its analysis owns it */
    char *reason;                   /* short enough for sinfo */
    char *evidence;                 /* the measurements, for the job's output */
    struct strings reference_peers; /* the names of those that it failed with */
    struct strings failed_peers;    /* the same, with those that have not passed with others */
    struct missed_threshold threshold_miss; /* set if it is only slow, and below a threshold */
};

/* A cause that flags no node. */
struct finding {
    const struct cause *cause;
    /* That of `cause`, but OWNER_SITE if a cause of nodes explains a failure and flags none. */
    enum cause_owner owner;
    struct strings node_names;   /* where it was observed; may be empty */
    struct strings switch_names; /* whose uplinks it is about; may be empty */
    struct strings details; /* one line for each node, such as "n2: mlx5_3 is down"; may be empty */
    bool explains_verdict;  /* otherwise it is only a warning */
};

struct verdict {
    enum verdict_kind kind;
    enum fault_domain fault_domain;
    /* The rule that gave `kind`, `fault_domain` and `summary`; static. Null for VERDICT_PASS. */
    const char *rule_id;
    bool has_hard_failure; /* a failure was a hang, an error or wrong data */
    bool is_below_user_threshold;
    char *summary;
    struct flagged_node *flagged_nodes;
    int flagged_node_count;
    struct finding *findings;
    int finding_count;
    struct missed_threshold *shared_misses; /* the thresholds that most nodes missed */
    int shared_miss_count;
};

/* Frees what `flagged_node` owns. */
void flagged_node_free(struct flagged_node *flagged_node);

/* Frees what `verdict` owns. */
void verdict_free(struct verdict *verdict);
