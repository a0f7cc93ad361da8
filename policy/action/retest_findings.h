/* What a retest stores in its suspect's drain record, for the checks of later jobs. */
#pragma once

#include "policy/action/snapshot.h"

/* Updates `record`, that of the suspect of `state`, with `report` and the `plan` that follows from
 * it. `snapshot` provides the time and the directives. Returns false if nothing has changed. */
bool record_retest_findings(struct drain_record *record, const struct report *report,
                            const struct cluster_snapshot *snapshot,
                            const struct retest_state *state, const struct retest_plan *plan);
