/* What earlier checks have found about one node. policy/history/ derives it from the node's
 * history. Times are seconds since the epoch. */
#pragma once

#include "common/schema.h"
#include "common/string_list.h"
#include "policy/model/stage.h"
#include "policy/model/test.h"

/* The checks that have flagged a node in one stage, since it last passed that stage or was found
 * faulty. A pass counts only if it had the GPUs that the failure was isolated to. */
struct prior_failure {
    enum stage stage;
    int slurm_gpu_index; /* negative if the failure was not isolated to one GPU or rail */
    int check_count;     /* retest jobs included */
    int user_job_count;  /* the part of `check_count` that was not retest jobs */
    bool is_only_slow;   /* none of those checks had a hard failure */
    int64_t first_time, last_time;
    struct strings reference_peers; /* of all those checks, each name once */
};

/* The highest value that a node has measured, on any rail, in the unit of the test's metric. For
 * a collective, only jobs of two or more nodes count. */
struct prior_best {
    enum test test;
    uint64_t bytes;
    double value;
};

/* The highest values that one NIC has had recently. A number is 0 if it is unknown. */
struct prior_nic {
    char *name;
    char *pci_address;      /* null if it is unknown */
    bool has_carried_rail;  /* NCCL has used it for a rail while the node was healthy */
    double rate_gbps;       /* gigabits per second */
    int pcie_width;         /* lanes */
    double pcie_speed_gtps; /* gigatransfers per second */
};

/* It owns all that it points to. A zeroed one is that of a node without a history. */
struct prior_results {
    /* The latest consecutive checks in which the node's workers did not start, for any cause. */
    int failed_start_count;
    struct prior_failure *failures;
    int failure_count;
    struct prior_best *best_values;
    int best_value_count;
    struct prior_nic *nics;
    int nic_count;
};

extern const struct schema prior_results_schema;
extern const struct schema prior_failure_schema;
extern const struct schema prior_best_schema;
extern const struct schema prior_nic_schema;

/* Frees all that `results` owns, and zeroes it. */
void prior_results_free(struct prior_results *results);

/* Returns the highest value of `test` at `bytes` in `results`, or 0 if there is none. */
double get_prior_best_value(const struct prior_results *results, enum test test, uint64_t bytes);

/* Returns true if `nic` has `pci_address` or, if either address is null, `name`. Names shift when
 * a NIC disappears. */
bool is_same_nic(const struct prior_nic *nic, const char *name, const char *pci_address);

/* Returns the NIC of `results` for which is_same_nic() holds, or null. */
const struct prior_nic *find_prior_nic(const struct prior_results *results, const char *name,
                                       const char *pci_address);
