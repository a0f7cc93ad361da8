/* nccl-check-discover: finds the switch of each of this node's NICs, replaces the switch cache, and
 * prints one line for each NIC with a known switch. The gate runs it beside a check, and root may
 * run it at any time. It is a program of its own because libibmad exits on some errors. */
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "common/log.h"
#include "runner/protocol/job_state.h"
#include "spank/discover/ethernet.h"
#include "spank/discover/infiniband.h"

int main(int argc, char **)
{
    log_set_program("nccl-check-discover");
    if (argc > 1 || geteuid() != 0) {
        log_error("run this program as root, without arguments");
        return EXIT_FAILURE;
    }
    /* The gate kills this process group, so that no lldpcli outlives the check. */
    setpgid(0, 0);
    CLEANUP(switch_cache_free) struct switch_cache cache = {};
    discover_infiniband_switches(&cache);
    discover_ethernet_switches(&cache);
    for (int i = 0; i < cache.nic_count; i++)
        printf("%s %s\n", cache.nics[i].nic_name, cache.nics[i].switch_name);
    AUTO_FREE char *text = schema_format(&switch_cache_schema, &cache, (struct json_style){});
    struct error error;
    if (create_run_directory(&error) &&
        replace_file(SWITCH_CACHE_PATH, text, 0644, WRITE_CACHED, &error))
        return EXIT_SUCCESS;
    log_error("%s", error.message);
    return EXIT_FAILURE;
}
