/* The scenarios of `sim --scenario` and `sim --busy`: each injects one kind of fault. */
#pragma once

#include "t/simulator/model.h"

/* A scenario injects at most this many host faults at a time. */
enum { MAX_SCENARIO_FAULT_COUNT = 3 };

struct scenario {
    const char *name;
    const char *description;
    /* Injects the fault at some of the model's `job_hosts`, or into the whole cluster. */
    void (*apply)(struct model *model);
};

/* A scenario's index is part of its random seed. */
extern const struct scenario scenarios[];
extern const size_t scenario_count;

/* Returns the scenario called `name`, or null. */
const struct scenario *find_scenario(const char *name);

/* Returns the seed of a model for `scenario`, from `seed`, the user's. */
uint64_t compute_scenario_seed(const struct scenario *scenario, int seed);
