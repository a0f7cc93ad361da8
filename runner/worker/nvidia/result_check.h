/* Translates the result codes of CUDA, NCCL and NVML into fatal errors with symptoms. */
#pragma once

#include "runner/worker/nvidia/api.h"

/* Reports a fatal error unless `result` is CUDA_SUCCESS. `operation` names what has failed. */
void check_cuda_result(CUresult result, const char *operation);

/* Reports a fatal error unless `result` is ncclSuccess. `operation` names what has failed. */
void check_nccl_result(ncclResult_t result, const char *operation);

/* Returns true if `result` is NVML_SUCCESS. A lost GPU and a driver mismatch are fatal errors. Any
 * other failure only means that the property is unavailable. */
bool check_nvml_result(nvmlReturn_t result);

/* Each calls `function` of nvidia_api with the remaining arguments, and checks its result. */
#define CALL_CUDA(function, ...) check_cuda_result(nvidia_api.function(__VA_ARGS__), #function)
#define CALL_NCCL(function, ...) check_nccl_result(nvidia_api.function(__VA_ARGS__), #function)
#define CALL_NVML(function, ...) check_nvml_result(nvidia_api.function(__VA_ARGS__))
