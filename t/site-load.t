#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='A check that passes asks slurmctld for no table of nodes or jobs'
CLUSTER=(--nodes 6 --gpus 2 --mocks)
. "$(dirname "$0")/lib/cluster.sh"

# Prints the RPCs that the gates of one job of that many nodes may have sent, with their counts.
count_query_rpcs() {
    sdiag --reset >/dev/null && run_checked_job srun -N"$1" true >/dev/null && grep -q PASS out &&
        sdiag | sed -nE 's/^\s*(REQUEST_((NODE|JOB|JOB_USER|RESERVATION)_INFO\w*|UPDATE_JOB)) .*count:([1-9][0-9]*) .*/\1 \4/p' |
        sort
}

for nodes in 1 6; do
    cluster_test "a job of $nodes nodes costs reads of its own record, and one update" '
        count_query_rpcs $nodes >rpcs && cat rpcs &&
        test "$(cut -d" " -f1 rpcs | paste -sd,)" = REQUEST_JOB_INFO_SINGLE,REQUEST_UPDATE_JOB &&
        grep -x "REQUEST_UPDATE_JOB 1" rpcs
    '
done

cluster_test 'a job with part of a node is still marked as shared' '
    run_checked_job srun -w n[1-2] --gres=gpu:1 true && assert_report "all(.inventory[]; .shared)" &&
    run_checked_job srun -w n[1-2] true && assert_report "all(.inventory[]; .shared | not)"
'

finish_cluster_tests
