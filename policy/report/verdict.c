/* The names in a verdict, and its destructors. */
#include "policy/report/verdict.h"

const char *const verdict_names[] = {"pass", "skipped", "unknown", "fail", nullptr};
const char *const fault_domain_names[] = {"none", "site", "fabric", "unresolved", "node", nullptr};

void flagged_node_free(struct flagged_node *flagged_node)
{
    free(flagged_node->reason);
    free(flagged_node->evidence);
    strings_free(&flagged_node->reference_peers);
    strings_free(&flagged_node->failed_peers);
}

void verdict_free(struct verdict *verdict)
{
    for (int i = 0; i < verdict->flagged_node_count; i++)
        flagged_node_free(&verdict->flagged_nodes[i]);
    for (int i = 0; i < verdict->finding_count; i++) {
        strings_free(&verdict->findings[i].node_names);
        strings_free(&verdict->findings[i].switch_names);
        strings_free(&verdict->findings[i].details);
    }
    free(verdict->shared_misses);
    free(verdict->flagged_nodes);
    free(verdict->findings);
    free(verdict->summary);
}
