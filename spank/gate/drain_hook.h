/* OnDrain: the site's own program, which pages an administrator or replaces a node. */
#pragma once

#include "spank/gate/controller_state.h"

/* Starts the OnDrain program, if there is one, for each of the drained nodes of `controller`. Does
 * not wait, so the program may outlive the prolog. Logs a failure. */
void start_drain_hooks(const struct controller_state *controller);
