/* The parts of the CUDA driver API, NCCL and NVML that the worker uses. They are declared here and
 * loaded at run time, so that the build needs no toolkit. t/nvidia-abi.t compares every declaration
 * with NVIDIA's own headers. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "common/error.h"

#ifndef NVIDIA_TYPES_DECLARED
typedef enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_ECC_UNCORRECTABLE = 214,
    CUDA_ERROR_NVLINK_UNCORRECTABLE = 220,
    CUDA_ERROR_CONTAINED = 226,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_LAUNCH_FAILED = 719,
    CUDA_ERROR_SYSTEM_NOT_READY = 802,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
    CUDA_ERROR_UNKNOWN = 999,
} CUresult;
enum { CU_STREAM_NON_BLOCKING = 1, CU_COMPUTEMODE_DEFAULT = 0, CU_COMPUTEMODE_PROHIBITED = 2 };
typedef enum { CU_DEVICE_ATTRIBUTE_COMPUTE_MODE = 20 } CUdevice_attribute;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;

typedef enum { ncclSuccess = 0, ncclInProgress = 7 } ncclResult_t;
typedef enum { ncclFloat32 = 7 } ncclDataType_t;
typedef enum { ncclSum = 0 } ncclRedOp_t;
typedef struct ncclComm *ncclComm_t;
typedef struct {
    char internal[128];
} ncclUniqueId;
/* The layout of NCCL 2.17. Later releases detect it from `size` and `version`. */
typedef struct {
    size_t size;
    unsigned magic, version;
    int blocking, cgaClusterSize, minCTAs, maxCTAs;
    const char *netName;
} ncclConfig_t;
#define NCCL_CONFIG_INITIALIZER                                                                    \
    {sizeof(ncclConfig_t), 0xCAFEBEEF, 21700, INT_MIN, INT_MIN, INT_MIN, INT_MIN}

typedef enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_GPU_IS_LOST = 15,
    NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
} nvmlReturn_t;
typedef enum { NVML_FEATURE_ENABLED = 1 } nvmlEnableState_t;
typedef enum { NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1 } nvmlMemoryErrorType_t;
typedef enum { NVML_VOLATILE_ECC = 0 } nvmlEccCounterType_t;
enum {
    NVML_GPU_FABRIC_STATE_NOT_STARTED = 1,
    NVML_GPU_FABRIC_STATE_IN_PROGRESS = 2,
    NVML_GPU_FABRIC_STATE_COMPLETED = 3,
};
enum { NVML_FI_DEV_NVLINK_GET_STATE = 165 };
enum { NVML_NVLINK_STATE_ACTIVE = 1, NVML_NVLINK_STATE_SLEEP = 2 };
enum { nvmlClocksThrottleReasonSwThermalSlowdown = 0x20 };
enum { nvmlClocksThrottleReasonHwThermalSlowdown = 0x40 };
enum { nvmlClocksThrottleReasonHwPowerBrakeSlowdown = 0x80 };
typedef struct nvmlDevice_st *nvmlDevice_t;
typedef struct {
    unsigned pid;
    unsigned long long usedGpuMemory;
    unsigned gpuInstanceId, computeInstanceId;
} nvmlProcessInfo_t;
typedef struct {
    unsigned char clusterUuid[16];
    nvmlReturn_t status;
    unsigned cliqueId;
    unsigned char state;
} nvmlGpuFabricInfo_t;
typedef struct {
    unsigned fieldId, scopeId;
    long long timestamp, latencyUsec;
    int valueType;
    nvmlReturn_t nvmlReturn;
    union {
        unsigned uiVal;
        unsigned long long ullVal;
    } value;
} nvmlFieldValue_t;
#endif

/* Each list expands X(result type, symbol, parameter types) once for each function. */
// clang-format off
#define CUDA_FUNCTIONS(X) \
    X(CUresult, cuInit, (unsigned)) \
    X(CUresult, cuGetErrorString, (CUresult, const char **)) \
    X(CUresult, cuDeviceGetCount, (int *)) \
    X(CUresult, cuDeviceGet, (CUdevice *, int)) \
    X(CUresult, cuDeviceGetAttribute, (int *, CUdevice_attribute, CUdevice)) \
    X(CUresult, cuDeviceGetName, (char *, int, CUdevice)) \
    X(CUresult, cuDeviceGetPCIBusId, (char *, int, CUdevice)) \
    X(CUresult, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice)) \
    X(CUresult, cuCtxSetCurrent, (CUcontext)) \
    X(CUresult, cuStreamCreate, (CUstream *, unsigned)) \
    X(CUresult, cuStreamSynchronize, (CUstream)) \
    X(CUresult, cuEventCreate, (CUevent *, unsigned)) \
    X(CUresult, cuEventRecord, (CUevent, CUstream)) \
    X(CUresult, cuEventQuery, (CUevent)) \
    X(CUresult, cuEventElapsedTime, (float *, CUevent, CUevent)) \
    X(CUresult, cuMemAlloc_v2, (CUdeviceptr *, size_t)) \
    X(CUresult, cuMemFree_v2, (CUdeviceptr)) \
    X(CUresult, cuMemsetD32Async, (CUdeviceptr, unsigned, size_t, CUstream)) \
    X(CUresult, cuMemcpyDtoDAsync_v2, (CUdeviceptr, CUdeviceptr, size_t, CUstream)) \
    X(CUresult, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream)) \
    X(CUresult, cuModuleLoadData, (CUmodule *, const void *)) \
    X(CUresult, cuModuleGetFunction, (CUfunction *, CUmodule, const char *)) \
    X(CUresult, cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, \
                                 unsigned, unsigned, CUstream, void **, void **))

#define NCCL_FUNCTIONS(X) \
    X(ncclResult_t, ncclGetVersion, (int *)) \
    X(const char *, ncclGetErrorString, (ncclResult_t)) \
    X(const char *, ncclGetLastError, (ncclComm_t)) \
    X(ncclResult_t, ncclGetUniqueId, (ncclUniqueId *)) \
    X(ncclResult_t, ncclCommInitRank, (ncclComm_t *, int, ncclUniqueId, int)) \
    X(ncclResult_t, ncclCommInitRankConfig, (ncclComm_t *, int, ncclUniqueId, int, \
                                             ncclConfig_t *)) \
    X(ncclResult_t, ncclCommGetAsyncError, (ncclComm_t, ncclResult_t *)) \
    X(ncclResult_t, ncclGroupStart, (void)) \
    X(ncclResult_t, ncclGroupEnd, (void)) \
    X(ncclResult_t, ncclSend, (const void *, size_t, ncclDataType_t, int, ncclComm_t, CUstream)) \
    X(ncclResult_t, ncclRecv, (void *, size_t, ncclDataType_t, int, ncclComm_t, CUstream)) \
    X(ncclResult_t, ncclAllReduce, (const void *, void *, size_t, ncclDataType_t, ncclRedOp_t, \
                                    ncclComm_t, CUstream)) \
    X(ncclResult_t, ncclReduceScatter, (const void *, void *, size_t, ncclDataType_t, \
                                        ncclRedOp_t, ncclComm_t, CUstream)) \
    X(ncclResult_t, ncclAllGather, (const void *, void *, size_t, ncclDataType_t, ncclComm_t, \
                                    CUstream)) \
    X(ncclResult_t, ncclBroadcast, (const void *, void *, size_t, ncclDataType_t, int, \
                                    ncclComm_t, CUstream))

#define NVML_FUNCTIONS(X) \
    X(nvmlReturn_t, nvmlInit_v2, (void)) \
    X(const char *, nvmlErrorString, (nvmlReturn_t)) \
    X(nvmlReturn_t, nvmlSystemGetDriverVersion, (char *, unsigned)) \
    X(nvmlReturn_t, nvmlDeviceGetCount_v2, (unsigned *)) \
    X(nvmlReturn_t, nvmlDeviceGetHandleByPciBusId_v2, (const char *, nvmlDevice_t *)) \
    X(nvmlReturn_t, nvmlDeviceGetUUID, (nvmlDevice_t, char *, unsigned)) \
    X(nvmlReturn_t, nvmlDeviceGetCurrPcieLinkWidth, (nvmlDevice_t, unsigned *)) \
    X(nvmlReturn_t, nvmlDeviceGetNvLinkState, (nvmlDevice_t, unsigned, nvmlEnableState_t *)) \
    X(nvmlReturn_t, nvmlDeviceGetTotalEccErrors, (nvmlDevice_t, nvmlMemoryErrorType_t, \
                                                  nvmlEccCounterType_t, unsigned long long *))

/* Some drivers lack these; the pointer is then null. */
#define NVML_OPTIONAL_FUNCTIONS(X) \
    X(nvmlReturn_t, nvmlDeviceGetRemappedRows, (nvmlDevice_t, unsigned *, unsigned *, unsigned *, \
                                                unsigned *)) \
    X(nvmlReturn_t, nvmlDeviceGetHandleByIndex_v2, (unsigned, nvmlDevice_t *)) \
    X(nvmlReturn_t, nvmlDeviceGetPersistenceMode, (nvmlDevice_t, nvmlEnableState_t *)) \
    X(nvmlReturn_t, nvmlDeviceGetFieldValues, (nvmlDevice_t, int, nvmlFieldValue_t *)) \
    X(nvmlReturn_t, nvmlDeviceGetGpuFabricInfo, (nvmlDevice_t, nvmlGpuFabricInfo_t *)) \
    X(nvmlReturn_t, nvmlDeviceGetCurrentClocksThrottleReasons, (nvmlDevice_t, \
                                                                unsigned long long *)) \
    X(nvmlReturn_t, nvmlDeviceGetComputeRunningProcesses_v3, (nvmlDevice_t, unsigned *, \
                                                              nvmlProcessInfo_t *))

#define NVIDIA_FUNCTIONS(X) \
    CUDA_FUNCTIONS(X) NCCL_FUNCTIONS(X) NVML_FUNCTIONS(X) NVML_OPTIONAL_FUNCTIONS(X)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator
#define AS_MEMBER(result, symbol, parameters) result(*symbol) parameters;
struct nvidia_api {
    NVIDIA_FUNCTIONS(AS_MEMBER)
};

/* Valid once load_nvidia_api() has succeeded. */
extern struct nvidia_api nvidia_api;

/* Loads the three libraries, and fills nvidia_api. Fails if a library or a required function is
 * missing. */
[[nodiscard]] bool load_nvidia_api(struct error *error);
