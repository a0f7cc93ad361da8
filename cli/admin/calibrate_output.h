/* The result of `nccl-check calibrate`, and its text and JSON forms. */
#pragma once

#include "policy/report/calibration.h"

/* The result for the nodes of one hardware type. It owns all that it points to. */
struct hardware_calibration {
    char *nodelist;       /* the measured nodes, without the outliers */
    int node_count;       /* in `nodelist` */
    int total_node_count; /* of this hardware type in the partition */
    /* Of the first measured node; null or 0 if no check has passed. */
    char *gpu_model, *nccl_version, *network;
    int gpus_per_node;
    struct flagged_entry *outliers;
    int outlier_count;
    struct node_group_list fabric_groups; /* empty unless the fabric is split */
    struct proposed_threshold_list thresholds;
    char *error_message; /* why there are no thresholds, or null */
};

/* It owns all that it points to. */
struct partition_calibration {
    char *partition;
    bool has_mixed_hardware; /* each directive must then name its hardware type */
    struct hardware_calibration *hardware_types;
    int hardware_type_count;
};

/* Prints `calibration` on standard output, and logs the error of each hardware type that has one.
 * The text has only directives and comments, so that it can be appended to slurm.conf. With
 * `as_json`, prints JSON that has those lines too. */
void print_calibration(const struct partition_calibration *calibration, bool as_json);

/* Frees all that `calibration` owns, and zeroes it. */
void partition_calibration_free(struct partition_calibration *calibration);
