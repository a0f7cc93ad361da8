/* The table that maps symptoms to a cause, to who must fix it, and to a remediation. */
#pragma once

#include <stddef.h>

#include "policy/model/symptom.h"

/* Who must fix a cause. Only OWNER_NODE can drain or quarantine a node. OWNER_CHECK means that the
 * check itself could not run, which gives the verdict "unknown". */
enum cause_owner { OWNER_NODE, OWNER_FABRIC, OWNER_SITE, OWNER_CHECK };

/* Indexed by enum cause_owner; ends with null. */
extern const char *const owner_names[];

/* Every cause can explain a failed test. The last two values add an effect when no test failed. */
enum cause_effect {
    CAUSE_EXPLAINS_FAILURE,
    CAUSE_WARNS,      /* it is reported as a finding */
    CAUSE_FAILS_NODE, /* the node runs no further test; with OWNER_NODE, it is faulty */
};

enum { MAX_CAUSE_SYMPTOM_COUNT = 6 };

struct cause {
    const char *id; /* in reports and drain reasons; several rows may have the same */
    enum cause_owner owner;
    enum cause_effect effect;
    /* The cause matches if all of `required` and none of `excluded` are present. Unused items are
     * SYMPTOM_NONE. */
    enum symptom required[MAX_CAUSE_SYMPTOM_COUNT];
    enum symptom excluded[MAX_CAUSE_SYMPTOM_COUNT];
    const char *description;
    const char *remediation;
};

/* In descending priority. */
extern const struct cause causes[];
extern const size_t cause_count;

/* Returns cause->required as a set. */
symptom_set get_required_symptoms(const struct cause *cause);

/* Returns true if `symptoms` has all that `cause` requires, and none that it excludes. */
bool cause_matches(const struct cause *cause, symptom_set symptoms);

/* Returns the first cause that matches `symptoms`. The last cause matches any. */
const struct cause *find_cause(symptom_set symptoms);

/* Returns the first cause with CAUSE_FAILS_NODE that matches `symptoms`, or null. */
const struct cause *find_node_failing_cause(symptom_set symptoms);
