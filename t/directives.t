#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Directives in slurm.conf select the jobs to check, and their thresholds'
CLUSTER=(--nodes 4)
SLURM_LINES='PartitionName=strict Nodes=ALL'
. "$(dirname "$0")/lib/cluster.sh"

run_unchecked_job() {
    run_as_tester srun -N2 "$@" true >out 2>&1
}

cluster_test 'Prolog=quick checks GPU jobs of its partition that did not ask' '
    append_directives "PartitionName=strict Prolog=quick" &&
    run_unchecked_job -p strict "$GRES" && grep "^nccl-check: PASS" out &&
    run_unchecked_job -p gpu "$GRES" && ! grep nccl-check out &&
    run_unchecked_job -p strict && ! grep nccl-check out
'

cluster_test 'off is honoured only under AllowOff=yes' '
    append_directives Prolog=quick && run_unchecked_job "$GRES" --nccl-check=off &&
    grep "^nccl-check: PASS" out && grep "does not allow --nccl-check=off" out &&
    append_directives AllowOff=yes && run_unchecked_job "$GRES" --nccl-check=off && ! grep nccl-check out
'

cluster_test 'two partitions have different thresholds' '
    append_directives "PartitionName=strict Test=rail Size=$SIZE MinBusBW=50" &&
    run_checked_job srun -N4 -p gpu true && assert_report ".verdict == \"pass\"" &&
    run_checked_job srun -N4 -p strict true && grep "nccl-check: FAIL .*(min 50)" out &&
    assert_report ".blame == \"site\"" && assert_drained_nodes ""
'

cluster_test 'an edited threshold applies from the next job on' '
    append_directives "Test=allreduce Size=$SIZE MinBusBW=0.002" &&
    run_checked_job srun -N2 true && grep "allreduce [0-9.]* GB/s (min 0.002)" out &&
    sed -i "s/MinBusBW=0.002$/MinBusBW=0.003/" "$SLURM_CONF" &&
    run_checked_job srun -N2 true && grep "allreduce [0-9.]* GB/s (min 0.003)" out
'

cluster_test 'without thresholds, a node is compared with its peers, and only reported' '
    sed -i /MinBusBW/d "$SLURM_CONF" &&
    append_directives "Test="{rail,allreduce,alltoall}" Size=$SIZE MinBusBW=0" &&
    fault slow n3 50 && assert_job_stopped srun -N4 && grep "(peer median " out &&
    assert_report "[.culprits[].node] == [\"n3\"]" && assert_drained_nodes ""
'

finish_cluster_tests
