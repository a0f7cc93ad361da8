# shellcheck shell=bash
# Runs lldpd for a node or a switch. The end of the test's PID namespace stops it.

# start_lldpd SOCKET CONFIGURATION [PREFIX...] runs it in the background, under the command PREFIX.
start_lldpd() {
    printf '%s\n' 'configure lldp tx-interval 1' 'configure lldp tx-hold 100' "$2" >"$1.conf"
    "${@:3}" lldpd -d -u "$1" -O "$1.conf" </dev/null >"$1.log" 2>&1 &
}

# start_lldp_switch NAME INTERFACE_PATTERN [PREFIX...] advertises a bridge on those interfaces.
start_lldp_switch() {
    start_lldpd "/run/switch-$1.socket" "configure system hostname \"$1\"
        configure system interface pattern $2
        configure system chassisid $(get_chassis_id "$1")
        configure system capabilities enabled bridge" "${@:3}"
}

get_chassis_id() {
    cksum <<<"$1" | cut -d ' ' -f 1
}

# start_node_lldpd NODE, in the test cluster. Each node's /run/lldpd.socket leads to its own daemon.
start_node_lldpd() {
    mkdir -p /run/own && ln -sf own/socket /run/lldpd.socket && run_on_node "$1" mount -t tmpfs own /run/own &&
        start_lldpd "/run/$1.socket" "" nsenter --net="/run/netns/$1" &&
        run_on_node "$1" ln -s "/run/$1.socket" /run/own/socket
}

has_lldp_neighbor() {
    lldpcli -u "/run/$1.socket" show neighbors | grep -q SysName
}
