#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='show explains a drain, from the report or from the records of Slurm'
CLUSTER=(--nodes 4)
. "$(dirname "$0")/lib/cluster.sh"

# The tests build on one drain.
dependent_test 'a user gets from the drained node to its cause' '
    fault slow n2 50 && assert_job_stopped srun -N4 && assert_drained_nodes n2 && JOB=$(jq .job report.json) &&
    test_expect_code 1 run_as_tester nccl-check show n2 >out &&
    grep "^n2 drained: a rail is slow" out && grep -E "^  n2 .*! +drained" out
'

dependent_test 'a job without its report has the summary in its AdminComment' '
    mv "$CLUSTER_ROOT/state" "$CLUSTER_ROOT/unreachable" &&
    test_expect_code 1 nccl-check show "$JOB" >out &&
    grep "^FAIL n\[1-4\]: .*; n2 drained" out && grep "only the summary in the job.s AdminComment" out &&
    nccl-check show --json "$JOB" | jq -e ".source == \"AdminComment\" and .job == $JOB"
'

dependent_test 'a node without its report has its drain reason, if that is ours' '
    test_expect_code 1 nccl-check show n2 >out && grep "^n2 is drained: nccl-check: rail 0" out &&
    scontrol update nodename=n3 state=drain reason=fans &&
    test_expect_code 2 nccl-check show n3 2>out && grep "reason is not from nccl-check" out &&
    test_expect_code 2 nccl-check show n4 2>out && grep "it is not drained" out &&
    test_expect_code 2 nccl-check show n9 2>out && grep "no such node" out
'

dependent_test 'a job that slurmctld has purged is looked up in accounting' '
    test_expect_code 2 nccl-check show 9000 2>out && grep "Invalid job id" out &&
    mkdir mock && cat >mock/sacct <<-\EOF && chmod +x mock/sacct &&
	#!/bin/sh
	echo "9001|nccl-check={\"verdict\":\"fail\",\"summary\":\"FAIL of another part\"}"
	echo "9000|the site|s nccl-check={\"verdict\":\"pass\",\"summary\":\"PASS n1\"}"
	EOF
    PATH=$PWD/mock:$PATH nccl-check show 9000 >out && grep "^PASS n1" out
'

finish_cluster_tests
