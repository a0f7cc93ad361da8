#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='The owner of a job cannot influence its check, or make root act for them'
CLUSTER=(--nodes 4 --mocks)
. "$(dirname "$0")/lib/cluster.sh"

# Records the user, the environment and the mapped files of each process of a running check.
inspect_check() {
    local pid
    wait_until 30 pgrep -f /nccl-check-worker >/dev/null && sleep 0.3 || return
    for pid in $(pgrep -f '^[^ ]*/nccl-check-(gate|pmix|runner|worker)'); do
        echo "$(basename "$(readlink "/proc/$pid/exe")") $(ps -o uid= -p "$pid" | xargs id -nu)" >>users
        tr '\0' '\n' <"/proc/$pid/environ"
        cat "/proc/$pid/maps"
    done >inspected
}

cluster_test "nothing of the owner's environment or files reaches the check" '
    mkdir evil && cp "$CLUSTER_ROOT"/mocks/* evil && cp "$SLURM_CONF" evil/slurm.conf &&
    echo "#NcclCheck Action=report Env=EVIL=evil" >>evil/slurm.conf &&
    echo NCCL_SOCKET_IFNAME=evil >~tester/.nccl.conf && fault slow n2 20 &&
    cp "$(dirname "$SLURM_CONF")"/plugstack.conf evil && { inspect_check & } &&
    ! run_as_tester env LD_LIBRARY_PATH="$PWD/evil" NCCL_CONF_FILE=evil NCCL_SOCKET_IFNAME=evil \
        SLURM_CONF="$PWD/evil/slurm.conf" SLURM_JOB_GPUS=evil \
        srun -N3 "$GRES" --nccl-check touch ran &&
    wait $! && grep -q mocks/libnccl inspected && ! grep -E "evil|tester" inspected &&
    test ! -e ran && assert_drained_nodes n2
'

test_expect_success 'only the gate runs as root' '
    printf "nccl-check-%s\n" "gate root" {pmix,runner,worker}" nccl-check" >expected &&
    sort -u users | test_cmp expected -
'

cluster_test 'the owner cannot set NCCL_CHECK_VERDICT' '
    NCCL_CHECK_VERDICT=pass run_as_tester srun "$GRES" sh -c "echo \${NCCL_CHECK_VERDICT-none}" >out &&
    grep -x none out
'

# run_with_forged_variable NAME=VALUE COMMAND... submits through a plugin of the user's own, beside ours.
run_with_forged_variable() {
    mkdir -p forge && cp "$SLURM_CONF" forge && cc -shared -fPIC "$SOURCE/t/lib/helpers/forge_variable.c" -o /run/forge.so &&
        { cat "${SLURM_CONF%/*}/plugstack.conf" && echo "required /run/forge.so"; } >forge/plugstack.conf &&
        FORGED_NAME=${1%%=*} FORGED_VALUE=${1#*=} SLURM_CONF=$PWD/forge/slurm.conf "${@:2}"
}

cluster_test 'the retest state is trusted only in a job of root' '
    state="NCCL_CHECK_FOLLOW_UP=$(jq -nc "{suspect: \"n2\", since: now, jobs: 0, jobs_alike: 0,
        has_kept_up: false, tried: [], witnesses: []}")" &&
    run_with_forged_variable "$state" run_checked_job srun -N3 true && assert_report ".follow_up == false" && rm report.json &&
    run_with_forged_variable "$state" srun -N3 "$GRES" --nccl-check-report=report.json true && assert_report .follow_up
'

cluster_test 'an invalid value that bypasses the submission check does not skip the check of the site' '
    append_directives Prolog=quick && fault slow n2 50 &&
    ! run_with_forged_variable NCCL_CHECK_LEVEL=invalid run_as_tester srun -N3 "$GRES" touch ran &&
    grep "nccl-check is ignored" "$CLUSTER_ROOT/log/n1" && test ! -e ran && assert_drained_nodes n2
'

cluster_test 'the socket of the gate, the result file and the files of the PMIx server are inaccessible' '
    fault slow n2 10 && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker &&
    job_directory=$CLUSTER_ROOT/n1/run/$JOB && test -S "$job_directory/gate.0" &&
    ! run_as_tester test -w "$job_directory/gate.0" && ! run_as_tester touch "$job_directory/notice" &&
    ! run_as_tester ls "$job_directory/scratch" &&
    ! run_as_tester cat "/proc/$(pgrep -of /nccl-check-runner)/environ" &&
    ! run_as_tester pkill -f /nccl-check-worker
'

cluster_test "a user who has filled a node's /dev/shm does not get the node drained" '
    run_on_node n2 mount -t tmpfs -o size=4k full /dev/shm && test_when_finished "run_on_node n2 umount /dev/shm" &&
    ! run_on_node n2 runuser -u tester -- sh -c "yes >/dev/shm/junk" &&
    run_checked_job srun -N4 true && grep "nccl-check: PASS" out
'

cluster_test "the report is written with the owner's rights, through links too" '
    echo secret >/run/secret && chmod 600 /run/secret && run_as_tester ln -s /run/secret link &&
    run_checked_job srun --nccl-check-report=link true && grep "link: Permission denied" out &&
    run_checked_job srun --chdir=/run --nccl-check-report=new true && test ! -e /run/new &&
    test "$(cat /run/secret)" = secret
'

cluster_test 'the output of a cancelled job is written with the rights of its owner' '
    fault slow n2 50 && submit_checked_job -N3 --no-requeue --output=link &&
    wait_until 30 has_job_state "$JOB" CANCELLED && test "$(cat /run/secret)" = secret
'

cluster_test 'a pipe as the report does not block the prolog' '
    run_as_tester mkfifo pipe && run_checked_job srun --nccl-check-report=pipe true &&
    grep "not a regular file" out
'

cluster_test "the report's name stays text" '
    name="\$(touch ran);%s%n \"x\".json" && run_checked_job srun --nccl-check-report="$name" true &&
    jq -e ".verdict == \"pass\"" "$name" && test ! -e ran
'

finish_cluster_tests
