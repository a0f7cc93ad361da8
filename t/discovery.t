#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='nccl-check-discover against ibsim and lldpd, in namespaces of its own'
[ $$ = 1 ] || exec unshare --mount --net --uts --pid --kill-child --mount-proc "$0" "$@"
. "$(dirname "$0")/../contrib/lib/inside.sh"
mount -t tmpfs -o mode=755 run /run && mount -t sysfs sysfs /sys || exit
# The host's own fabric gets no query.
[ ! -d /sys/class/infiniband ] || mount -t tmpfs none /sys/class/infiniband || exit
set -- --root=/run/work "$@"
. "$(dirname "$0")/lib/sharness.sh"
. "$SOURCE/t/lib/lldp.sh"
DISCOVER=$BUILD/spank/nccl-check-discover
CACHE=/run/nccl-check/switches

# assert_switches LINE... asserts the output in `out`, and that the cache has the same entries.
assert_switches() {
    printf '%s\n' "$@" | grep . | sort >expected
    sort out | test_cmp expected - &&
        jq -r '.nics[] | "\(.nic) \(.switch)"' $CACHE | sort | test_cmp expected -
}

# ibsim's library loads before ASan, and its read() copies past the end of its own buffer.
echo interceptor_via_lib:libumad2sim.so >suppressions
IBSIM_ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0:suppressions=suppressions

# discover_on_hca NODE runs on that node of the simulated subnet.
discover_on_hca() {
    SIM_HOST=$1 ASAN_OPTIONS=$IBSIM_ASAN_OPTIONS ibsim-run "$DISCOVER" >out 2>err
}

# run_ibsim_command COMMAND returns when the simulator has executed it, and echoed a comment.
run_ibsim_command() {
    printf '%s\n' "$1" "#done $1" >&8 && wait_until 30 grep -qsF "done $1" ibsim.log
}

cat >subnet <<'END'
switchguid=0xa1
Switch 8 "leaf1" # "MF0;leaf 1:MQM9700/U1"
[1] "h1"[1]
[2] "h2"[1]
[8] "leaf2"[8]

switchguid=0xa2
Switch 8 "leaf2" # "Quantum"
[1] "h3"[1]
[8] "leaf1"[8]

switchguid=0xa3
Switch 8 "leaf3" # "Quantum"
[1] "h4"[1]

Hca 1 "h1"
[1] "leaf1"[1]

Hca 1 "h2"
[1] "leaf1"[2]

Hca 1 "h3"
[1] "leaf2"[1]

Hca 1 "h4"
[1] "leaf3"[1]

Hca 1 "h5"
[1] "h6"[1]

Hca 1 "h6"
[1] "h5"[1]
END

test_expect_success 'a node without InfiniBand or lldpd gets an empty cache that all may read' '
    "$DISCOVER" >out && assert_switches "" && runuser -u nobody -- test -r $CACHE
'

mkfifo console
exec 8<>console
stdbuf -oL ibsim -s subnet <console >ibsim.log 2>&1 &

test_expect_success 'InfiniBand ports on one switch get the same name, with no subnet manager' '
    run_ibsim_command Dump &&
    discover_on_hca h1 && assert_switches "ibsim0 MF0_leaf_1:MQM9700_U1@0x00000000000000a1" &&
    discover_on_hca h2 && assert_switches "ibsim0 MF0_leaf_1:MQM9700_U1@0x00000000000000a1"
'

test_expect_success 'switches with the same description get different names' '
    discover_on_hca h3 && assert_switches "ibsim0 Quantum@0x00000000000000a2" &&
    discover_on_hca h4 && assert_switches "ibsim0 Quantum@0x00000000000000a3"
'

test_expect_success 'a port that leads to another HCA has no switch' '
    discover_on_hca h5 && assert_switches "" && ! grep ibsim0 err
'

test_expect_success 'a switch that drops the queries is unknown' '
    run_ibsim_command "Error \"leaf3\" 100" && discover_on_hca h4 && assert_switches "" &&
    grep "ibsim0: no response from the neighbor of port 1" err
'

test_expect_success 'a port that is down is not queried, and a moved cable is found' '
    run_ibsim_command "Unlink \"h1\"[1]" && discover_on_hca h1 && assert_switches "" && ! grep ibsim0 err &&
    run_ibsim_command "Link \"h1\"[1] \"leaf2\"[2]" &&
    discover_on_hca h1 && assert_switches "ibsim0 Quantum@0x00000000000000a2"
'

# connect_neighbor NAME INTERFACE... links each new INTERFACE to the new network namespace NAME.
connect_neighbor() {
    local interface
    ip netns add "$1" || return
    for interface in "${@:2}"; do
        ip link add "$interface" up type veth peer name "to-$interface" netns "$1" &&
            ip -netns "$1" link set "to-$interface" up || return
    done
}

has_neighbor_count() {
    [ "$(lldpcli -f keyvalue show neighbors | grep -c '\.via=LLDP')" = "$1" ]
}

test_expect_success 'lldpd gives the switch of each interface, but no neighbor that is a host' '
    connect_neighbor s1 eth0 eth1 && connect_neighbor s2 eth2 && connect_neighbor host eth3 &&
    start_lldpd /run/lldpd.socket "" && echo $! >lldpd.pid &&
    start_lldp_switch s1 "to-*" ip netns exec s1 && start_lldp_switch "<b>s 2" "to-*" ip netns exec s2 &&
    start_lldpd /run/host.socket "configure system capabilities enabled station" ip netns exec host &&
    wait_until 30 has_neighbor_count 4 && "$DISCOVER" >out &&
    S1=s1@$(get_chassis_id s1) S2=b_s_2@$(get_chassis_id "<b>s 2") &&
    assert_switches "eth0 $S1" "eth1 $S1" "eth2 $S2"
'

# add_roce_device NAME INTERFACE
add_roce_device() {
    mkdir -p "/sys/class/infiniband/$1/ports/1/gid_attrs/ndevs" &&
        echo "$2" >"/sys/class/infiniband/$1/ports/1/gid_attrs/ndevs/0"
}

# add_upper_interface NAME LOWER_INTERFACE...
add_upper_interface() {
    local interface
    for interface in "${@:2}"; do
        mkdir -p "/sys/class/net/$1/lower_$interface" || return
    done
}

get_switch_name() {
    grep -oP "^$1 \K.*" out
}

test_expect_success 'RoCE devices, bonds and VLANs have the switches of their physical interfaces' '
    mount -t tmpfs class /sys/class && add_upper_interface bond0 eth0 eth1 &&
    add_upper_interface vlan0 bond0 && add_upper_interface bond1 eth0 eth2 &&
    add_upper_interface bond2 eth2 eth1 && add_upper_interface bond3 eth0 eth3 &&
    add_upper_interface bond4 eth0 eth2 && mkdir /sys/class/net/bond4/bonding &&
    echo eth2 >/sys/class/net/bond4/bonding/active_slave &&
    add_roce_device mlx5_0 eth2 && add_roce_device mlx5_1 eth3 && add_roce_device mlx5_bond_0 bond0 &&
    "$DISCOVER" >out && pair=$(get_switch_name bond1) && [[ $pair == b_s_2_s1@* ]] &&
    assert_switches "mlx5_0 $S2" "mlx5_bond_0 $S1" "bond0 $S1" "bond1 $pair" "bond2 $pair" \
        "bond4 $S2" "vlan0 $S1" "eth0 $S1" "eth1 $S1" "eth2 $S2"
'

test_expect_success 'an lldpd that hangs gives no switch' '
    pkill -STOP -P "$(cat lldpd.pid)" && timeout 20 "$DISCOVER" >out 2>err && assert_switches "" &&
    grep "is lldpd running" err
'

test_done
