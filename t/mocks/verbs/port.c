/* Reads a port's attributes from sysfs. */
#include "t/mocks/verbs/port.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/string_util.h"

enum { MAX_LINE_BYTES = 64 };

/* The bits of active_width, in order, as sysfs spells them in a rate such as "400 Gb/sec (4X NDR)"
 */
static const char *const width_names[] = {"(1X", "(4X", "(8X", "(12X", "(2X"};
/* The same for active_speed */
static const char *const speed_names[] = {"SDR)", "DDR)", "QDR)", "FDR10)",
                                          "FDR)", "EDR)", "HDR)", "NDR)"};

/* Reads the first line of the file `name` in `directory`, without its newline. */
static bool read_line(const char *directory, const char *name, char line[MAX_LINE_BYTES])
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool has_line = fgets(line, MAX_LINE_BYTES, file) != nullptr;
    fclose(file);
    if (has_line)
        *strchrnul(line, '\n') = '\0';
    return has_line;
}

/* Returns the bit of the first of the `count` items of `names` that `rate` contains, or 0. */
static uint8_t find_rate_bit(const char *rate, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(rate, names[i]))
            return (uint8_t)(1U << i);
    return 0;
}

bool read_port_attributes(const struct ibv_device *device, struct ibv_port_attr *attributes)
{
    char state[MAX_LINE_BYTES], lid[MAX_LINE_BYTES], rate[MAX_LINE_BYTES];
    if (!read_line(device->ibdev_path, "ports/1/state", state) ||
        !read_line(device->ibdev_path, "ports/1/lid", lid) ||
        !read_line(device->ibdev_path, "ports/1/rate", rate))
        return false;
    attributes->state = (enum ibv_port_state)strtol(state, nullptr, 10);
    attributes->lid = (uint16_t)strtol(lid, nullptr, 16);
    attributes->active_width = find_rate_bit(rate, width_names, COUNT_OF(width_names));
    attributes->active_speed = find_rate_bit(rate, speed_names, COUNT_OF(speed_names));
    attributes->link_layer = IBV_LINK_LAYER_INFINIBAND;
    attributes->max_mtu = attributes->active_mtu = IBV_MTU_4096;
    attributes->gid_tbl_len = attributes->pkey_tbl_len = 1;
    return attributes->active_width && attributes->active_speed;
}

static bool read_gid(const char *directory, const char *name, union ibv_gid *gid)
{
    char text[MAX_LINE_BYTES];
    return read_line(directory, name, text) && inet_pton(AF_INET6, text, gid->raw) == 1;
}

bool read_port_gid(const struct ibv_device *device, union ibv_gid *gid)
{
    return read_gid(device->ibdev_path, "ports/1/gids/0", gid);
}

static struct in_addr get_gid_address(const union ibv_gid *gid)
{
    struct in_addr address;
    memcpy(&address, gid->raw + sizeof gid->raw - sizeof address, sizeof address);
    return address;
}

bool read_local_address(const struct ibv_device *device, struct in_addr *address)
{
    union ibv_gid gid;
    if (!read_port_gid(device, &gid))
        return false;
    *address = get_gid_address(&gid);
    return true;
}

bool resolve_lid(uint16_t lid, struct in_addr *address)
{
    AUTO_FREE char *name = xformat("%d/gids/0", lid);
    union ibv_gid gid;
    if (!read_gid(get_variable("MOCK_SUBNET_DIRECTORY"), name, &gid))
        return false;
    *address = get_gid_address(&gid);
    return true;
}
