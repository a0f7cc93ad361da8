/* The verbs of devices and protection domains. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "t/mocks/verbs/completion_queue.h"
#include "t/mocks/verbs/port.h"
#include "t/mocks/verbs/queue_pair.h"

#undef ibv_query_port

enum {
    MELLANOX_VENDOR_ID = 0x02c9,
    CONNECTX7_PART_ID = 0x1021,
    MAX_QUEUE_PAIR_COUNT = 1 << 17,
    DEFAULT_PARTITION_KEY = 0xffff,
};

/* An open device outlives the list that it came from, so it has a copy. */
struct device_context {
    struct ibv_context base;
    struct ibv_device device;
};

int ibv_fork_init(void)
{
    return 0;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    const char *sysfs_path = getenv("SYSFS_PATH");
    AUTO_FREE char *pattern = xformat("%s/class/infiniband/*", sysfs_path ? sysfs_path : "/sys");
    CLEANUP(globfree) glob_t paths = {};
    glob(pattern, 0, nullptr, &paths);
    struct ibv_device **devices = xcalloc(paths.gl_pathc + 1, sizeof(struct ibv_device *));
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct ibv_device *device = devices[i] = xcalloc(1, sizeof *device);
        device->node_type = IBV_NODE_CA;
        device->transport_type = IBV_TRANSPORT_IB;
        snprintf(device->name, sizeof device->name, "%s", basename(paths.gl_pathv[i]));
        snprintf(device->dev_name, sizeof device->dev_name, "uverbs%zu", i);
        snprintf(device->ibdev_path, sizeof device->ibdev_path, "%s", paths.gl_pathv[i]);
    }
    if (num_devices)
        *num_devices = (int)paths.gl_pathc;
    return devices;
}

void ibv_free_device_list(struct ibv_device **list)
{
    for (int i = 0; list[i]; i++)
        free(list[i]);
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct device_context *context = xcalloc(1, sizeof *context);
    context->device = *device;
    context->base.device = &context->device;
    context->base.ops.poll_cq = poll_completion_queue;
    context->base.ops.post_send = post_send_requests;
    context->base.ops.post_recv = post_receive_requests;
    return &context->base;
}

int ibv_close_device(struct ibv_context *context)
{
    free(context);
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    union ibv_gid gid;
    if (!read_port_gid(context->device, &gid))
        return ENODEV;
    *device_attr = (struct ibv_device_attr){
        .node_guid = gid.global.interface_id,
        .sys_image_guid = gid.global.interface_id,
        .vendor_id = MELLANOX_VENDOR_ID,
        .vendor_part_id = CONNECTX7_PART_ID,
        .max_qp = MAX_QUEUE_PAIR_COUNT,
        .phys_port_cnt = 1,
    };
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    return read_port_attributes(context->device, (struct ibv_port_attr *)port_attr) ? 0 : ENODEV;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    return index == 0 && read_port_gid(context->device, gid) ? 0 : -1;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    *pkey = DEFAULT_PARTITION_KEY;
    return index == 0 ? 0 : -1;
}

/* There are no asynchronous events. NCCL waits for one in a thread of its own. */
int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    for (;;)
        pause();
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
}

const char *ibv_event_type_str(enum ibv_event_type event)
{
    return "unknown";
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    return xmemdup(&(struct ibv_pd){.context = context}, sizeof(struct ibv_pd));
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    free(pd);
    return 0;
}
