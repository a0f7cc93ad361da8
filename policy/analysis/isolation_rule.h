/* The rules of fault isolation. A report names the rule that flagged each node and the rule that
 * determined the verdict. docs/fault-isolation.md describes them for administrators.
 *
 * Each group below is applied by an ordered table in the file that its comment names. */
#pragma once

enum isolation_rule {
    RULE_NONE,

    /* A node whose workers did not start: start_analysis.c */
    RULE_START_FAILS_REPEATEDLY,
    RULE_START_INCONCLUSIVE,
    RULE_START_HANG,
    RULE_START_WITHOUT_PEER,
    RULE_START_FAILURE,

    /* A node that has only failed trials on one rail of a stage: stage_rules.c */
    RULE_UPLINK_LOAD,
    RULE_SINGLE_FAILURE,
    RULE_WITHIN_PEER_SPREAD,
    RULE_REGRESSION_LIKE_PEERS,
    RULE_TOO_FEW_TRIALS,
    RULE_TOO_FEW_PEERS,
    RULE_INTRA_NODE_FAILURE,
    RULE_UPLINK_NOT_EXCLUDED,
    RULE_PAIR_HARD_FAILURE,
    RULE_SMALL_SHORTFALL,
    RULE_REGRESSION_POSSIBLY_SHARED,
    RULE_PAIR_SLOW,

    /* A check that ended early or was shortened: start_analysis.c, timeout_rules.c and
     * policy/report/timeout_failures.c */
    RULE_UNREPEATED_FAILURE,
    RULE_SHORTENED_CHECK,
    RULE_UNFINISHED_TRIAL,

    /* The whole check: policy/report/verdict_rules.c */
    RULE_INVENTORY_UNCONFIRMED,
    RULE_INVENTORY_FAULT,
    RULE_SWITCH_DOWN,
    RULE_THREE_NODE_JOB,
    RULE_MOST_BELOW_THRESHOLD,
    RULE_CLIQUE_FAILURE,
    RULE_SLOW_UPLINK,
    RULE_PATH_FAILURE,
    RULE_COLLECTIVE_FAILURE,
    RULE_SMALL_JOB_COLLECTIVE,
    RULE_USER_THRESHOLD,
    RULE_INCOMPLETE_CHECK,

    /* These override any rule that would flag a node: policy/report/verdict_builder.c */
    RULE_MOST_NODES_FAIL,
    RULE_EXTERNAL_CAUSE,

    RULE_COUNT,
};

/* Returns the id of `rule` in reports, a static string such as "pair-slow". Returns null for
 * RULE_NONE. */
const char *get_rule_id(enum isolation_rule rule);
