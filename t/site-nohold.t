#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Cloud nodes, and PrologFlags=NoHold, under which the launch waits for the prolog'
CLUSTER=(--nodes 3 --gpus 2 --mocks)
SLURM_LINES='PrologFlags=Alloc,NoHold
BatchStartTimeout=2
MessageTimeout=6'
. "$(dirname "$0")/lib/cluster.sh"

cluster_test "a long check ends before srun's launch times out" '
    fault inject n2 set-up=9 && run_checked_job srun -N3 touch ran && test -e ran && assert_drained_nodes ""
'

# The gate on n1 finds no address for n2 in slurm.conf or DNS. slurmctld has one.
cluster_test 'a cloud node that only slurmctld can locate is checked' '
    scontrol update NodeName=n2 NodeAddr="$(getent hosts n2 | cut -d" " -f1)" &&
    grep -vw n2 /etc/hosts >hosts && run_on_node n1 mount --bind "$PWD/hosts" /etc/hosts &&
    sed -i "/^NodeName=/s/\$/ State=CLOUD/" "$SLURM_CONF" && run_checked_job srun -N2 true && grep PASS out
'

finish_cluster_tests
