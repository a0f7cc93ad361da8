#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Each known fault gets its cause and its owner'
CLUSTER=(--nodes 4 --gpus 3 --mocks)
. "$(dirname "$0")/lib/cluster.sh"

# Twelve workers can saturate the CPUs, which slows the tests that use all links at once.
printf '#NcclCheck %s\n' Tolerance=60% "Test=allreduce Size=$SIZE MinBusBW=0.003" \
    "Test=alltoall Size=$SIZE MinBusBW=0.001" >>"$CLUSTER_ROOT/first.conf"

# assert_drained_for CAUSE WORD...
assert_drained_for() {
    fault inject n3 "${@:2}" && assert_job_stopped srun -N4 && assert_drained_nodes n3 &&
        assert_report "[.culprits[] | [.node, .cause]] == [[\"n3\", \"$1\"]] and .suspects == []"
}

inject_on_all_nodes() {
    local node
    for node in n1 n2 n3 n4; do
        fault inject $node "$@"
    done
}

# assert_finding CAUSE VERDICT [OPTION...]
assert_finding() {
    run_checked_job srun -N4 "${@:3}" true && assert_drained_nodes "" && test -z "$(list_reserved_nodes)" &&
        assert_report ".verdict == \"$2\" and any(.findings[]; .cause == \"$1\")"
}

cluster_test 'uncorrected ECC errors' 'assert_drained_for ecc ecc'
cluster_test 'a missing GPU' 'assert_drained_for gpu-missing gpus=2 && assert_report ".culprits[0].gpu == 2"'
cluster_test 'an NVLink down' 'assert_drained_for nvlink-down nvlinks=17'
cluster_test 'a narrow PCIe link' 'assert_drained_for pcie-narrow pcie=8'
cluster_test 'a driver that differs from its libraries' 'assert_drained_for driver-mismatch driver-mismatch'
cluster_test 'GPUs that are slow among themselves' 'assert_drained_for gpu-link-slow inside=20'
cluster_test 'NVLS fails from three GPUs up' 'assert_drained_for nvls nvls'

cluster_test 'a GPU that heat slows' 'assert_drained_for throttled inside=20 thermal-slowdown'

cluster_test 'NVLinks that save power are up' '
    fault inject n3 sleeping-nvlinks=6 && run_checked_job srun -N4 true && assert_report ".verdict == \"pass\""
'

cluster_test 'a fabric that is still starting is a fault only long after a boot' '
    append_directives Timeout=8 && echo "60.00 0.00" >/run/uptime &&
    run_on_node n3 mount --bind /run/uptime /proc/uptime && test_when_finished "run_on_node n3 umount /proc/uptime" &&
    fault inject n3 no-fabric-manager fabric-in-progress && assert_finding fabric-starting unknown &&
    echo "86400.00 0.00" >/run/uptime && append_directives Timeout=12 &&
    assert_drained_for fabric-manager no-fabric-manager fabric-in-progress
'

cluster_test 'a GPU that CUDA cannot use' '
    append_directives Timeout=12 && assert_drained_for gpu-unusable dead-gpu exclusive
'

cluster_test 'a GPU in a prohibiting compute mode gives the same error, and is not faulty' '
    fault inject n3 prohibited && assert_finding start-failed unknown && grep "n3.*compute mode" out
'

cluster_test 'an exclusive GPU that another process has is not faulty' '
    fault inject n3 exclusive taken && assert_finding start-failed unknown
'

cluster_test 'the symptoms of a first start do not explain the failure of the second' '
    append_directives Timeout=18 && fault inject n3 dead-gpu &&
    { wait_until 30 pgrep -f /nccl-check-worker && sleep 2 && fault inject n3 prohibited & } &&
    assert_finding start-failed unknown && wait $!
'

cluster_test 'a driver that does not start is faulty only if the check may open it' '
    mkdir /run/dev && cp -a /dev/{null,zero,urandom} /run/dev && mkdir /run/dev/shm &&
    install -m 600 /dev/null /run/dev/nvidia-uvm &&
    run_on_node n3 mount --bind /run/dev /dev && test_when_finished "run_on_node n3 umount --lazy /dev" &&
    fault inject n3 dead-driver && assert_finding start-failed unknown &&
    grep "n3.*/dev/nvidia-uvm: Permission denied" out &&
    chmod 666 /run/dev/nvidia-uvm && append_directives Timeout=12 && assert_drained_for gpu-unusable dead-driver
'

cluster_test 'peer-to-peer hangs, and works with P2P off' '
    fault inject n3 p2p-hang && assert_job_stopped srun -N4 && assert_drained_nodes n3 &&
    assert_report ".culprits[0].cause | endswith(\"p2p\")"
'

cluster_test 'SHARP without resources is reported, although the check passes' '
    inject_on_all_nodes no-sharp && assert_finding sharp-no-resource pass && grep SHARP out
'

cluster_test 'NCCL selects docker0' '
    inject_on_all_nodes docker0 && assert_finding wrong-interface fail --gres=gpu:1 && grep NCCL_SOCKET_IFNAME out
'

cluster_test 'reduce_scatter hangs among mixed models, and Ring with Simple works' '
    fault inject n3 model=H800 tuning-hang && fault inject n4 model=H800 &&
    append_directives "Test=reduce_scatter Size=$SIZE MinBusBW=0.001 GpusPerNode=1" &&
    assert_finding mixed-models-tuning fail --gres=gpu:1 && grep "reduce_scatter hangs at" out
'

cluster_test 'a worker that crashes repeatedly is no evidence against its node' '
    fault inject n3 crash && run_checked_job srun -N4 true && grep "UNKNOWN .*n3.*killed by signal" out &&
    assert_drained_nodes ""
'

cluster_test 'a GPU with no free memory is no evidence against its node' '
    fault inject n3 no-memory && assert_finding gpu-memory unknown
'

cluster_test 'a GPU that a foreign process slows is not faulty, even if /proc hides the process' '
    run_on_node n3 mount -t proc -o hidepid=2 proc /proc && test_when_finished "run_on_node n3 umount /proc" &&
    fault inject n3 used-by=1 inside=20 && assert_finding gpu-in-use unknown
'

cluster_test 'GPUs that NCCL is slow to connect are not faulty' '
    fault inject n3 set-up=7 && run_checked_job srun -N4 true &&
    assert_report ".verdict == \"pass\" and all(.tests[]; .outcome == null)"
'

cluster_test 'memory errors on every node make all faulty, and MaxDrain limits the drains' '
    inject_on_all_nodes ecc && assert_job_stopped srun -N4 && assert_drained_nodes n1 &&
    assert_report "[.culprits[].cause] == [range(4) | \"ecc\"]"
'

finish_cluster_tests
