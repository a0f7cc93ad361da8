#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='A short seeded run of contrib/soak, and that its assertions can fail'
. "$(dirname "$0")/lib/sharness.sh"

# A violation is printed on the test's own standard error, which prove shows.
exec 7>&2

# Copies the evidence to modified/, and sets JOB and NAME to a batch job that ran on its only attempt.
copy_evidence() {
    EVIDENCE=modified/limits
    rm -rf modified && mkdir modified && cp -R evidence/limits modified &&
        read -r JOB NAME < <(awk -F'|' '{count[$1]++; name[$1] = $3}
            $1 == $2 && $4 == "tester" && $5 == "COMPLETED" {completed[$1]}
            END {for (job in completed) if (count[job] == 1) print job, name[job]}' \
            "$EVIDENCE/accounting" | sort -n | while read -r job name; do
                [ ! -e "$EVIDENCE/output/$name.0" ] || echo "$job $name"
            done)
}

# append_controller_log TEXT logs it at the time of JOB's allocation.
append_controller_log() {
    local line
    line=$(grep -m1 -E "(Allocate|Started) JobId=$JOB " "$EVIDENCE/log/controller") &&
        echo "${line%% *} $1" >>"$EVIDENCE/log/controller"
}

# JOB's script never ran, and root cancelled it.
cancel_job() {
    sed -i "/^\S* $JOB /d" "$EVIDENCE/markers" &&
        sed -i "/^$JOB|/s/COMPLETED/CANCELLED by 0/" "$EVIDENCE/accounting"
}

# assert_node_violation GUARANTEE KIND
assert_node_violation() {
    test_expect_code 1 "$SOURCE/contrib/soak" --analyze modified --verbose >out &&
        grep "VIOLATION of guarantee $1, $2, " out
}

# replace_events JSON
replace_events() {
    jq ".events = $1" evidence/limits/run.json >"$EVIDENCE/run.json"
}

# assert_violation KIND, a regular expression
assert_violation() {
    test_expect_code 1 "$SOURCE/contrib/soak" --analyze modified --verbose >out &&
        grep -E "VIOLATION of guarantee 1, $1, .*: job $JOB " out
}

test_expect_success 'the guarantees hold under limits and preemption' '
    "$SOURCE/contrib/soak" --seed 1 --jobs 80 --profile limits --profile preempt-qos \
        --keep evidence >out 2>&1 || { cat out >&7 && false; }
'

test_expect_success 'a script that ran twice is a violation' '
    copy_evidence &&
    sed -i "/^\S* $JOB .* start\$/p" "$EVIDENCE/markers" &&
    assert_violation script-ran-twice
'

test_expect_success 'a skipped Prolog is a violation' '
    copy_evidence &&
    sed -i "/^\S* $JOB /d" "$EVIDENCE/prologs" &&
    assert_violation prolog-skipped
'

test_expect_success 'a cancellation with no explanation is a violation' '
    copy_evidence && cancel_job &&
    : >"$EVIDENCE/output/$NAME.0" &&
    assert_violation no-explanation
'

test_expect_success 'a cancellation that took no node out is a violation' '
    copy_evidence && cancel_job &&
    echo "nccl-check: FAIL" >"$EVIDENCE/output/$NAME.0" &&
    sed -i "/reason set to\|Created reservation/d" "$EVIDENCE/log/controller" &&
    jq ".events = [] | .submissions[] += {can_requeue: false, has_on_fail: false}" \
        evidence/limits/run.json >"$EVIDENCE/run.json" &&
    assert_violation cancelled-without-removal
'

test_expect_success 'a preemption for one of our jobs is a violation' '
    copy_evidence &&
    echo "99999|99999|nccl-check-n1|root|CANCELLED|0|None|0|None assigned" >>"$EVIDENCE/accounting" &&
    append_controller_log "preempted JobId=$JOB has been killed to reclaim resources for JobId=99999" &&
    assert_violation preempted-by-nccl-check
'

test_expect_success 'a script that ran in an attempt that was requeued is a violation' '
    copy_evidence &&
    echo "[2100-01-01T00:00:00.000] sched: Allocate JobId=$JOB NodeList=n1" >>"$EVIDENCE/log/controller" &&
    assert_violation script-ran-and-requeued
'

test_expect_success 'six requeues in a row are a violation' '
    copy_evidence &&
    seq -f "[2100-01-01T00:%02g:00.000] sched: Allocate JobId=$JOB NodeList=n1" 6 >>"$EVIDENCE/log/controller" &&
    assert_violation requeue-loop
'

test_expect_success 'a job that stays held is a violation' '
    copy_evidence &&
    echo "$JOB PENDING 1 JobHeldAdmin" >>"$EVIDENCE/queue" &&
    assert_violation unfinished
'

test_expect_success 'the drain of a healthy node is a violation' '
    copy_evidence && replace_events "[]" &&
    sed -i "/reason set to\|Created reservation/d" "$EVIDENCE/log/controller" &&
    append_controller_log "update_node: node n1 reason set to: nccl-check: rail 0" &&
    assert_node_violation 2 healthy-node-drained
'

test_expect_success 'a quarantine of eleven minutes is a violation, and one of nine is not' '
    copy_evidence && replace_events "[]" &&
    echo "[2100-01-01T00:00:00.000] sched: Created reservation=nccl-check-n1-1.0 end=0" \
        >>"$EVIDENCE/log/controller" &&
    echo "nccl-check-n1-1.0|n1|0|$(date -ud 2100-01-01T00:11 +%s)" >"$EVIDENCE/reservations" &&
    assert_node_violation 2 healthy-node-quarantined-too-long &&
    echo "nccl-check-n1-1.0|n1|0|$(date -ud 2100-01-01T00:09 +%s)" >"$EVIDENCE/reservations" &&
    ! assert_node_violation 2 healthy-node-quarantined-too-long
'

test_expect_success 'a fault that outlasts three jobs is a violation' '
    copy_evidence &&
    sed -i "/reason set to\|Created reservation/d" "$EVIDENCE/log/controller" &&
    replace_events "[range(1; 9) | {kind: \"ecc\", node: \"n\(.)\", start: 0, \"end\": 4e9,
                                   active_start: 0, active_end: 4e9}]" &&
    assert_node_violation 3 lasting-fault-left-in-service &&
    assert_node_violation 3 ran-on-fault-without-warning
'

test_done
