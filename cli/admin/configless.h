/* Access to slurm.conf on a machine of a configless Slurm cluster. */
#pragma once

/* If SLURM_CONF is not set and the default slurm.conf does not exist, fetches the configuration
 * from slurmctld into a temporary directory, and sets SLURM_CONF to the copy. The directory is
 * removed at exit. On failure SLURM_CONF stays unset, so the caller reports the missing file. */
void fetch_missing_slurm_conf(void);
