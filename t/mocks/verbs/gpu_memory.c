/* Copies between the host and a GPU while NCCL's kernel runs there. */
#include "t/mocks/verbs/gpu_memory.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "runner/worker/nvidia/api.h"

static struct {
    CUresult (*cuCtxGetCurrent)(CUcontext *);
    CUresult (*cuCtxSetCurrent)(CUcontext);
    CUresult (*cuStreamCreate)(CUstream *, unsigned);
    CUresult (*cuStreamSynchronize)(CUstream);
    CUresult (*cuMemHostAlloc)(void **, size_t, unsigned);
    CUresult (*cuMemcpyAsync)(CUdeviceptr, CUdeviceptr, size_t, CUstream);
} cuda;

static CUcontext context;
static CUstream stream;
static void *pinned_buffer;
static pthread_mutex_t buffer_mutex = PTHREAD_MUTEX_INITIALIZER;

#define LOAD_FUNCTION(library, name) ((cuda.name = dlsym(library, #name)) != nullptr)

static bool load_cuda(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return library && LOAD_FUNCTION(library, cuCtxGetCurrent) &&
           LOAD_FUNCTION(library, cuCtxSetCurrent) && LOAD_FUNCTION(library, cuStreamCreate) &&
           LOAD_FUNCTION(library, cuStreamSynchronize) && LOAD_FUNCTION(library, cuMemHostAlloc) &&
           LOAD_FUNCTION(library, cuMemcpyAsync);
}

bool prepare_gpu_copies(void)
{
    pthread_mutex_lock(&buffer_mutex);
    bool is_prepared =
        pinned_buffer || (load_cuda() && cuda.cuCtxGetCurrent(&context) == CUDA_SUCCESS &&
                          cuda.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
                          cuda.cuMemHostAlloc(&pinned_buffer, MAX_COPY_BYTES, 0) == CUDA_SUCCESS);
    pthread_mutex_unlock(&buffer_mutex);
    return is_prepared;
}

static bool run_copy(CUdeviceptr destination, CUdeviceptr source, size_t size)
{
    return cuda.cuCtxSetCurrent(context) == CUDA_SUCCESS &&
           cuda.cuMemcpyAsync(destination, source, size, stream) == CUDA_SUCCESS &&
           cuda.cuStreamSynchronize(stream) == CUDA_SUCCESS;
}

bool copy_to_gpu(uint64_t address, const char *data, size_t size)
{
    pthread_mutex_lock(&buffer_mutex);
    memcpy(pinned_buffer, data, size);
    bool is_copied = run_copy(address, (uintptr_t)pinned_buffer, size);
    pthread_mutex_unlock(&buffer_mutex);
    return is_copied;
}

bool copy_from_gpu(char *data, uint64_t address, size_t size)
{
    pthread_mutex_lock(&buffer_mutex);
    bool is_copied = run_copy((uintptr_t)pinned_buffer, address, size);
    memcpy(data, pinned_buffer, size);
    pthread_mutex_unlock(&buffer_mutex);
    return is_copied;
}
