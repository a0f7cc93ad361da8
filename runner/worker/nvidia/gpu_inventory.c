/* Reads a GPU's inventory and health indicators from NVML. */
#include "runner/worker/nvidia/gpu_inventory.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "common/clock.h"
#include "common/sysfs.h"
#include "runner/worker/nvidia/result_check.h"

enum { MAX_NVLINK_COUNT = 36, MAX_PROCESS_COUNT = 64, NVML_TEXT_BUFFER_SIZE = 96 };

/* The NVLinks are counted after the start, and again after the first test. */
enum { NVLINK_READING_COUNT = 2 };

/* The uptime until which a fabric that is still starting is not a fault. */
static constexpr double MAX_FABRIC_START_SECONDS = 15 * SECONDS_PER_MINUTE;

/* Null if NVML does not know the GPU. */
static nvmlDevice_t device;

int init_nvml(void)
{
    unsigned gpu_count = 0;
    return CALL_NVML(nvmlInit_v2) && CALL_NVML(nvmlDeviceGetCount_v2, &gpu_count) ? (int)gpu_count
                                                                                  : 0;
}

/* Returns the number of links that are active or asleep, or 0 if the GPU cannot tell. Only this
 * interface distinguishes a link that saves power from one that is down. */
static int count_usable_nvlinks(void)
{
    nvmlFieldValue_t fields[MAX_NVLINK_COUNT];
    for (unsigned i = 0; i < MAX_NVLINK_COUNT; i++)
        fields[i] = (nvmlFieldValue_t){.fieldId = NVML_FI_DEV_NVLINK_GET_STATE, .scopeId = i};
    if (!nvidia_api.nvmlDeviceGetFieldValues ||
        !CALL_NVML(nvmlDeviceGetFieldValues, device, MAX_NVLINK_COUNT, fields))
        return 0;
    int count = 0;
    for (unsigned i = 0; i < MAX_NVLINK_COUNT; i++)
        count += fields[i].nvmlReturn == NVML_SUCCESS &&
                 (fields[i].value.uiVal == NVML_NVLINK_STATE_ACTIVE ||
                  fields[i].value.uiVal == NVML_NVLINK_STATE_SLEEP);
    return count;
}

static int count_enabled_nvlinks(void)
{
    int count = 0;
    nvmlEnableState_t state;
    for (unsigned link_index = 0; link_index < MAX_NVLINK_COUNT; link_index++)
        count += CALL_NVML(nvmlDeviceGetNvLinkState, device, link_index, &state) &&
                 state == NVML_FEATURE_ENABLED;
    return count;
}

/* Returns 0 after NVLINK_READING_COUNT calls, because each takes a driver call for every link. */
static int count_active_nvlinks(void)
{
    static int reading_count;
    if (reading_count == NVLINK_READING_COUNT)
        return 0;
    reading_count++;
    int usable_count = count_usable_nvlinks();
    return usable_count > 0 ? usable_count : count_enabled_nvlinks();
}

/* A GPU that can remap rows isolates an uncorrected error and stays usable, so only a pending or
 * failed remapping is a fault. Older GPUs report only an error count. */
static bool has_memory_fault(void)
{
    unsigned corrected_rows, uncorrected_rows, is_remap_pending = 0, has_remap_failed = 0;
    if (nvidia_api.nvmlDeviceGetRemappedRows &&
        CALL_NVML(nvmlDeviceGetRemappedRows, device, &corrected_rows, &uncorrected_rows,
                  &is_remap_pending, &has_remap_failed))
        return has_remap_failed || (is_remap_pending && uncorrected_rows > 0);
    unsigned long long error_count = 0;
    return CALL_NVML(nvmlDeviceGetTotalEccErrors, device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
                     NVML_VOLATILE_ECC, &error_count) &&
           error_count > 0;
}

/* The result is zeroed if `gpu` has no NVLink fabric. */
static nvmlGpuFabricInfo_t get_fabric_info(nvmlDevice_t gpu)
{
    nvmlGpuFabricInfo_t fabric = {};
    return nvidia_api.nvmlDeviceGetGpuFabricInfo &&
                   CALL_NVML(nvmlDeviceGetGpuFabricInfo, gpu, &fabric)
               ? fabric
               : (nvmlGpuFabricInfo_t){};
}

/* The state also stays "in progress" if the fabric manager has failed, so the uptime decides. */
static bool is_starting_after_boot(const nvmlGpuFabricInfo_t *fabric)
{
    return fabric->state == NVML_GPU_FABRIC_STATE_IN_PROGRESS &&
           read_leading_number("/proc", "uptime") < MAX_FABRIC_START_SECONDS;
}

bool is_fabric_starting(int driver_gpu_index)
{
    nvmlDevice_t gpu;
    if (!nvidia_api.nvmlDeviceGetHandleByIndex_v2 ||
        !CALL_NVML(nvmlDeviceGetHandleByIndex_v2, (unsigned)driver_gpu_index, &gpu))
        return false;
    nvmlGpuFabricInfo_t fabric = get_fabric_info(gpu);
    return is_starting_after_boot(&fabric);
}

/* Returns null if the GPU is in no multi-node clique. Like NCCL, it infers that from a zero UUID.
 */
static char *format_nvlink_clique(const nvmlGpuFabricInfo_t *fabric)
{
    static const unsigned char zero_uuid[sizeof fabric->clusterUuid];
    if (fabric->state != NVML_GPU_FABRIC_STATE_COMPLETED || fabric->status != NVML_SUCCESS ||
        memcmp(fabric->clusterUuid, zero_uuid, sizeof zero_uuid) == 0)
        return nullptr;
    char *text = xstrdup("");
    for (size_t i = 0; i < sizeof zero_uuid; i++)
        xappend(&text, "%02x", fabric->clusterUuid[i]);
    xappend(&text, ".%u", fabric->cliqueId);
    return text;
}

static void collect_fabric_state(struct device_properties *properties)
{
    nvmlGpuFabricInfo_t fabric = get_fabric_info(device);
    properties->nvlink_clique = format_nvlink_clique(&fabric);
    if (is_starting_after_boot(&fabric))
        symptom_set_add(&properties->symptoms, SYMPTOM_FABRIC_STARTING);
    else if (fabric.state == NVML_GPU_FABRIC_STATE_NOT_STARTED ||
             fabric.state == NVML_GPU_FABRIC_STATE_IN_PROGRESS)
        symptom_set_add(&properties->symptoms, SYMPTOM_FABRIC_NOT_READY);
}

static bool is_persistence_mode_off(void)
{
    nvmlEnableState_t mode;
    return nvidia_api.nvmlDeviceGetPersistenceMode &&
           CALL_NVML(nvmlDeviceGetPersistenceMode, device, &mode) && mode != NVML_FEATURE_ENABLED;
}

/* Signal 0 only tests permissions. Unlike a lookup in /proc, it also works with hidepid. */
static bool is_owned_by_other_user(pid_t pid)
{
    return pid > 0 && kill(pid, 0) != 0 && errno == EPERM;
}

/* Our own user's processes are other workers. Monitoring tools have no context, so NVML does not
 * list them. */
static bool is_used_by_other_user(void)
{
    nvmlProcessInfo_t processes[MAX_PROCESS_COUNT];
    unsigned process_count = MAX_PROCESS_COUNT;
    if (!nvidia_api.nvmlDeviceGetComputeRunningProcesses_v3 ||
        !CALL_NVML(nvmlDeviceGetComputeRunningProcesses_v3, device, &process_count, processes))
        return false;
    for (unsigned i = 0; i < process_count; i++)
        if (is_owned_by_other_user((pid_t)processes[i].pid))
            return true;
    return false;
}

void collect_gpu_inventory(const char *pci_bus_id, struct device_properties *properties)
{
    char text[NVML_TEXT_BUFFER_SIZE];
    if (CALL_NVML(nvmlSystemGetDriverVersion, text, sizeof text))
        properties->driver_version = xstrdup(text);
    if (!CALL_NVML(nvmlDeviceGetHandleByPciBusId_v2, pci_bus_id, &device)) {
        device = nullptr;
        return;
    }
    if (CALL_NVML(nvmlDeviceGetUUID, device, text, sizeof text))
        properties->uuid = xstrdup(text);
    if (has_memory_fault())
        symptom_set_add(&properties->symptoms, SYMPTOM_ECC);
    if (is_used_by_other_user())
        symptom_set_add(&properties->symptoms, SYMPTOM_GPU_IN_USE);
    if (is_persistence_mode_off())
        symptom_set_add(&properties->symptoms, SYMPTOM_NO_PERSISTENCE);
    collect_fabric_state(properties);
}

struct device_state_under_load get_gpu_load_state(void)
{
    const unsigned long long slowdown_mask = nvmlClocksThrottleReasonSwThermalSlowdown |
                                             nvmlClocksThrottleReasonHwThermalSlowdown |
                                             nvmlClocksThrottleReasonHwPowerBrakeSlowdown;
    struct device_state_under_load state = {};
    if (!device)
        return state;
    state.active_nvlink_count = count_active_nvlinks();
    unsigned pcie_width = 0;
    if (CALL_NVML(nvmlDeviceGetCurrPcieLinkWidth, device, &pcie_width))
        state.pcie_width = (int)pcie_width;
    unsigned long long throttle_reasons = 0;
    if (nvidia_api.nvmlDeviceGetCurrentClocksThrottleReasons &&
        CALL_NVML(nvmlDeviceGetCurrentClocksThrottleReasons, device, &throttle_reasons) &&
        (throttle_reasons & slowdown_mask))
        symptom_set_add(&state.symptoms, SYMPTOM_THROTTLED);
    return state;
}
