# shellcheck shell=bash
# The test cluster's links. Node N has "mgmt" to the controller, and "fabG" for each GPU G to its
# switch, where the other end is "nNfG". Each rail is a network of its own, with a bridge "sSfG" for
# each switch and an uplink "upSfG" from that to the rail's spine. With InfiniBand, all rails have
# the same spine, so that any NIC reaches any other.
MANAGEMENT_NETWORK=200 FIRST_RAIL_NETWORK=100 ALL_RAIL_NETWORKS=10.96.0.0/12

# format_address NETWORK NODE; the controller is node 0.
format_address() {
    echo "10.$1.$(($2 / 250)).$(($2 % 250 + 1))"
}

count_switches() {
    echo $((CLUSTER_SWITCHES > 0 ? CLUSTER_SWITCHES : 1))
}

get_switch() {
    echo $((($1 - 1) * $(count_switches) / CLUSTER_NODES + 1))
}

list_rails() {
    seq 0 $((CLUSTER_GPUS - 1))
}

# A line for tc -batch: print_qdisc DEVICE PERCENT. The queue is long, so that TCP loses nothing.
print_qdisc() {
    local kbit=$((CLUSTER_RATE * 10 * $2))
    if [ "$kbit" -eq 0 ]; then
        echo "qdisc replace dev $1 root pfifo"
    else
        echo "qdisc replace dev $1 root tbf rate ${kbit}kbit burst $((20000 + kbit / 16)) limit 16m"
    fi
}

# shape_link NODE RAIL PERCENT, in both directions.
shape_link() {
    print_qdisc "n$1f$2" "$3" | tc -batch -
    print_qdisc "fab$2" "$3" | tc -netns "n$1" -batch -
}

print_switch_commands() {
    local rail switch spine
    echo "link set lo up"
    echo "link add mgmt up type bridge"
    echo "address add $(format_address $MANAGEMENT_NETWORK 0)/16 dev mgmt"
    for rail in $(list_rails); do
        spine=$([ -n "$CLUSTER_INFINIBAND" ] && echo 0 || echo "$rail")
        [ "$spine" != "$rail" ] || echo "link add spine$spine mtu 9000 up type bridge"
        for switch in $(seq "$(count_switches)"); do
            echo "link add s${switch}f$rail mtu 9000 up type bridge"
            echo "link add up${switch}f$rail mtu 9000 type veth peer name down${switch}f$rail mtu 9000"
            echo "link set up${switch}f$rail master s${switch}f$rail up"
            echo "link set down${switch}f$rail master spine$spine up"
        done
    done
}

print_link_attachment() {
    echo "link set n$1f$2 master s$(get_switch "$1")f$2 up"
}

print_link_commands() {
    local rail
    echo "netns add n$1"
    echo "link add n$1m type veth peer name mgmt netns n$1"
    echo "link set n$1m master mgmt up"
    for rail in $(list_rails); do
        echo "link add n$1f$rail mtu 9000 type veth peer name fab$rail mtu 9000 netns n$1"
        print_link_attachment "$1" "$rail"
    done
}

print_address_commands() {
    local rail
    echo "link set lo up"
    echo "address add $(format_address $MANAGEMENT_NETWORK "$1")/16 dev mgmt"
    echo "link set mgmt up"
    for rail in $(list_rails); do
        echo "address add $(format_address $((FIRST_RAIL_NETWORK + rail)) "$1")/16 dev fab$rail"
        echo "link set fab$rail up"
    done
}

# route_by_source NODE makes a socket use the link whose address it is bound to, for a peer on any rail.
route_by_source() {
    local rail network
    nsenter --net="/run/netns/n$1" sysctl -q net.ipv4.conf.all.arp_ignore=1
    for rail in $(list_rails); do
        network=$((FIRST_RAIL_NETWORK + rail))
        echo "route add $ALL_RAIL_NETWORKS dev fab$rail table $network"
        echo "rule add from $(format_address $network "$1") lookup $network"
    done | ip -netns "n$1" -batch -
}

build_network() {
    local node rail
    print_switch_commands | ip -batch -
    for node in $(seq "$CLUSTER_NODES"); do
        print_link_commands "$node" | ip -batch -
        print_address_commands "$node" | ip -netns "n$node" -batch -
        [ -z "$CLUSTER_INFINIBAND" ] || route_by_source "$node"
        for rail in $(list_rails); do
            shape_link "$node" "$rail" 100
        done
    done
}
