/* A SPANK plugin that hides /run/nccl-check from a step, as a plugin that changes the root does. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <stdint.h>
#include <sys/mount.h>

#include <slurm/spank.h>

SPANK_PLUGIN(hide_run_directory, 1)

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    if (spank_remote(spank) != 1)
        return 0;
    return unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, "") ||
           mount("empty", "/run/nccl-check", "tmpfs", 0, "");
}
