/* Loads NVIDIA's libraries at run time. */
#include "runner/worker/nvidia/api.h"

#include <dlfcn.h>
#include <string.h>

struct nvidia_api nvidia_api;

struct symbol {
    const char *name;
    size_t offset; /* in struct nvidia_api */
};

#define AS_SYMBOL(result, symbol, parameters) {#symbol, offsetof(struct nvidia_api, symbol)},

[[nodiscard]] static bool load_library(const char *file_name, const struct symbol *symbols,
                                       size_t symbol_count, bool are_symbols_required,
                                       struct error *error)
{
    void *library = dlopen(file_name, RTLD_LAZY);
    if (!library)
        return error_set(error, "cannot load %s: dlopen: %s", file_name, dlerror());
    for (size_t i = 0; i < symbol_count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && are_symbols_required)
            return error_set(error, "cannot load %s: this version is too old to have %s", file_name,
                             symbols[i].name);
        memcpy((char *)&nvidia_api + symbols[i].offset, &address, sizeof address);
    }
    return true;
}

bool load_nvidia_api(struct error *error)
{
    static const struct symbol cuda[] = {CUDA_FUNCTIONS(AS_SYMBOL)};
    static const struct symbol nccl[] = {NCCL_FUNCTIONS(AS_SYMBOL)};
    static const struct symbol nvml[] = {NVML_FUNCTIONS(AS_SYMBOL)};
    static const struct symbol optional_nvml[] = {NVML_OPTIONAL_FUNCTIONS(AS_SYMBOL)};
    return load_library("libnccl.so.2", nccl, COUNT_OF(nccl), true, error) &&
           load_library("libcuda.so.1", cuda, COUNT_OF(cuda), true, error) &&
           load_library("libnvidia-ml.so.1", nvml, COUNT_OF(nvml), true, error) &&
           load_library("libnvidia-ml.so.1", optional_nvml, COUNT_OF(optional_nvml), false, error);
}
