# shellcheck shell=bash
# The test cluster's InfiniBand devices, as sysfs shows them. The NIC mlx5_R of a node is its link
# fabR, a ConnectX-7 with one NDR port. GPUs 2P and 2P+1 share a PCIe switch with the NICs of the same
# indexes. The files are under CLUSTER_ROOT/nN/sys, whose class directory is the node's /sys/class.
PCI_DOMAIN=1000 # not the host's
PCIE_LANE_COUNT=16

# write_attributes DIRECTORY NAME=VALUE...
write_attributes() {
    local attribute
    for attribute in "${@:2}"; do
        echo "${attribute#*=}" >"$1/${attribute%%=*}"
    done
}

# format_pci_address RAIL BUS_OFFSET [DEVICE]. Each PCIe switch has 16 buses.
format_pci_address() {
    printf '%s:%02x:%02x.0' $PCI_DOMAIN $((($1 >> 1) * 16 + $2)) "${3:-0}"
}

# get_nic_directory NODE RAIL
get_nic_directory() {
    echo "$CLUSTER_ROOT/n$1/sys/class/infiniband/mlx5_$2"
}

# add_pci_device NODE PARENT_DIRECTORY ADDRESS CLASS VENDOR DEVICE prints its directory.
add_pci_device() {
    local directory=$2/$3 bus=$2/pci_bus/${3%:*} speed='32.0 GT/s PCIe'
    mkdir -p "$directory" "$bus"
    ln -sfn "$bus" "$CLUSTER_ROOT/n$1/sys/class/pci_bus/${3%:*}"
    ln -sfn /sys/bus/pci "$directory/subsystem"
    write_attributes "$directory" class="$4" {,subsystem_}vendor="$5" {,subsystem_}device="$6" numa_node=0 \
        {max,current}_link_speed="$speed" {max,current}_link_width=$PCIE_LANE_COUNT
    echo "$directory"
}

# add_nic_pci_devices NODE RAIL adds a root port, the switch's upstream and downstream ports, and
# the NIC, whose directory it prints.
add_nic_pci_devices() {
    local directory slot=$(($2 % 2)) root_port
    root_port=$(format_pci_address "$2" 0 1)
    directory=$CLUSTER_ROOT/n$1/sys/devices/pci${root_port%:*}
    directory=$(add_pci_device "$1" "$directory" "$root_port" 0x060400 0x8086 0x352a)
    directory=$(add_pci_device "$1" "$directory" "$(format_pci_address "$2" 1)" 0x060400 0x1000 0xc030)
    directory=$(add_pci_device "$1" "$directory" "$(format_pci_address "$2" 2 $slot)" 0x060400 0x1000 0xc030)
    add_pci_device "$1" "$directory" "$(format_pci_address "$2" $((3 + slot)))" 0x020700 0x15b3 0x1021
}

# add_nic NODE RAIL. The last 32 bits of its GUID are the link's IPv4 address, and
# CLUSTER_ROOT/subnet/LID links to its port: that is how the mock of libibverbs finds a peer.
add_nic() {
    local pci_directory directory guid address lid=$(($1 * 8 + $2))
    pci_directory=$(add_nic_pci_devices "$1" "$2")
    directory=$pci_directory/infiniband/mlx5_$2
    address=$(format_address $((FIRST_RAIL_NETWORK + $2)) "$1")
    # shellcheck disable=SC2086 # one argument for each byte
    guid=$(printf 'a088:c203:%02x%02x:%02x%02x' ${address//./ })
    mkdir -p "$directory"/ports/1/{gids,pkeys,counters}
    ln -s "$pci_directory" "$directory/device"
    ln -s "$directory" "$(get_nic_directory "$1" "$2")"
    ln -s "$directory/ports/1" "$CLUSTER_ROOT/subnet/$lid"
    write_attributes "$directory" {node,sys_image}_guid="$guid" node_type='1: CA' node_desc="n$1 mlx5_$2" \
        hca_type=MT4129 board_id=MT_0000000838 fw_ver=28.43.1014
    write_attributes "$directory/ports/1" link_layer=InfiniBand lid="$(printf %#x $lid)" sm_lid=0x1 \
        gids/0="fe80:0000:0000:0000:$guid" pkeys/0=0xffff
    reset_nic "$1" "$2"
}

# set_port_attributes NODE RAIL NAME=VALUE...
set_port_attributes() {
    write_attributes "$(get_nic_directory "$1" "$2")/ports/1" "${@:3}"
}

# set_pcie_width NODE RAIL LANES sets the negotiated width, at both ends of the PCIe link.
set_pcie_width() {
    write_attributes "$(get_nic_directory "$1" "$2")/device" {.,..}/current_link_width="$3"
}

# reset_nic NODE RAIL
reset_nic() {
    set_port_attributes "$1" "$2" state='4: ACTIVE' phys_state='5: LinkUp' rate='400 Gb/sec (4X NDR)' \
        counters/{symbol_error,port_rcv_errors,link_downed,link_error_recovery}=0
    set_pcie_width "$1" "$2" $PCIE_LANE_COUNT
}

# write_gpu_topology RAIL BUS_ID writes an NCCL_TOPO_FILE. All workers use the machine's one GPU, at
# BUS_ID, so this tells NCCL which index and PCIe switch it has in a worker. NCCL finds the NICs itself.
write_gpu_topology() {
    cat >"$CLUSTER_ROOT/etc/gpu$1.xml" <<-END
		<system version="1">
		  <cpu numaid="0">
		    <pci busid="$(format_pci_address "$1" 1)">
		      <pci busid="$2" link_speed="32.0 GT/s PCIe" link_width="$PCIE_LANE_COUNT">
		        <gpu dev="$1"/>
		      </pci>
		    </pci>
		  </cpu>
		</system>
	END
}

# Prints the address of the first GPU as NCCL spells it.
get_gpu_bus_id() {
    nvidia-smi -i 0 --query-gpu=pci.bus_id --format=csv,noheader | grep -oP '.{12}$' | tr A-F a-f
}

build_infiniband() {
    local node rail class_directory
    mkdir "$CLUSTER_ROOT/subnet"
    for node in $(seq "$CLUSTER_NODES"); do
        class_directory=$CLUSTER_ROOT/n$node/sys/class
        mkdir -p "$class_directory"/{infiniband,pci_bus}
        # The host's entries are relative links, which resolve again under /sys/class.
        (cd /sys/class && find . -maxdepth 2 -type l ! -path './infiniband*' -print0 |
            xargs -0r cp -P --parents --no-preserve=mode -t "$class_directory")
        for rail in $(list_rails); do
            add_nic "$node" "$rail"
        done
    done
    [ "$CLUSTER_NCCL" = real ] || return 0
    for rail in $(list_rails); do
        write_gpu_topology "$rail" "$(get_gpu_bus_id)"
    done
}
