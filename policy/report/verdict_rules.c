/* The rules of fault isolation that turn the analysis of a check into failures of its verdict. Each
 * evaluate_*() function is a row of the table at the end. */
#include "policy/report/verdict_rules.h"

#include "policy/report/fabric_failures.h"
#include "policy/report/inventory_failures.h"
#include "policy/report/result_text.h"
#include "policy/report/stage_failures.h"
#include "policy/report/start_failures.h"
#include "policy/report/timeout_failures.h"

static void evaluate_user_threshold(struct verdict_builder *builder)
{
    builder->verdict.is_below_user_threshold = is_below_user_threshold(builder->check);
    if (builder->verdict.is_below_user_threshold)
        update_verdict(builder, RULE_USER_THRESHOLD, VERDICT_FAIL, FAULT_DOMAIN_NONE,
                       format_user_threshold_failure(builder->check));
}

/* All rows apply, in this order, from the most specific evidence to the least. The order decides
 * among equally severe failures, and add_collective_failure() reads the results of earlier rows. */
static void (*const evaluators[])(struct verdict_builder *builder) = {
    evaluate_starts,                  /* the rules in start_analysis.c */
    evaluate_inventories,             /* RULE_INVENTORY_*, RULE_SWITCH_DOWN */
    evaluate_per_node_stages,         /* stage_rules.c, and the rules for an ignored threshold */
    evaluate_collective_hard_failure, /* RULE_COLLECTIVE_FAILURE, RULE_SMALL_JOB_COLLECTIVE */
    evaluate_uplinks,                 /* RULE_SLOW_UPLINK */
    evaluate_paths,                   /* RULE_PATH_FAILURE */
    evaluate_slow_collectives,        /* RULE_COLLECTIVE_FAILURE, RULE_SMALL_JOB_COLLECTIVE */
    evaluate_uplink_load_suspects,    /* RULE_UPLINK_LOAD */
    evaluate_user_threshold,          /* RULE_USER_THRESHOLD */
    evaluate_completeness,            /* RULE_INCOMPLETE_CHECK */
    evaluate_tentative_suspects,      /* RULE_UNFINISHED_TRIAL, RULE_START_FAILS_REPEATEDLY */
};

void apply_verdict_rules(struct verdict_builder *builder)
{
    for (size_t i = 0; i < COUNT_OF(evaluators); i++)
        evaluators[i](builder);
}
