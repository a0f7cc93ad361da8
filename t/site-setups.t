#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Set-ups of sites and of newer releases of Slurm'
CLUSTER=(--nodes 6 --switches 2 --mocks)
SLURM_LINES='SlurmctldParameters=enable_configless
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=86400
SuspendTimeout=1'
. "$(dirname "$0")/lib/cluster.sh"

! is_slurm_at_least 24.11 || test_set_prereq SLURM_24_11
! is_slurm_at_least 25.05 || test_set_prereq SLURM_25_05
! is_slurm_at_least 26.11 || test_set_prereq SLURM_26_11

cluster_test 'a plugin that changes the root hides neither verdict nor report' '
    cc -shared -fPIC "$SOURCE/t/lib/helpers/hide_run_directory.c" -o /run/hide.so &&
    printf "%s\n" "required /run/hide.so" "optional $PLUGIN" >"$STACK" &&
    test_when_finished "echo optional $PLUGIN >$STACK" &&
    run_checked_job srun -w n1 sh -c "ls /run/nccl-check; printenv NCCL_CHECK_VERDICT" &&
    test "$(grep -v nccl-check: out)" = pass && nccl-check scan -p gpu
'

cluster_test 'an owner that the node cannot look up in the prolog is still told why the job is cancelled' '
    grep -v ^tester: /etc/passwd >passwd && run_on_node n1 mount --bind "$PWD/passwd" /etc/passwd &&
    test_when_finished "run_on_node n1 umount /etc/passwd" && fault inject n2 ecc &&
    submit_checked_job -w n[1-3] --no-requeue && wait_until 30 grep -qs "so it is cancelled" out &&
    test "$(stat -c %U out)" = tester
'

cluster_test SLURM_24_11 'the commands work on a configless machine that has no slurm.conf' '
    unshare --mount sh -c "mount -t tmpfs empty /etc/slurm; mount -t tmpfs empty ${SLURM_CONF%/*} &&
        env -u SLURM_CONF SLURM_CONF_SERVER=controller nccl-check scan" >out 2>&1 && grep "PASS n\[1-6\]" out
'

cluster_test SLURM_26_11 'scan leaves out a node that has a GPU drained' '
    scontrol update TresName=gres/gpu NodeName=n3 Index=0 Action=Drain Reason=repair &&
    test_when_finished "scontrol update TresName=gres/gpu NodeName=n3 Index=0 Action=Resume" &&
    nccl-check scan >out && grep "PASS n\[1-2,4-6\]" out
'

node_has_state() {
    scontrol show node "$1" | grep -q "State=.*$2"
}

cluster_test 'recheck powers up a drained node that power saving has switched off' '
    scontrol update NodeName=n2 State=POWER_DOWN && wait_until 60 node_has_state n2 POWERED_DOWN && stop_slurmd n2 &&
    scontrol update NodeName=n2 State=DRAIN Reason="nccl-check: slow, job 1" &&
    sed -i "s/^slurmd/slurmd -b/" "$CLUSTER_ROOT/n2/start-slurmd" && { nccl-check recheck >out & } &&
    { wait_until 30 node_has_state n2 POWERING_UP; start_slurmd n2; } && wait $! && grep "n2 resumed" out
'

# In the default topology all nodes share a switch. In the partition's own, the job has only n4 of s2.
cluster_test SLURM_25_05 'the topology of the partition applies' '
    rm "${SLURM_CONF%/*}/topology.conf" && cat >"${SLURM_CONF%/*}/topology.yaml" <<-END &&
	- {topology: ethernet, cluster_default: true, tree: {switches: [{switch: e1, nodes: "n[1-6]"}]}}
	- topology: fabric
	  cluster_default: false
	  tree:
	    switches: [{switch: s1, nodes: "n[1-3]"}, {switch: s2, nodes: "n[4-6]"}, {switch: top, children: "s[1-2]"}]
	END
    sed -i "/^TopologyPlugin/d" "$SLURM_CONF" && echo PartitionName=fabric Nodes=ALL Topology=fabric >>"$SLURM_CONF" &&
    cp "$SLURM_CONF" "$CLUSTER_ROOT/first.conf" && scontrol reconfigure && wait_until 60 are_all_nodes_idle &&
    fault uplink s2 20 && assert_job_stopped srun -p fabric -w n[1-4] &&
    assert_report ".culprits == [] and [.suspects[].node] == [\"n4\"]"
'

finish_cluster_tests
