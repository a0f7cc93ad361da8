#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='doctor finds each way in which an installation can be wrong'
CLUSTER=(--nodes 2 --switches 0 --mocks)
. "$(dirname "$0")/../contrib/lib/inside.sh"
! has_cgroups_v1 || CLUSTER+=(--cgroups)
. "$(dirname "$0")/lib/cluster.sh"
. "$SOURCE/t/lib/lldp.sh"
[ -z "$CLUSTER_CGROUPS" ] || test_set_prereq CGROUPS
mount -t tmpfs -o mode=755 cache /var/cache
LINE=$(cat "$STACK")

# assert_doctor_finding STATUS CHECK TEXT [OPTION...]
assert_doctor_finding() {
    local status=0
    nccl-check doctor --json "${@:4}" >report.json || status=$?
    jq -e --arg status "$1" --arg check "$2" --arg text "$3" 'any(.findings[];
        .status == $status and .check == $check and (.detail + .advice | contains($text)))' \
        report.json && { [ "$1" != error ] || [ $status = 1 ]; } || { cat report.json && false; }
}

write_plugstack() {
    printf '%s\n' "$@" >"$STACK"
}

cluster_test 'a correct installation has no error, and its nodes pass a trial' '
    nccl-check doctor -p gpu >out && grep "^ok  *libraries  *n\[1-2\]" out && grep "trial  *PASS" out &&
    grep "^warning  *topology .* n\[1-2\] is unknown" out
'

cluster_test 'a MemSpecLimit that slurm.conf lacks, and DeferBatch, are warnings' '
    sed -i -e "/^NodeName=/s/\$/ MemSpecLimit=1 RealMemory=2/" -e "/^PrologFlags=/s/\$/,DeferBatch/" "$SLURM_CONF" &&
    restart_slurmctld && test_when_finished "cp $CLUSTER_ROOT/first.conf $SLURM_CONF && restart_slurmctld" &&
    assert_doctor_finding ok limits "not limited" && assert_doctor_finding warning PrologFlags DeferBatch &&
    sed -i "s/ MemSpecLimit=1//" "$SLURM_CONF" && assert_doctor_finding warning limits "n1 has a MemSpecLimit"
'

# print_confinement PID
print_confinement() {
    grep -h -e Cpus_allowed_list -e :freezer: "/proc/$1/status" "/proc/$1/cgroup"
}

restart_first_slurmd() {
    stop_slurmd n1 && start_slurmd n1
}

# Only with CGROUPS, as a node's root cgroups are otherwise those of the host.
cluster_test CGROUPS "workers leave the CPUs and the cgroup that are reserved for slurmd" '
    sed -i "/^NodeName=/s/\$/ CpuSpecList=0/" "$SLURM_CONF" && restart_first_slurmd &&
    test_when_finished "cp $CLUSTER_ROOT/first.conf $SLURM_CONF && restart_first_slurmd" &&
    slurmd_pid=$(cat "$CLUSTER_ROOT/n1/pid") && print_confinement "$slurmd_pid" >unconfined &&
    wait_until 10 grep -qP "Cpus_allowed_list:\t0\$" "/proc/$slurmd_pid/status" &&
    run_on_node n1 sh -c "cd /sys/fs/cgroup/freezer && mkdir system && echo $slurmd_pid >system/cgroup.procs" &&
    fault inject n1 start-hang && submit_checked_job -w n1 &&
    wait_until 30 pgrep -f "^[^ ]*/nccl-check-worker" >worker.pid && print_confinement "$(cat worker.pid)" >out &&
    grep -Fx "$(grep :freezer: unconfined)" out && grep -Fx "$(grep Cpus_allowed_list /proc/self/status)" out &&
    scancel "$JOB" && wait_until 60 is_queue_empty
'

cluster_test 'a configuration that works but has a drawback is a warning' '
    assert_doctor_finding warning topology topology.conf && assert_doctor_finding warning StateDir "in memory" &&
    assert_doctor_finding warning timeouts BatchStartTimeout && echo BatchStartTimeout=105 >>"$SLURM_CONF" &&
    assert_doctor_finding ok timeouts "" && echo PrologEpilogTimeout=30 >>"$SLURM_CONF" &&
    assert_doctor_finding warning timeouts "set it to 105" && sed -i /MinBusBW/d "$SLURM_CONF" &&
    assert_doctor_finding warning directives calibrate
'

cluster_test 'plugstack.conf: no line, two, a wrong path, an include' '
    test_when_finished "write_plugstack \"$LINE\"" &&
    write_plugstack "#$LINE" && assert_doctor_finding error plugstack "add the line: $LINE" &&
    write_plugstack "$LINE" "$LINE" && assert_doctor_finding error plugstack "2 times" &&
    write_plugstack "optional /opt/nccl_check.so" && assert_doctor_finding error plugstack "No such file" &&
    echo "$LINE" >/run/ours.conf && write_plugstack "include /run/our*.conf" && assert_doctor_finding ok plugstack nccl_check.so &&
    write_plugstack "$LINE gate=script" && assert_doctor_finding error plugstack "there is no Prolog"
'

cluster_test 'a StateDir that the nodes do not share with this machine' '
    nccl-check doctor -p gpu >out && ! grep "does not see" out &&
    unshare --mount sh -c "mount -t tmpfs own $CLUSTER_ROOT/state && nccl-check doctor -p gpu" >out &&
    grep "^warning  *StateDir .*does not see" out
'

cluster_test 'a threshold that applies to no node' '
    sed -i "s/Test=rail/GpuModel=H1000 &/" "$SLURM_CONF" && assert_doctor_finding warning directives "no rail threshold" -p gpu
'

cluster_test 'PrologFlags, and an invalid directive' '
    sed -i s/PrologFlags=Alloc/PrologFlags=Alloc,Serial/ "$SLURM_CONF" && assert_doctor_finding warning PrologFlags Serial &&
    echo PrologFlags=Alloc >>"$SLURM_CONF" && assert_doctor_finding warning PrologFlags "more than once" &&
    sed -i /PrologFlags/d "$SLURM_CONF" && assert_doctor_finding error PrologFlags Alloc &&
    append_directives Prolg=quick && assert_doctor_finding error directives "did you mean Prolog"
'

cluster_test 'libraries, an EnvFile, directories and OnDrain' '
    append_directives Env=LD_LIBRARY_PATH=/run/no-nccl && mkdir /run/no-nccl && : >/run/no-nccl/libnccl.so.2 &&
    assert_doctor_finding error libraries "cannot load libnccl.so.2" -p gpu &&
    append_directives "EnvFile=/run/nothing StateDir=/etc OnDrain=/run/nothing" && assert_doctor_finding error EnvFile /run/nothing &&
    assert_doctor_finding error StateDir "cannot write in /etc" && assert_doctor_finding error OnDrain "No such file" &&
    assert_doctor_finding ok "JIT cache" "" && test_when_finished "chmod 700 /var/cache/nccl-check" &&
    chmod 777 /var/cache/nccl-check && assert_doctor_finding warning "JIT cache" "may write"
'

cluster_test 'with -p, the one node that lacks the service user, or denies it access, is reported' '
    grep -v ^nccl-check: /etc/passwd >/run/passwd && run_on_node n2 mount --bind /run/passwd /etc/passwd &&
    assert_doctor_finding error "service user" useradd -p gpu &&
    assert_report ".findings[] | select(.check == \"service user\" and .status == \"error\").nodes == [\"n2\"]" &&
    run_on_node n2 umount /etc/passwd && wait_until 30 is_queue_empty &&
    cp -a /dev /run/dev && mknod -m 600 /run/dev/nvidia7 c 1 3 && run_on_node n1 mount --bind /run/dev /dev &&
    test_when_finished "run_on_node n1 umount -l /dev" && assert_doctor_finding error "GPU access" /dev/nvidia7 -p gpu
'

cluster_test 'a check discovers and publishes the switches, and refreshes them only when they expire' '
    start_lldp_switch leaf1 "n1f*" && start_lldp_switch leaf2 "n2f*" && start_node_lldpd n1 && start_node_lldpd n2 &&
    wait_until 30 has_lldp_neighbor n1 && wait_until 30 has_lldp_neighbor n2 &&
    assert_doctor_finding ok topology "on 2 leaf switches" -p gpu &&
    wait_until 10 grep -s leaf2@ "$CLUSTER_ROOT/state/switches/n2.json" && cache=$CLUSTER_ROOT/n1/run/switches &&
    sed -i s/leaf1@/cached@/ "$cache" && run_checked_job srun -N2 true &&
    assert_report "[.inventory[].gpus[].switch[:5]] == [\"cache\", \"leaf2\"]" &&
    touch -d "1 hour ago" "$cache" && run_checked_job srun -N2 true && grep leaf1@ "$cache"
'

finish_cluster_tests
