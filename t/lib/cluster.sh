# shellcheck shell=bash
# Starts a sharness test inside contrib/cluster. The test first sets CLUSTER to the options that it
# needs, and may set SLURM_LINES to more lines for slurm.conf.
if [ -z "${CLUSTER_NODES-}" ]; then
    # Before Slurm 23.11, a requeued job waits for cred_expire. Slurm accepts no value under 5.
    [[ ${SLURM_LINES-} == *cred_expire* ]] || SLURM_LINES+=$'\nAuthInfo=cred_expire=5'
    exec "$(dirname "$0")/../contrib/cluster" "${CLUSTER[@]}" --conf <(echo "${SLURM_LINES-}") -- \
        "$0" --root=/run/cluster/work "$@"
fi
. "$(dirname "$0")/../contrib/lib/inside.sh"
. "$(dirname "$0")/lib/sharness.sh"
chmod 777 .
cp "$SLURM_CONF" "$CLUSTER_ROOT/first.conf"
STACK=${SLURM_CONF%/*}/plugstack.conf
read -r _ PLUGIN <"$STACK"
GRES=--gres=gpu:$CLUSTER_GPUS
# The size at which the cluster has thresholds.
SIZE=$(grep -oPm1 'Test=rail Size=\K\w+' "$SLURM_CONF")
# libslurm 22.05 does not free a node's Comment or a job's AdminComment, nor the reply to an update.
printf 'leak:%s\n' slurm_unpackmem_xmalloc slurm_update_job2 >"$CLUSTER_ROOT/leaks"
export GRES SIZE STACK PLUGIN LSAN_OPTIONS=suppressions=$CLUSTER_ROOT/leaks:print_suppressions=0

[ "$CLUSTER_NCCL" = real ] || test_set_prereq MOCKS

# cluster_test [PREREQUISITE] NAME SCRIPT runs on a healthy, idle cluster with its first slurm.conf.
cluster_test() {
    dependent_test "${@:1:$#-1}" "reset_test_state && { ${!#}
    }"
}

# dependent_test [PREREQUISITE] NAME SCRIPT runs on the cluster as the previous test has left it.
dependent_test() {
    test_expect_success "${@:1:$#-1}" "{ ${!#}
    } || print_failure_context >&7"
}

# print_failure_context writes to the test's own standard error, which prove shows.
exec 7>&2
print_failure_context() {
    squeue -a -t all -o '%i %j %T %r %N' | tail -n 8
    grep -hE 'nccl-check|error' "$CLUSTER_ROOT"/log/n* | sort | tail -n 12
    cat out
    return 1
}

# Slurm reads slurm.conf to start an epilog, so it is rewritten only once all jobs have ended.
reset_test_state() {
    reset_cluster && cat "$CLUSTER_ROOT/first.conf" >"$SLURM_CONF" &&
        rm -rf out ran report.json "$CLUSTER_ROOT"/state/{history,switches} "$CLUSTER_ROOT"/n*/run/{passed,switches} &&
        scontrol update NodeName="n[1-$CLUSTER_NODES]" Comment=
}

# run_checked_job LAUNCHER ARGUMENT... saves the output in `out`, and the report in report.json.
run_checked_job() {
    local status=0
    rm -f report.json
    run_as_tester timeout 120 "$1" "$GRES" --nccl-check=quick --nccl-check-report=report.json "${@:2}" \
        >out 2>&1 || status=$?
    cat out
    return $status
}

# Submits a checked job that appends its node list to `ran`, and sets JOB.
submit_checked_job() {
    JOB=$(run_as_tester sbatch --parsable "$GRES" --nccl-check=quick --output=out "$@" \
        --wrap 'echo "$SLURM_JOB_NODELIST" >>ran')
    export JOB
}

# assert_job_stopped LAUNCHER ARGUMENT... asserts that the check fails and the job does not run.
assert_job_stopped() {
    ! run_checked_job "$@" touch ran && test ! -e ran && grep -q 'nccl-check: FAIL' out
}

# assert_report JQ_CONDITION
assert_report() {
    jq -e "$1" report.json >/dev/null || { jq 'del(.tests, .inventory)' report.json && false; }
}

# assert_drained_nodes NODES, where "" is none
assert_drained_nodes() {
    [ "$(list_drained_nodes)" = "$1" ] || { sinfo -R -o '%N %E' && false; }
}

get_drain_reason() {
    sinfo -hn "$1" -o %E | head -n 1
}

# run_on_node NODE COMMAND... runs COMMAND in that node's mount namespace.
run_on_node() {
    nsenter --mount --target "$(cat "$CLUSTER_ROOT/$1/pid")" "${@:2}"
}

# write_site_script NAME LINE... writes a script that the test's slurm.conf names.
write_site_script() {
    printf '%s\n' '#!/bin/sh' "${@:2}" | install /dev/stdin "$CLUSTER_ROOT/$1"
}

# Starts a user's job that has no GPUs and runs until it is cancelled, and sets BLOCKING_JOB.
start_blocking_job() {
    BLOCKING_JOB=$(run_as_tester sbatch --parsable --output=/dev/null "$@" --wrap 'sleep 600') &&
        wait_until 30 has_job_state "$BLOCKING_JOB" RUNNING
}

# Asserts that no reservation of any kind is active.
assert_no_reservation() {
    ! scontrol -o show reservations | grep -oP 'EndTime=\K\S+' |
        awk -v now="$(date +%FT%T)" '$1 > now' | grep .
}

has_no_leaked_resources() {
    [ -z "$(list_leaked_resources)" ]
}

finish_cluster_tests() {
    cluster_test 'no process or file is left' 'wait_until 5 has_no_leaked_resources || { list_leaked_resources >out; false; }'
    test_expect_success 'the logs have no sanitizer report, failed prolog or failed reservation update' '
        ! grep -E "Sanitizer|runtime error|prolog failed|cannot set the end of reservation" "$CLUSTER_ROOT"/log/*
    '
    test_done
}
