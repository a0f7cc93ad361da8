#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='The workflow of an administrator: calibrate, a regression, its cause, and the resume'
CLUSTER=(--nodes 4)
. "$(dirname "$0")/lib/cluster.sh"

dependent_test 'a new site has no thresholds, and calibrate prints some to paste' '
    sed -i /MinBusBW/d "$SLURM_CONF" &&
    nccl-check config --json | jq -e ".partitions[0].floors == []" &&
    nccl-check calibrate -p gpu >thresholds && cat thresholds >>"$SLURM_CONF" &&
    nccl-check config --json >report.json &&
    assert_report ".partitions[0] | .action == \"drain\" and (.floors | length) == 7" &&
    assert_report ".partitions[0].floors[] | select(.test == \"rail\").min_busbw * 8000 / $CLUSTER_RATE |
        . > 0.65 and . < 0.9"
'

dependent_test 'jobs of each size meet the calibrated thresholds' '
    for nodes in 2 3 4 4 4 4; do
        run_checked_job srun -N$nodes true && grep "PASS.*(min " out || return
    done
'

dependent_test 'a node that loses half its speed is drained as a regression, although above a low threshold' '
    append_directives "PartitionName=gpu $(grep -oP "Test=rail +Size=\S+" thresholds) MinBusBW=0.001" &&
    fault slow n3 50 && assert_job_stopped srun -N4 && assert_drained_nodes n3 &&
    assert_report ".culprits[0].cause == \"regression\""
'

dependent_test 'show explains it, by the node and by the job' '
    test_expect_code 1 nccl-check show n3 >out && grep regression out && grep -i baseline out &&
    test_expect_code 1 nccl-check show "$(jq .job report.json)" >out && grep n3 out
'

dependent_test 'recheck leaves it drained, with its reason, while the fault lasts' '
    wait_until 30 is_queue_empty && reason=$(get_drain_reason n3) &&
    test_expect_code 1 nccl-check recheck && test "$(get_drain_reason n3)" = "$reason" && test -z "$(list_reserved_nodes)"
'

dependent_test 'recheck resumes the node once the fault is cleared' '
    fault clear && wait_until 30 is_queue_empty && nccl-check recheck >out && grep "^n3 resumed" out &&
    assert_drained_nodes "" && test -z "$(list_reserved_nodes)" && run_checked_job srun -N4 true && grep PASS out
'

dependent_test 'history shows the degradation' '
    nccl-check history n3 >out && cat out && grep "^n3: healthy" out &&
    grep -E "rail.* [456][0-9]% .*regression" out
'

test_done
