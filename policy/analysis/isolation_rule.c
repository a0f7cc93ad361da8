/* The ids of the fault isolation rules. Reports store them, so an id must not change. */
#include "policy/analysis/isolation_rule.h"

static const char *const rule_ids[RULE_COUNT] = {
    [RULE_START_FAILS_REPEATEDLY] = "start-fails-repeatedly",
    [RULE_START_INCONCLUSIVE] = "start-inconclusive",
    [RULE_START_HANG] = "start-hang",
    [RULE_START_WITHOUT_PEER] = "start-without-peer",
    [RULE_START_FAILURE] = "start-failure",
    [RULE_UPLINK_LOAD] = "uplink-load",
    [RULE_SINGLE_FAILURE] = "single-failure",
    [RULE_WITHIN_PEER_SPREAD] = "within-peer-spread",
    [RULE_REGRESSION_LIKE_PEERS] = "regression-like-peers",
    [RULE_TOO_FEW_TRIALS] = "too-few-trials",
    [RULE_TOO_FEW_PEERS] = "too-few-peers",
    [RULE_INTRA_NODE_FAILURE] = "intra-node-failure",
    [RULE_UPLINK_NOT_EXCLUDED] = "uplink-not-excluded",
    [RULE_PAIR_HARD_FAILURE] = "pair-hard-failure",
    [RULE_SMALL_SHORTFALL] = "small-shortfall",
    [RULE_REGRESSION_POSSIBLY_SHARED] = "regression-possibly-shared",
    [RULE_PAIR_SLOW] = "pair-slow",
    [RULE_INVENTORY_UNCONFIRMED] = "inventory-unconfirmed",
    [RULE_UNREPEATED_FAILURE] = "unrepeated-failure",
    [RULE_SHORTENED_CHECK] = "shortened-check",
    [RULE_UNFINISHED_TRIAL] = "unfinished-trial",
    [RULE_INVENTORY_FAULT] = "inventory-fault",
    [RULE_THREE_NODE_JOB] = "three-node-job",
    [RULE_MOST_BELOW_THRESHOLD] = "most-below-threshold",
    [RULE_SWITCH_DOWN] = "switch-down",
    [RULE_CLIQUE_FAILURE] = "clique-failure",
    [RULE_SLOW_UPLINK] = "slow-uplink",
    [RULE_PATH_FAILURE] = "path-failure",
    [RULE_COLLECTIVE_FAILURE] = "collective-failure",
    [RULE_SMALL_JOB_COLLECTIVE] = "small-job-collective",
    [RULE_USER_THRESHOLD] = "user-threshold",
    [RULE_INCOMPLETE_CHECK] = "incomplete-check",
    [RULE_MOST_NODES_FAIL] = "most-nodes-fail",
    [RULE_EXTERNAL_CAUSE] = "external-cause",
};

const char *get_rule_id(enum isolation_rule rule)
{
    return rule_ids[rule];
}
