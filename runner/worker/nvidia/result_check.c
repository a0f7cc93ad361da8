/* Maps NVIDIA's result codes to outcomes and symptoms. A lack of GPU memory is inconclusive,
 * because it is no fault of the node. */
#include "runner/worker/nvidia/result_check.h"

#include <stdio.h>

#include "policy/analysis/nccl_log.h"
#include "runner/worker/backend.h"

enum { MAX_DISPLAYED_WARNING_LENGTH = 200 };

static symptom_set get_cuda_symptoms(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return SYMPTOM_SET(SYMPTOM_OUT_OF_MEMORY);
    case CUDA_ERROR_ECC_UNCORRECTABLE:
        return SYMPTOM_SET(SYMPTOM_ECC);
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
        return SYMPTOM_SET(SYMPTOM_NVLINK_ERROR);
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return SYMPTOM_SET(SYMPTOM_FABRIC_NOT_READY);
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return SYMPTOM_SET(SYMPTOM_DRIVER_MISMATCH);
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_UNKNOWN:
        return SYMPTOM_SET(SYMPTOM_GPU_FAULT);
    default:
        return NO_SYMPTOMS;
    }
}

void check_cuda_result(CUresult result, const char *operation)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *description = nullptr;
    nvidia_api.cuGetErrorString(result, &description);
    report_fatal_error(result == CUDA_ERROR_OUT_OF_MEMORY ? OUTCOME_INCONCLUSIVE : OUTCOME_ERROR,
                       get_cuda_symptoms(result), "%s: %s (CUDA error %d)", operation,
                       description ? description : "unknown error", (int)result);
}

/* NCCL's result codes are too coarse to identify a cause, so only its own warning can. That goes to
 * the log, from which the runner derives the symptoms. */
void check_nccl_result(ncclResult_t result, const char *operation)
{
    if (result == ncclSuccess)
        return;
    const char *warning = nvidia_api.ncclGetLastError(nullptr);
    if (!warning || !*warning)
        warning = nvidia_api.ncclGetErrorString(result);
    puts(warning);
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_line(&log, warning);
    report_fatal_error(symptom_set_contains(log.symptoms, SYMPTOM_OUT_OF_MEMORY)
                           ? OUTCOME_INCONCLUSIVE
                           : OUTCOME_ERROR,
                       NO_SYMPTOMS, "%s: %.*s", operation, MAX_DISPLAYED_WARNING_LENGTH, warning);
}

bool check_nvml_result(nvmlReturn_t result)
{
    if (result == NVML_ERROR_GPU_IS_LOST || result == NVML_ERROR_LIB_RM_VERSION_MISMATCH) {
        enum symptom symptom =
            result == NVML_ERROR_GPU_IS_LOST ? SYMPTOM_GPU_MISSING : SYMPTOM_DRIVER_MISMATCH;
        report_fatal_error(OUTCOME_ERROR, SYMPTOM_SET(symptom), "NVML: %s",
                           nvidia_api.nvmlErrorString(result));
    }
    return result == NVML_SUCCESS;
}
