/* A SPANK plugin that any user could load into srun. It puts FORGED_NAME=FORGED_VALUE into the
 * environment of the prolog, where Slurm gives the name the prefix SPANK_. */
#include <stdint.h>
#include <stdlib.h>

#include <slurm/spank.h>

SPANK_PLUGIN(forge, 1)

int slurm_spank_init_post_opt(spank_t spank, int, char **)
{
    return spank_job_control_setenv(spank, getenv("FORGED_NAME"), getenv("FORGED_VALUE"), 1);
}
