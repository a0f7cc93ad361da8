/* A mock of libibverbs, with which real NCCL runs its InfiniBand transport on the test cluster. It
 * has what NCCL uses: RDMA writes to host and GPU memory, on reliable connections. Each queue pair
 * sends them over a TCP connection. It has no RDMA reads, with which NCCL would only flush.
 *
 * The devices are those in class/infiniband under SYSFS_PATH, or else /sys. Each has one port. The
 * last 32 bits of the port's GID are its IPv4 address, and MOCK_SUBNET_DIRECTORY has a link to the
 * sysfs directory of each port in the subnet, named after its LID. */
#pragma once

#include <infiniband/verbs.h>
#include <netinet/in.h>

/* Reads the state, LID and rate of the port of `device` into `attributes`. It writes no member that
 * the oldest ABI lacks. Returns false if sysfs has no valid values. */
[[nodiscard]] bool read_port_attributes(const struct ibv_device *device,
                                        struct ibv_port_attr *attributes);

/* Reads the GID of the port of `device`. Returns false if sysfs has none. */
[[nodiscard]] bool read_port_gid(const struct ibv_device *device, union ibv_gid *gid);

/* Reads the IPv4 address of the port of `device`. Returns false if it has none. */
[[nodiscard]] bool read_local_address(const struct ibv_device *device, struct in_addr *address);

/* Reads the IPv4 address of the port that has `lid`. Returns false if there is no such port. */
[[nodiscard]] bool resolve_lid(uint16_t lid, struct in_addr *address);
