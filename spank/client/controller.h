/* Properties of the running slurmctld, which may differ from those in slurm.conf. */
#pragma once

#include "common/error.h"
#include "common/string_util.h"

struct controller_info {
    struct short_string version; /* such as "24.11.5" */
    bool has_alloc_prolog_flag;  /* its PrologFlags has or implies Alloc */
};

/* Overwrites `info` with the result of one RPC. Fails if slurmctld does not respond. */
[[nodiscard]] bool load_controller_info(struct controller_info *info, struct error *error);
