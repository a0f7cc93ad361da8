/* Built twice: with our declarations of NVIDIA's interfaces, and with -DREAL on NVIDIA's headers.
 * The second build fails if a function's type differs, and both must print the same. */
#include <stdio.h>

#ifdef REAL
#include <cuda.h>
#include <nccl.h>
#include <nvml.h>
#define NVIDIA_TYPES_DECLARED
#endif
#include "runner/worker/nvidia/api.h"

#ifdef REAL
#define AS_INITIALIZER(result, symbol, parameters) symbol,
static_assert(sizeof((struct nvidia_api){NVIDIA_FUNCTIONS(AS_INITIALIZER)}) > 0, "");
#endif

#define PRINT_VALUE(value) printf("%s %lld\n", #value, (long long)(value))

static void print_cuda_and_nccl_values(void)
{
    PRINT_VALUE(CUDA_SUCCESS);
    PRINT_VALUE(CUDA_ERROR_OUT_OF_MEMORY);
    PRINT_VALUE(CUDA_ERROR_NO_DEVICE);
    PRINT_VALUE(CUDA_ERROR_NOT_READY);
    PRINT_VALUE(CUDA_ERROR_UNKNOWN);
    PRINT_VALUE(CUDA_ERROR_ECC_UNCORRECTABLE);
    PRINT_VALUE(CUDA_ERROR_NVLINK_UNCORRECTABLE);
    PRINT_VALUE(CUDA_ERROR_CONTAINED);
    PRINT_VALUE(CUDA_ERROR_LAUNCH_FAILED);
    PRINT_VALUE(CUDA_ERROR_SYSTEM_NOT_READY);
    PRINT_VALUE(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    PRINT_VALUE(CUDA_ERROR_DEVICE_UNAVAILABLE);
    PRINT_VALUE(CU_COMPUTEMODE_DEFAULT);
    PRINT_VALUE(CU_COMPUTEMODE_PROHIBITED);
    PRINT_VALUE(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
    PRINT_VALUE(CU_STREAM_NON_BLOCKING);
    PRINT_VALUE(sizeof(CUresult));
    PRINT_VALUE(sizeof(CUdevice));
    PRINT_VALUE(sizeof(CUdeviceptr));
    PRINT_VALUE(ncclSuccess);
    PRINT_VALUE(ncclInProgress);
    PRINT_VALUE(ncclFloat32);
    PRINT_VALUE(ncclSum);
    PRINT_VALUE(sizeof(ncclUniqueId));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    PRINT_VALUE(config.magic);
    PRINT_VALUE(config.cgaClusterSize);
    PRINT_VALUE(config.netName == nullptr);
    PRINT_VALUE(offsetof(ncclConfig_t, version));
    PRINT_VALUE(offsetof(ncclConfig_t, blocking));
    PRINT_VALUE(offsetof(ncclConfig_t, minCTAs));
    PRINT_VALUE(offsetof(ncclConfig_t, maxCTAs));
    PRINT_VALUE(offsetof(ncclConfig_t, netName));
}

static void print_nvml_values(void)
{
    PRINT_VALUE(NVML_SUCCESS);
    PRINT_VALUE(NVML_ERROR_GPU_IS_LOST);
    PRINT_VALUE(NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    PRINT_VALUE(NVML_FEATURE_ENABLED);
    PRINT_VALUE(NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    PRINT_VALUE(NVML_VOLATILE_ECC);
    PRINT_VALUE(NVML_GPU_FABRIC_STATE_NOT_STARTED);
    PRINT_VALUE(NVML_GPU_FABRIC_STATE_IN_PROGRESS);
    PRINT_VALUE(NVML_GPU_FABRIC_STATE_COMPLETED);
    PRINT_VALUE(NVML_FI_DEV_NVLINK_GET_STATE);
    PRINT_VALUE(NVML_NVLINK_STATE_ACTIVE);
    PRINT_VALUE(NVML_NVLINK_STATE_SLEEP);
    PRINT_VALUE(nvmlClocksThrottleReasonSwThermalSlowdown);
    PRINT_VALUE(nvmlClocksThrottleReasonHwThermalSlowdown);
    PRINT_VALUE(nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
    PRINT_VALUE(sizeof(nvmlProcessInfo_t));
    PRINT_VALUE(offsetof(nvmlProcessInfo_t, pid));
    PRINT_VALUE(sizeof(nvmlGpuFabricInfo_t));
    PRINT_VALUE(offsetof(nvmlGpuFabricInfo_t, state));
    PRINT_VALUE(offsetof(nvmlGpuFabricInfo_t, status));
    PRINT_VALUE(offsetof(nvmlGpuFabricInfo_t, cliqueId));
    PRINT_VALUE(sizeof(nvmlFieldValue_t));
    PRINT_VALUE(offsetof(nvmlFieldValue_t, scopeId));
    PRINT_VALUE(offsetof(nvmlFieldValue_t, nvmlReturn));
    PRINT_VALUE(offsetof(nvmlFieldValue_t, value));
}

int main(void)
{
    print_cuda_and_nccl_values();
    print_nvml_values();
    return 0;
}
