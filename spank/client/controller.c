/* The RPC that reads slurmctld's configuration. */
#include "spank/client/controller.h"

#include "spank/client/compat.h"

bool load_controller_info(struct controller_info *info, struct error *error)
{
    slurm_conf_t *conf = nullptr;
    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS)
        return error_set(error, "slurmctld does not respond: %s", get_slurm_error_text());
    snprintf(info->version.text, sizeof info->version.text, "%s", or_empty(conf->version));
    info->has_alloc_prolog_flag = (conf->prolog_flags & PROLOG_FLAG_ALLOC) != 0;
    slurm_free_ctl_conf(conf);
    return true;
}
