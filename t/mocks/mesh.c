/* Connects the ranks of a mock communicator, and transfers data between them. */
#include "t/mocks/mesh.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/alloc.h"

/* No link of the test cluster's is faster, so it stands for NVLink between nodes. */
#define CLIQUE_INTERFACE "mgmt"

struct peer_info {
    int rank;
    struct endpoint endpoint;
    struct sockaddr_in network_addresses[MAX_CHANNEL_COUNT], clique_address;
    char host[64];
};

bool mesh_listen(const char *interface, struct rendezvous_point *point)
{
    struct ifreq request = {};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    point->fd = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof point->address;
    return point->fd >= 0 && ioctl(point->fd, SIOCGIFADDR, &request) == 0 &&
           bind(point->fd, &request.ifr_addr, size) == 0 && listen(point->fd, SOMAXCONN) == 0 &&
           getsockname(point->fd, (struct sockaddr *)&point->address, &size) == 0;
}

static bool send_all(int fd, const void *data, size_t size)
{
    return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_all(int fd, void *data, size_t size)
{
    errno = ECONNRESET;
    return recv(fd, data, size, MSG_WAITALL) == (ssize_t)size;
}

/* Rank 0 collects the items of `peers` from the other ranks, and returns all of them to each. */
static bool collect_peers(const struct mesh *mesh, int listen_fd, struct peer_info *peers)
{
    AUTO_FREE int *fds = xcalloc((size_t)mesh->rank_count, sizeof *fds);
    for (int i = 1; i < mesh->rank_count; i++) {
        struct peer_info peer;
        fds[i] = accept(listen_fd, nullptr, nullptr);
        if (fds[i] < 0 || !receive_all(fds[i], &peer, sizeof peer))
            return false;
        peers[peer.rank] = peer;
    }
    for (int i = 1; i < mesh->rank_count; i++)
        if (!send_all(fds[i], peers, (size_t)mesh->rank_count * sizeof *peers) ||
            close(fds[i]) != 0)
            return false;
    return true;
}

static bool exchange_peers(const struct mesh *mesh, const struct rendezvous_point *root,
                           struct peer_info *peers)
{
    if (mesh->rank == 0)
        return collect_peers(mesh, root->fd, peers);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return fd >= 0 &&
           connect(fd, (const struct sockaddr *)&root->address, sizeof root->address) == 0 &&
           send_all(fd, &peers[mesh->rank], sizeof *peers) &&
           receive_all(fd, peers, (size_t)mesh->rank_count * sizeof *peers) && close(fd) == 0;
}

static void determine_path(struct mesh *mesh, const struct peer_info *peers)
{
    int clique_id = peers[0].endpoint.clique_id;
    int channel_count = MAX_CHANNEL_COUNT;
    bool drops_packets = false;
    for (int i = 0; i < mesh->rank_count; i++) {
        channel_count = MIN(channel_count, peers[i].endpoint.channel_count);
        drops_packets |= peers[i].endpoint.drops_packets;
        if (mesh->path != PATH_NETWORK && strcmp(peers[i].host, peers[0].host) != 0)
            mesh->path =
                clique_id && peers[i].endpoint.clique_id == clique_id ? PATH_CLIQUE : PATH_NETWORK;
    }
    mesh->channel_count = mesh->path == PATH_NETWORK ? channel_count : 1;
    mesh->drops_packets = drops_packets && mesh->path == PATH_NETWORK;
}

static struct sockaddr_in get_data_address(const struct mesh *mesh, const struct peer_info *peer,
                                           int channel)
{
    return mesh->path == PATH_CLIQUE ? peer->clique_address : peer->network_addresses[channel];
}

static void register_connection(struct mesh *mesh, int peer_rank, int channel, int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): peer_rank is below rank_count
    mesh->fds[peer_rank][channel] = fd;
}

/* The source address selects the link. */
static bool connect_to_lower_ranks(struct mesh *mesh, const struct peer_info *peers, int channel)
{
    struct sockaddr_in source = get_data_address(mesh, &peers[mesh->rank], channel);
    source.sin_port = 0;
    for (int peer_rank = 0; peer_rank < mesh->rank; peer_rank++) {
        struct sockaddr_in destination = get_data_address(mesh, &peers[peer_rank], channel);
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        if (fd < 0)
            return false;
        register_connection(mesh, peer_rank, channel, fd);
        if (bind(fd, (struct sockaddr *)&source, sizeof source) != 0 ||
            connect(fd, (struct sockaddr *)&destination, sizeof destination) != 0 ||
            !send_all(fd, &mesh->rank, sizeof mesh->rank))
            return false;
    }
    return true;
}

static bool accept_higher_ranks(struct mesh *mesh, int listen_fd, int channel)
{
    for (int i = mesh->rank + 1; i < mesh->rank_count; i++) {
        int peer_rank, fd = accept(listen_fd, nullptr, nullptr);
        if (fd < 0 || !receive_all(fd, &peer_rank, sizeof peer_rank) || peer_rank < 0 ||
            peer_rank >= mesh->rank_count)
            return false;
        register_connection(mesh, peer_rank, channel, fd);
    }
    return true;
}

bool mesh_connect(struct mesh *mesh, const struct rendezvous_point *root,
                  const struct endpoint *endpoint, int rank, int rank_count)
{
    *mesh = (struct mesh){rank, rank_count, .fds = xcalloc((size_t)rank_count, sizeof *mesh->fds)};
    struct rendezvous_point networks[MAX_CHANNEL_COUNT] = {}, clique = {};
    if (endpoint->clique_id && !mesh_listen(CLIQUE_INTERFACE, &clique))
        return false;
    AUTO_FREE struct peer_info *peers = xcalloc((size_t)rank_count, sizeof *peers);
    peers[rank] = (struct peer_info){rank, *endpoint, .clique_address = clique.address};
    for (int channel = 0; channel < endpoint->channel_count; channel++) {
        if (!mesh_listen(endpoint->interfaces[channel], &networks[channel]))
            return false;
        peers[rank].network_addresses[channel] = networks[channel].address;
    }
    gethostname(peers[rank].host, sizeof peers[rank].host - 1);
    if (!exchange_peers(mesh, root, peers))
        return false;
    determine_path(mesh, peers);
    for (int channel = 0; !mesh->drops_packets && channel < mesh->channel_count; channel++) {
        int listen_fd = mesh->path == PATH_CLIQUE ? clique.fd : networks[channel].fd;
        if (!connect_to_lower_ranks(mesh, peers, channel) ||
            !accept_higher_ranks(mesh, listen_fd, channel))
            return false;
    }
    return true;
}

static bool advance_transfer(struct transfer *transfer, int fd)
{
    errno = ECONNRESET;
    ssize_t transferred_size =
        transfer->is_send ? send(fd, transfer->data, transfer->size, MSG_DONTWAIT | MSG_NOSIGNAL)
                          : recv(fd, transfer->data, transfer->size, MSG_DONTWAIT);
    if (transferred_size <= 0)
        return errno == EAGAIN || errno == EINTR;
    transfer->data += transferred_size;
    transfer->size -= (size_t)transferred_size;
    return true;
}

/* Returns the part of `transfer` that `channel` carries. */
static struct transfer get_channel_part(const struct mesh *mesh, struct transfer transfer,
                                        int channel)
{
    size_t start = transfer.size * (size_t)channel / (size_t)mesh->channel_count;
    size_t end = transfer.size * (size_t)(channel + 1) / (size_t)mesh->channel_count;
    transfer.data += start;
    transfer.size = end - start;
    return transfer;
}

bool mesh_run_transfers(const struct mesh *mesh, const struct transfer *transfers, int count)
{
    int part_count = count * mesh->channel_count;
    AUTO_FREE struct transfer *parts = xcalloc((size_t)part_count, sizeof *parts);
    AUTO_FREE struct pollfd *poll_fds = xcalloc((size_t)part_count, sizeof *poll_fds);
    for (int i = 0; i < part_count; i++)
        parts[i] = get_channel_part(mesh, transfers[i % count], i / count);
    bool has_succeeded = true;
    while (has_succeeded) {
        int pending_count = 0;
        for (int i = 0; i < part_count; i++) {
            poll_fds[i] =
                (struct pollfd){parts[i].size ? mesh->fds[parts[i].peer_rank][i / count] : -1,
                                parts[i].is_send ? POLLOUT : POLLIN, 0};
            pending_count += parts[i].size > 0;
        }
        if (pending_count == 0)
            break;
        poll(poll_fds, (nfds_t)part_count, -1);
        for (int i = 0; has_succeeded && i < part_count; i++)
            has_succeeded = !poll_fds[i].revents || advance_transfer(&parts[i], poll_fds[i].fd);
    }
    return has_succeeded;
}
