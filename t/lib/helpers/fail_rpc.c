/* For LD_PRELOAD: slurm_load_reservations() times out while the file FAIL_RPC_FILE exists. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

int slurm_load_reservations(time_t update_time, reserve_info_msg_t **reply)
{
    if (access(getenv("FAIL_RPC_FILE"), F_OK) == 0) {
        errno = SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT;
        return SLURM_ERROR;
    }
    int (*load)(time_t, reserve_info_msg_t **) = dlsym(RTLD_NEXT, "slurm_load_reservations");
    return load(update_time, reply);
}
