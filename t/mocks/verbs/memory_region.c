/* The verbs of memory regions. */
#include "t/mocks/verbs/memory_region.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "t/mocks/verbs/gpu_memory.h"

#undef ibv_reg_mr

struct memory_region {
    struct ibv_mr base;
    bool allows_remote_write, is_on_gpu;
    LIST_ENTRY(memory_region) link;
};

static pthread_rwlock_t regions_lock = PTHREAD_RWLOCK_INITIALIZER;
static LIST_HEAD(, memory_region) regions;
static uint32_t last_key;

static struct ibv_mr *add_region(struct ibv_pd *domain, void *address, size_t size, int access,
                                 bool is_on_gpu)
{
    struct memory_region *region = xcalloc(1, sizeof *region);
    region->base = (struct ibv_mr){domain->context, domain, address, size};
    region->is_on_gpu = is_on_gpu;
    region->allows_remote_write = access & IBV_ACCESS_REMOTE_WRITE;
    pthread_rwlock_wrlock(&regions_lock);
    region->base.lkey = region->base.rkey = ++last_key;
    LIST_INSERT_HEAD(&regions, region, link);
    pthread_rwlock_unlock(&regions_lock);
    return &region->base;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return add_region(pd, addr, length, access, false);
}

/* `iova` must be the memory's CUDA address, as it is in NCCL's calls. NCCL detects support for
 * DMA-BUF by the error number that an invalid `fd` gives. */
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    if (fd < 0 || !prepare_gpu_copies()) {
        errno = fd < 0 ? EBADF : ENODEV;
        return nullptr;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return add_region(pd, (void *)(uintptr_t)iova, length, access, true);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    pthread_rwlock_wrlock(&regions_lock);
    LIST_REMOVE((struct memory_region *)mr, link);
    pthread_rwlock_unlock(&regions_lock);
    free(mr);
    return 0;
}

/* NCCL polls for a flag that follows its data, and memcpy() may store in any order. */
static void copy_in_order(char *destination, const char *source, size_t size)
{
    size_t offset = 0;
    if ((uintptr_t)destination % sizeof(uint64_t) == 0)
        for (uint64_t word; offset + sizeof word <= size; offset += sizeof word) {
            memcpy(&word, source + offset, sizeof word);
            __atomic_store_n((uint64_t *)(destination + offset), word, __ATOMIC_RELEASE);
        }
    for (; offset < size; offset++)
        __atomic_store_n(destination + offset, source[offset], __ATOMIC_RELEASE);
}

/* Returns the region of `domain` that has `key` and covers `size` bytes at `address`, or null. The
 * caller holds regions_lock. */
static const struct memory_region *find_region(const struct ibv_pd *domain, uint32_t key,
                                               uint64_t address, size_t size)
{
    const struct memory_region *region = LIST_FIRST(&regions);
    while (region && region->base.rkey != key)
        region = LIST_NEXT(region, link);
    if (!region || region->base.pd != domain)
        return nullptr;
    uint64_t offset = address - (uintptr_t)region->base.addr;
    return offset <= region->base.length && size <= region->base.length - offset ? region : nullptr;
}

static char *get_host_pointer(const struct memory_region *region, uint64_t address)
{
    return (char *)region->base.addr + (address - (uintptr_t)region->base.addr);
}

bool write_to_region(const struct ibv_pd *domain, uint32_t key, uint64_t address, const char *data,
                     size_t size)
{
    pthread_rwlock_rdlock(&regions_lock);
    const struct memory_region *region = find_region(domain, key, address, size);
    bool is_written = region && region->allows_remote_write;
    if (is_written && region->is_on_gpu)
        is_written = copy_to_gpu(address, data, size);
    else if (is_written)
        copy_in_order(get_host_pointer(region, address), data, size);
    pthread_rwlock_unlock(&regions_lock);
    return is_written;
}

bool read_from_region(const struct ibv_pd *domain, uint32_t key, uint64_t address, char *data,
                      size_t size)
{
    pthread_rwlock_rdlock(&regions_lock);
    const struct memory_region *region = find_region(domain, key, address, size);
    bool is_read = region != nullptr;
    if (is_read && region->is_on_gpu)
        is_read = copy_from_gpu(data, address, size);
    else if (is_read)
        memcpy(data, get_host_pointer(region, address), size);
    pthread_rwlock_unlock(&regions_lock);
    return is_read;
}
