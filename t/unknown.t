#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='When the check itself cannot run, the job starts and no node is flagged'
CLUSTER=(--nodes 7)
. "$(dirname "$0")/lib/cluster.sh"

# assert_job_starts_unchecked CAUSE
assert_job_starts_unchecked() {
    run_checked_job srun -N3 printenv NCCL_CHECK_VERDICT && test "$(grep -cx unknown out)" = 3 &&
        grep -E "^nccl-check: UNKNOWN n\[1-3\]: .*$1" out && assert_drained_nodes "" &&
        assert_report '.verdict == "unknown"' && assert_no_retest_job
}

assert_no_retest_job() {
    ! squeue -ho %j | grep ^nccl-check- && test -z "$(list_reserved_nodes)"
}

# signal_during_check SIGNAL PROGRAM NODE waits, in the background, until the check has started.
signal_during_check() {
    local only=(--ns "$(cat "$CLUSTER_ROOT/$3/pid")" --nslist uts)
    { wait_until 30 pgrep "${only[@]}" -f /nccl-check-worker && sleep 0.1 &&
        pkill "-$1" "${only[@]}" -f "^[^ ]*/nccl-check-$2"; } >/dev/null 2>&1 &
}

assert_option_refused() {
    local launcher
    for launcher in "srun $1 true" "salloc $1 true" "sbatch $1 --wrap true"; do
        # shellcheck disable=SC2086
        ! run_as_tester $launcher >out 2>&1 && grep -F -- "$1: $2" out || return
    done
}

test_expect_success 'an invalid option is refused at submission' '
    assert_option_refused --nccl-check=fast "give quick, full or off" &&
    assert_option_refused --nccl-check-min-busbw=300Gb "give GB/s" &&
    assert_option_refused --nccl-check-on-fail=drain "give auto, requeue, cancel or warn" &&
    assert_option_refused --nccl-check-report=dir/ "give the name of a file" &&
    scontrol show job | grep "No jobs"
'

cluster_test 'an invalid directive is reported, and even a slow node is not drained' '
    append_directives "Test=rail MinBusBW=300Gb" && fault slow n2 50 &&
    assert_job_starts_unchecked "slurm.conf:$(wc -l <"$SLURM_CONF"): MinBusBW=300Gb: give GB/s"
'

cluster_test 'an invalid Prolog directive is reported to the jobs that it would apply to' '
    append_directives Prolog=quik && run_as_tester srun "$GRES" true 2>out && grep "UNKNOWN .*Prolog=quik" out
'

cluster_test 'a site whose NCCL cannot be loaded' '
    mkdir -p /run/no-nccl && : >/run/no-nccl/libnccl.so.2 &&
    append_directives Env=LD_LIBRARY_PATH=/run/no-nccl && assert_job_starts_unchecked "cannot load libnccl.so.2"
'

cluster_test 'a missing EnvFile' '
    append_directives EnvFile=/run/nothing && assert_job_starts_unchecked /run/nothing
'

cluster_test 'a site without PrologFlags=Alloc' '
    sed -i /PrologFlags/d "$SLURM_CONF" && assert_job_starts_unchecked "needs PrologFlags=Alloc"
'

for node in n1 n2; do
    cluster_test "the runner on $node crashes" '
        fault slow n3 20 && signal_during_check KILL runner $node &&
        assert_job_starts_unchecked "$node: the runner was killed by signal 9"
    '
    # The leader learns of it from the recovering gate, or earlier from a failed delivery.
    cluster_test "the gate on $node crashes" '
        fault slow n3 20 && signal_during_check KILL gate $node &&
        assert_job_starts_unchecked "($node: the gate crashed|cannot reach the gate on $node)"
    '
done

cluster_test 'a runner that stops answering times out' '
    append_directives Timeout=8 && fault slow n3 20 && signal_during_check STOP runner n2 &&
    assert_job_starts_unchecked "n2 did not respond"
'

# install_other_release PROGRAM NODE. A copy that misspells the field is like a release from before it.
install_other_release() {
    local program=${PLUGIN%/*}/nccl-check-$1
    rm -f other && sed 's/protocol\x00/protokol\x00/g' "$program" >other && chmod 755 other &&
        run_on_node "$2" mount --bind "$PWD/other" "$program" &&
        test_when_finished "run_on_node $2 umount -l $program"
}

for node in n1 n2; do
    cluster_test "$node has a runner of another release" '
        install_other_release runner $node &&
        assert_job_starts_unchecked "tasks 0 and 1 have different releases of nccl-check"
    '
done

cluster_test 'a gate of another release is reported' '
    install_other_release gate n6 && run_checked_job srun -N7 true &&
    grep "UNKNOWN n\[1-7\]: n2 and n6 have different releases of nccl-check" out && assert_drained_nodes ""
'

cluster_test 'a leader of another release harms no job' '
    install_other_release gate n1 && run_checked_job srun -N3 touch ran && test -e ran &&
    grep "UNKNOWN n\[1-3\]: .* have different releases of nccl-check" out && assert_drained_nodes ""
'

# delay_slurmd NODE SECONDS
delay_slurmd() {
    local slurmd
    slurmd=$(<"$CLUSTER_ROOT/$1/pid") && append_directives Timeout=8 && kill -STOP "$slurmd" &&
        { { sleep "$2" && kill -CONT "$slurmd"; } & }
}

# n6 and n7 answer through n2.
for node in n2 n7; do
    cluster_test "in a larger job, the unresponsive runner ($node) is reported" '
        append_directives Timeout=8 && fault slow n3 20 && signal_during_check STOP runner $node &&
        run_checked_job srun -N7 true && grep "UNKNOWN n\[1-7\]: $node did not respond" out && assert_drained_nodes ""
    '
done

cluster_test 'a gate that joins late is reported' '
    delay_slurmd n6 4 && run_checked_job srun -N7 true &&
    grep "UNKNOWN n\[1-7\]: n6 did not join" out && assert_drained_nodes ""
'

cluster_test 'the other gates report a leader that is late' '
    delay_slurmd n1 6 && run_checked_job srun -N7 true && assert_drained_nodes "" &&
    grep "no message from n1 within" "$CLUSTER_ROOT"/log/n3* &&
    grep "no message from n1 via n2 within" "$CLUSTER_ROOT"/log/n7*
'

cluster_test 'a node that cannot start is left out, and is drained if that repeats' '
    append_directives Timeout=10 MaxDrain=2 && fault inject n2 no-memory && run_checked_job srun -N4 true &&
    assert_report "[.verdict, .suspects, [.inventory[] | select(.sound).name]] == [\"unknown\", [], [\"n1\", \"n3\", \"n4\"]]" &&
    assert_job_stopped srun -N4 && assert_report "[.suspects[] | .node, .rule] == [\"n2\", \"start-fails-repeatedly\"]" &&
    wait_until 60 assert_drained_nodes n2
'

cluster_test 'a report that cannot be written is a warning, and stops nothing' '
    run_checked_job srun -N1 --nccl-check-report=/etc/report.json true &&
    grep "cannot write the report to /etc/report.json: Permission denied" out
'

finish_cluster_tests
