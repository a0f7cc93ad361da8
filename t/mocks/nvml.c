/* A mock of libnvidia-ml. An injected fault of one GPU applies to the node's first. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "t/mocks/injected_fault.h"

enum { NVLINK_COUNT = 18, PCIE_LANE_COUNT = 16 };

struct nvmlDevice_st {
    int index;
};

static int get_gpu_property(nvmlDevice_t device, const char *fault, int default_value)
{
    return device->index == 0 ? get_injected_number(fault, default_value) : default_value;
}

nvmlReturn_t nvmlInit_v2(void)
{
    return get_injected_fault("driver-mismatch") ? NVML_ERROR_LIB_RM_VERSION_MISMATCH
                                                 : NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return "Driver/library version mismatch";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    snprintf(version, size, "mock");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)get_injected_number("gpus", 32);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    static struct nvmlDevice_st only_device;
    only_device.index = (int)index;
    *device = &only_device;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, nvmlDevice_t *device)
{
    return nvmlDeviceGetHandleByIndex_v2((unsigned)strtoul(bus_id, nullptr, 10), device);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned size)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    snprintf(uuid, size, "GPU-%s-%d", host, device->index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned *width)
{
    *width = (unsigned)get_gpu_property(device, "pcie", PCIE_LANE_COUNT);
    return NVML_SUCCESS;
}

/* Returns a NVML_NVLINK_STATE_* value; 0 is inactive. */
static unsigned get_nvlink_state(nvmlDevice_t device, unsigned link)
{
    if ((int)link >= get_gpu_property(device, "nvlinks", NVLINK_COUNT))
        return 0;
    return (int)link < get_gpu_property(device, "sleeping-nvlinks", 0) ? NVML_NVLINK_STATE_SLEEP
                                                                       : NVML_NVLINK_STATE_ACTIVE;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *state)
{
    *state = (nvmlEnableState_t)(get_nvlink_state(device, link) == NVML_NVLINK_STATE_ACTIVE);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields)
{
    for (int i = 0; i < count; i++) {
        fields[i].nvmlReturn = NVML_SUCCESS;
        fields[i].value.uiVal = get_nvlink_state(device, fields[i].scopeId);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode)
{
    *mode = (nvmlEnableState_t)(get_injected_fault("no-persistence") == nullptr);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *fabric)
{
    unsigned clique_id = (unsigned)get_injected_number("clique", 0);
    *fabric = (nvmlGpuFabricInfo_t){.clusterUuid = {clique_id > 0},
                                    .cliqueId = clique_id,
                                    .state = NVML_GPU_FABRIC_STATE_COMPLETED};
    if (get_injected_fault("no-fabric-manager"))
        fabric->state = get_injected_fault("fabric-in-progress")
                            ? NVML_GPU_FABRIC_STATE_IN_PROGRESS
                            : NVML_GPU_FABRIC_STATE_NOT_STARTED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *reasons)
{
    *reasons =
        get_injected_fault("thermal-slowdown") ? nvmlClocksThrottleReasonSwThermalSlowdown : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter,
                                         unsigned long long *error_count)
{
    *error_count = device->index == 0 && get_injected_fault("ecc");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *processes)
{
    processes[0].pid = (unsigned)get_injected_number("used-by", 0);
    *count = processes[0].pid != 0;
    return NVML_SUCCESS;
}
