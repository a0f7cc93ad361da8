# shellcheck shell=bash
# The test cluster's users, configuration and daemons. All of it is under CLUSTER_ROOT.

# Mounts over a file of the host's a copy without our names, and with the lines on standard input.
overlay_file() {
    local copy=$CLUSTER_ROOT/etc/${1##*/}
    { grep -vE '^(tester|checker|nccl-check):' "$1" && cat; } >"$copy"
    mount --bind "$copy" "$1"
}

add_users_and_hosts() {
    local node uid=64801 gid=64801
    # An installation has its own user, who owns its StateDir.
    [ "${NCCL_CHECK_STAGE-}" != / ] || { uid=$(id -u nccl-check) && gid=$(id -g nccl-check); }
    overlay_file /etc/passwd <<-END
		nccl-check:x:$uid:$gid::/nonexistent:/usr/sbin/nologin
		tester:x:64802:64802::$CLUSTER_ROOT/home/tester:/bin/bash
		checker:x:64803:64803::$CLUSTER_ROOT/home/checker:/bin/bash
	END
    printf '%s\n' "nccl-check:x:$gid:" tester:x:64802: checker:x:64803: | overlay_file /etc/group
    install -d -o tester -g tester "$CLUSTER_ROOT/home/tester"
    install -d -o checker -g checker "$CLUSTER_ROOT/home/checker"
    {
        echo "127.0.0.1 localhost"
        echo "$(format_address "$MANAGEMENT_NETWORK" 0) controller"
        for node in $(seq "$CLUSTER_NODES"); do
            echo "$(format_address "$MANAGEMENT_NETWORK" "$node") n$node"
        done
    } >"$CLUSTER_ROOT/etc/hosts"
    mount --bind "$CLUSTER_ROOT/etc/hosts" /etc/hosts
    echo controller >/proc/sys/kernel/hostname
}

print_node_resources() {
    echo "CPUs=8${CLUSTER_GRES:+ Gres=gpu:$CLUSTER_GPUS}"
}

print_slurm_settings() {
    cat <<-END
		ClusterName=test
		SlurmctldHost=controller
		SlurmUser=root
		StateSaveLocation=$CLUSTER_ROOT/controller
		SlurmctldPidFile=$CLUSTER_ROOT/controller/pid
		SlurmctldLogFile=$CLUSTER_ROOT/log/controller
		SlurmdSpoolDir=$CLUSTER_ROOT/%n/spool
		SlurmdPidFile=$CLUSTER_ROOT/%n/pid
		SlurmdLogFile=$CLUSTER_ROOT/log/%n
		TmpFS=$CLUSTER_ROOT/%n/tmp
		SlurmdParameters=config_overrides
		MpiDefault=none
		MailProg=/bin/true
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
		ReturnToService=2
		PrologFlags=Alloc
	END
    # Before Slurm 23.11, a requeued job waits this long. It also bounds a check inside an allocation.
    echo AuthInfo=cred_expire=30
    [ -z "$CLUSTER_ACCOUNTING" ] || print_accounting_settings
    if [ -n "$CLUSTER_CGROUPS" ]; then
        printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup
    else
        printf '%s\n' ProctrackType=proctrack/linuxproc TaskPlugin=task/none
    fi
    [ -z "$CLUSTER_GRES" ] || echo GresTypes=gpu
    [ "$CLUSTER_JOIN" != configless ] || echo SlurmctldParameters=enable_configless
    if [ "$CLUSTER_JOIN" = dynamic ]; then
        printf '%s\n' "MaxNodeCount=$CLUSTER_NODES" TreeWidth=65533
    else
        echo "NodeName=n[1-$CLUSTER_NODES] $(print_node_resources)"
    fi
    echo PartitionName=gpu Nodes=ALL Default=YES
    [ "$CLUSTER_SWITCHES" -eq 0 ] || echo "TopologyPlugin=topology/$CLUSTER_TOPOLOGY"
}

# print_threshold TEST SIZE PERCENT, of a link's rate
print_threshold() {
    local kilobytes=$((CLUSTER_RATE * 125 * $3 / 100))
    printf '#NcclCheck Test=%s Size=%s MinBusBW=%d.%06d\n' \
        "$1" "$2" $((kilobytes / 1000000)) $((kilobytes % 1000000))
}

print_network_directives() {
    if [ -z "$CLUSTER_INFINIBAND" ]; then
        echo "#NcclCheck Env=NCCL_SOCKET_IFNAME=fab%g"
        [ "$CLUSTER_NCCL" != real ] || echo "#NcclCheck Env=NCCL_NET=Socket"
    else
        echo "#NcclCheck Env=NCCL_SOCKET_IFNAME=mgmt Env=MOCK_SUBNET_DIRECTORY=$CLUSTER_ROOT/subnet"
        if [ "$CLUSTER_NCCL" = real ]; then
            echo "#NcclCheck Env=NCCL_TOPO_FILE=$CLUSTER_ROOT/etc/gpu%g.xml Env=NCCL_GDR_FLUSH_DISABLE=1"
            # With one connection to the GPU, the mock's copies would queue behind NCCL's kernel.
            echo "#NcclCheck Env=CUDA_DEVICE_MAX_CONNECTIONS=8"
        else
            echo "#NcclCheck Env=MOCK_GPU_INDEX=%g"
        fi
    fi
}

# Succeeds if ranks of one host can share a GPU, as they can from NCCL 2.30.
can_ranks_share_gpu() {
    local library
    library=$(LD_PRELOAD=libnccl.so.2 ldd /bin/true | grep -oP 'libnccl\.so\.2 => \K\S+')
    grep -qF NCCL_MULTI_RANK_GPU_ENABLE "$library"
}

# Where ranks of one host cannot share the one GPU, each must look like a host of its own.
print_real_nccl_directives() {
    echo "#NcclCheck Env=CUDA_VISIBLE_DEVICES=0"
    echo "#NcclCheck Env=\"LD_LIBRARY_PATH=$CLUSTER_ROOT/mocks${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\""
    if can_ranks_share_gpu; then
        echo "#NcclCheck Env=NCCL_HOSTID=%n Env=NCCL_MULTI_RANK_GPU_ENABLE=1 Env=NCCL_NVLS_ENABLE=0"
    else
        echo "#NcclCheck Env=NCCL_HOSTID=%n-%g"
    fi
}

print_directives() {
    local size=1M
    echo "#NcclCheck StateDir=$CLUSTER_ROOT/state"
    print_network_directives
    if [ "$CLUSTER_NCCL" = real ]; then
        size=8M
        print_real_nccl_directives
    else
        echo "#NcclCheck Env=LD_LIBRARY_PATH=$CLUSTER_ROOT/mocks"
        echo "#NcclCheck Env=MOCK_FAULT_FILE=$CLUSTER_ROOT/%n/injected_faults"
    fi
    [ "$CLUSTER_RATE" -gt 0 ] || return 0
    print_threshold node $size 70
    print_threshold rail $size 70
    print_threshold allreduce $size 55
    # With several GPUs on a node, most of its transfers share the links, and it needs the most CPU.
    print_threshold alltoall $size 20
}

print_topology() {
    local node unit=Switch
    local -a members
    [ "$CLUSTER_TOPOLOGY" = tree ] || unit=Block
    for node in $(seq "$CLUSTER_NODES"); do
        members[$(get_switch "$node")]+=,n$node
    done
    for node in "${!members[@]}"; do
        echo "${unit}Name=s$node Nodes=${members[node]#,}"
    done
    [ "$unit" = Block ] || echo "SwitchName=spine Switches=s[1-$CLUSTER_SWITCHES]"
}

print_cgroup_settings() {
    if [ -n "$CLUSTER_CGROUPS" ]; then
        printf '%s\n' CgroupPlugin=cgroup/v1 ConstrainDevices=yes
    elif is_slurm_at_least 24.11; then
        echo CgroupPlugin=disabled
    else
        # This lets an older Slurm start on a host with either kind of cgroups. None is used.
        echo CgroupPlugin=cgroup/v1
    fi
}

# omit_overridden_settings FILE copies standard input without the keys and partitions that FILE sets.
omit_overridden_settings() {
    awk '{key = tolower($1)} key !~ /^(partition|node)name=/ {sub(/=.*/, "", key)}
        FILENAME == ARGV[1] {overridden[key]; next} !(key in overridden)' "$1" -
}

# write_configuration PLUGIN EXTRA_FILE
write_configuration() {
    local etc=$CLUSTER_ROOT/etc/slurm extra=$CLUSTER_ROOT/etc/extra.conf rail
    mkdir -p "$etc" "$CLUSTER_ROOT/dev"
    cat "$2" >"$extra"
    { print_slurm_settings | omit_overridden_settings "$extra" && print_directives && cat "$extra" && echo; } \
        >"$etc/slurm.conf"
    echo "optional $1" >"$etc/plugstack.conf"
    print_cgroup_settings >"$etc/cgroup.conf"
    [ "$CLUSTER_SWITCHES" -eq 0 ] || print_topology >"$etc/topology.conf"
    for rail in ${CLUSTER_GRES:+$(list_rails)}; do
        mknod "$CLUSTER_ROOT/dev/gpu$rail" c 240 "$rail"
        echo "Name=gpu File=$CLUSTER_ROOT/dev/gpu$rail"
    done >"$etc/gres.conf"
    [ ! -d /etc/slurm ] || mount --bind "$etc" /etc/slurm
    export SLURM_CONF=$etc/slurm.conf
}

# start_munge DIRECTORY gives this mount namespace a munged of its own.
start_munge() {
    mkdir -p "$1/munge"
    mount --bind "$1/munge" /run/munge
    munged --force --key-file="$CLUSTER_ROOT/etc/munge.key" --pid-file="$1/munge/pid" \
        --log-file="$1/munge/log" --seed-file="$1/munge/seed"
}

join_cgroups() {
    local path
    for path in ${CLUSTER_CGROUP_PATHS-}; do
        mkdir "$path/$1"
        echo "$BASHPID" >"$path/$1/cgroup.procs"
    done
}

# The node sees its own cgroups as the roots, and no other controllers.
mount_cgroups() {
    local controller
    mount -t tmpfs cgroups /sys/fs/cgroup
    for controller in $CLUSTER_CGROUPS; do
        mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
    done
}

# In the node's own namespaces.
start_node() {
    local node_directory=$CLUSTER_ROOT/$1
    echo "$1" >/proc/sys/kernel/hostname
    mkdir -p "$node_directory"/{spool,tmp,run,cache}
    chmod 1777 "$node_directory/tmp"
    mount --bind "$node_directory/run" /run/nccl-check
    mount --bind "$node_directory/cache" /var/cache
    [ -z "$CLUSTER_INFINIBAND" ] || mount --bind "$node_directory/sys/class" /sys/class
    [ -z "$CLUSTER_CGROUPS" ] || mount_cgroups
    start_munge "$node_directory"
    # start_slurmd runs this script again.
    case $CLUSTER_JOIN in
    static) echo "slurmd -N $1" ;;
    configless) echo "env -u SLURM_CONF slurmd -N $1 --conf-server controller" ;;
    dynamic) echo "slurmd -Z --conf '$(print_node_resources) Sockets=8 CoresPerSocket=1 ThreadsPerCore=1'" ;;
    esac >"$node_directory/start-slurmd"
    sh "$node_directory/start-slurmd"
}

start_daemons() {
    local node
    mkdir -p "$CLUSTER_ROOT"/{controller,log} /run/munge /run/nccl-check
    (umask 077 && head -c 128 /dev/urandom >"$CLUSTER_ROOT/etc/munge.key")
    start_munge "$CLUSTER_ROOT/controller"
    [ -z "$CLUSTER_ACCOUNTING" ] || start_accounting || return
    slurmctld -i
    export CLUSTER_ROOT
    for node in $(seq "$CLUSTER_NODES"); do
        (
            join_cgroups "n$node"
            nsenter --net="/run/netns/n$node" unshare --mount --uts ${CLUSTER_CGROUPS:+--cgroup} \
                bash -ec "$(declare -f print_node_resources mount_cgroups start_munge start_node)
                    start_node n$node"
        )
    done
}
