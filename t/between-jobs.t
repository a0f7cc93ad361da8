#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='State that jobs share: the check queue, MaxAge, the epilog, OnDrain and metrics'
CLUSTER=(--nodes 4 --gpus 2 --mocks)
. "$(dirname "$0")/lib/cluster.sh"

# assert_verdict VERDICT SRUN_ARGUMENT..., for a job that does not ask for a check.
assert_verdict() {
    wait_until 30 is_queue_empty &&
        run_as_tester srun -Q "$GRES" "${@:2}" printenv NCCL_CHECK_VERDICT >out 2>&1 &&
        test "$(grep -cx "$1" out)" -gt 0
}

# Succeeds if a check holds a lock above the offsets of spank/gate/check_queue.c for no ticket.
has_ticket() {
    awk -v inode="$(stat -c %i "$CLUSTER_ROOT/n2/run")" \
        '$2 == "OFDLCK" && $6 ~ ":" inode "$" && $7 >= 2 ^ 32 {found = 1} END {exit !found}' /proc/locks
}

cluster_test 'checks whose nodes overlap in a cycle run one at a time on the link that they share' '
    append_directives Env=NCCL_SOCKET_IFNAME=fab0 && job_ids= &&
    for nodes in n1,n2 n2,n3 n1,n3; do
        submit_checked_job --hold --gres=gpu:1 -w $nodes --nccl-check-report=$nodes.json &&
        job_ids+=,$JOB || return 1
    done &&
    scontrol release "${job_ids#,}" && wait_until 90 is_queue_empty && test "$(wc -l <ran)" = 3 &&
    jq -s . n?,n?.json >report.json && assert_report "map(.verdict) == [\"pass\", \"pass\", \"pass\"]"
'

cluster_test 'only a node on which another job runs is contended' '
    start_blocking_job -w n2 && run_checked_job srun -w n[1-2] true &&
    assert_report "[.inventory[] | select(.contended).name] == [\"n2\"]"
'

cluster_test 'a check stops waiting for one that hangs, and records the overlap' '
    fault inject n1 start-hang && submit_checked_job --gres=gpu:1 -w n[1-2] && wait_until 30 has_ticket &&
    append_directives Timeout=8 && run_checked_job srun --gres=gpu:1 -w n[2-3] true &&
    assert_report ".verdict == \"pass\"" && test -e "$CLUSTER_ROOT/n2/run/$JOB/overlap"
'

cluster_test 'a cached pass skips the check, unless the job requests one or has a node without a pass' '
    append_directives "Prolog=quick MaxAge=1h" && assert_verdict pass -w n[1-2] &&
    assert_verdict skipped -w n[1-2] && grep "passed within MaxAge" out && assert_verdict skipped -w n2 &&
    assert_verdict pass -w n[1-2] --nccl-check && assert_verdict pass -w n[1-3] && assert_verdict pass -w n[3-4]
'

cluster_test 'a cached pass of one node does not cover the network, nor one of one GPU two GPUs' '
    append_directives "Prolog=quick MaxAge=1h" && assert_verdict pass -w n1 && assert_verdict pass -w n2 &&
    assert_verdict pass -w n[1-2] && assert_verdict pass -w n3 --gres=gpu:1 && assert_verdict pass -w n3
'

cluster_test 'a cached pass expires with age, a changed directive, a failed job, or a reboot' '
    append_directives "Prolog=quick MaxAge=1" && assert_verdict pass -w n1 && sleep 1.1 && assert_verdict pass -w n1 &&
    append_directives MaxAge=1h && assert_verdict pass -w n1 && assert_verdict skipped -w n1 &&
    ! run_as_tester srun "$GRES" -w n1 false && assert_verdict pass -w n1 && assert_verdict skipped -w n1 &&
    echo another >/run/boot_id && run_on_node n1 mount --bind /run/boot_id /proc/sys/kernel/random/boot_id &&
    assert_verdict pass -w n1
'

cluster_test 'a failed check invalidates a cached pass' '
    append_directives "Prolog=quick MaxAge=1h Action=report" && assert_verdict pass -w n[1-3] &&
    fault slow n2 50 && assert_verdict skipped -w n[1-3] && assert_job_stopped srun -w n[1-3] &&
    assert_verdict fail -w n[1-3]
'

cluster_test 'Epilog=failed finds a fault after a failed job, and checks after no other job' '
    append_directives Epilog=failed && fault inject n2 ecc &&
    run_as_tester srun -w n[1-2] "$GRES" true && wait_until 30 is_queue_empty && assert_drained_nodes "" &&
    ! run_as_tester srun -w n[1-2] "$GRES" false && wait_until 30 is_queue_empty && assert_drained_nodes n2 &&
    cp "$CLUSTER_ROOT"/state/reports/*.epilog.n2.json report.json &&
    assert_report ".epilog and .culprits[0].cause == \"ecc\"" &&
    test_expect_code 1 nccl-check show n2 >out && grep -i ecc out
'

cluster_test 'a job that is cancelled, as one that hangs is, counts as failed' '
    append_directives Epilog=failed && fault inject n2 ecc &&
    job=$(run_as_tester sbatch --parsable -w n[1-2] "$GRES" -o out --wrap "srun sleep 301") &&
    wait_until 30 eval "test \$(pgrep -cfx \".*/sleep 301\") = 2" && scancel "$job" &&
    wait_until 60 is_queue_empty && assert_drained_nodes n2
'

cluster_test 'Epilog=always checks after a batch job that succeeds, with the same guards' '
    append_directives "Epilog=always Action=report" && fault inject n2 ecc &&
    run_as_tester sbatch -W -w n2 "$GRES" -o out --wrap true && wait_until 30 is_queue_empty &&
    assert_drained_nodes "" && grep "n2 is faulty (left in service" "$CLUSTER_ROOT/log/n2" &&
    append_directives Action=drain && run_as_tester sbatch -W -w n2 "$GRES" -o out --wrap true &&
    wait_until 30 is_queue_empty && assert_drained_nodes n2
'

printf '#!/bin/sh\necho "$(id -u) $*" >>"%s/paged"\nexec sleep 8\n' "$PWD" >/run/page
chmod 755 /run/page

cluster_test 'OnDrain runs once with node, cause and report, and delays no job' '
    append_directives OnDrain=/run/page && fault slow n2 50 && assert_job_stopped srun -N3 &&
    wait_until 5 test -s paged && wait_until 5 is_queue_empty && pgrep -fx "sleep 8" &&
    echo "0 n2 rail-slow $CLUSTER_ROOT/state/reports/$(jq .job report.json).0.json" | test_cmp - paged
'

cluster_test 'an OnDrain that others may write is not run' '
    rm paged && chmod 757 /run/page && append_directives OnDrain=/run/page && fault slow n2 50 &&
    assert_job_stopped srun -N3 && wait_until 5 grep -q "only root may write it" "$CLUSTER_ROOT/log/n1" &&
    test ! -e paged
'

cluster_test 'a node whose fault survives three replacements in a day is not drained again' '
    now=$(date +%s) && fault slow n2 50 &&
    scontrol update NodeName=n2 \
        Comment="rack 4 nccl-check={\"drains\":[[$now,0,\"a\"],[$now,0,\"b\"],[$now,0,\"c\"]]}" &&
    run_checked_job srun -N3 true && grep "replaced three times" out && assert_drained_nodes "" &&
    scontrol update NodeName=n2 Comment="rack 4" && wait_until 30 is_queue_empty &&
    assert_job_stopped srun -w n[1-3] && assert_drained_nodes n2 &&
    scontrol show node n2 | grep "Comment=rack 4 nccl-check={\"drains\""
'

cluster_test 'each node writes its history, and valid metrics' '
    append_directives MetricsDir=/run/nccl-metrics && run_checked_job srun -w n[1-3] true && wait_until 10 is_queue_empty &&
    test "$(cd "$CLUSTER_ROOT/state/history" && echo *.json)" = "n1.json n2.json n3.json" &&
    test "$(stat -c %U /run/nccl-metrics/nccl-check.prom)" = nccl-check &&
    grep busbw /run/nccl-metrics/nccl-check.prom && promtool check metrics </run/nccl-metrics/nccl-check.prom
'

cluster_test 'a history that is damaged, or whose file system hangs, stops no check' '
    run_checked_job srun -w n[1-2] true && wait_until 10 is_queue_empty && history=$CLUSTER_ROOT/state/history &&
    echo garbage >"$history/n1.json" && rm "$history/n2.json" && mkfifo "$history/n2.json" &&
    run_checked_job srun -w n[1-2] true && grep PASS out && grep -l garbage "$history"/n1.*
'

finish_cluster_tests
