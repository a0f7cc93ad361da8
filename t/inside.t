#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Inside an allocation: nccl-check run, and srun --nccl-check'
CLUSTER=(--nodes 3 --gpus 2)
[ -z "${NCCL_CHECK_STAGE-}" ] || CLUSTER=(--nodes 3)
# A fence that reaches a slurmstepd while it still launches its task can hang. Real CUDA never starts
# soon enough for that.
SLURM_LINES='AuthInfo=cred_expire=120
#NcclCheck Env=MOCK_START_DELAY_MS=500'
. "$(dirname "$0")/lib/cluster.sh"

# run_in_step NODES ARGUMENT...
run_in_step() {
    run_as_tester timeout 120 srun -N"$1" "$GRES" --mpi=pmix nccl-check run "${@:2}" >out 2>err
}

# run_in_allocation SALLOC_OPTION SCRIPT
run_in_allocation() {
    run_as_tester timeout 120 salloc -N3 "$GRES" "$1" sh -c "$2" >out 2>&1
}

cluster_test 'an option that is only inherited starts nothing, in srun or in sbatch' '
    run_in_allocation --nccl-check "srun true && sbatch -N1 $GRES -o inner --wrap true" &&
    wait_until 30 is_queue_empty && test "$(grep -c nccl-check: out)" = 1 && test ! -s inner
'

# Debian's Slurm 26.05 is built so.
if ! srun --mpi=list 2>&1 | grep -qw pmix; then
    cluster_test 'Slurm has no PMIx plugin: an inner srun says so and runs, and the rest is skipped' '
        run_in_allocation -Jx "srun --nccl-check printenv NCCL_CHECK_VERDICT" &&
        grep "UNKNOWN.*srun --mpi=pmix" out && test "$(grep -cx unknown out)" = 3
    '
    finish_cluster_tests
fi

cluster_test "the check's own step does not enter the user's container" '
    { PYXIS_CONTAINER_IMAGE=image run_in_allocation -Jx "srun --nccl-check true" & } &&
    wait_until 30 pgrep -f "^[^ ]*/nccl-check run" >pids && tr "\0" "\n" <"/proc/$(head -n 1 pids)/environ" >environment &&
    wait $! && grep ^SLURM_JOB_ID= environment && ! grep ^PYXIS_ environment
'

cluster_test 'run checks its step, and with --json prints the report' '
    run_in_step 3 && grep "^nccl-check: PASS n\[1-3\]" out &&
    run_in_step 2 --json && cp out report.json && assert_report ".verdict == \"pass\" and .rounds >= 2"
'

cluster_test 'run reports a slow node, exits with 1, and drains nothing' '
    fault slow n2 50 && test_expect_code 1 run_in_step 3 && grep "n2 is faulty" out && assert_drained_nodes ""
'

cluster_test "run has the user's settings" '
    NCCL_SOCKET_IFNAME=nothing test_expect_code 3 run_in_step 2 && grep UNKNOWN out
'

for collective in allreduce alltoall all_gather reduce_scatter broadcast sendrecv; do
    cluster_test "a sweep of $collective has correct data, and a table that judge reads" '
        run_in_step 3 --collective $collective -b 8 -e 256K -f 32 -n 2 -w 0 -g 1 &&
        grep "Out of bounds values : 0 OK" out && nccl-check judge --json out >report.json;
        assert_report ".runs[0] | .outcome == \"complete\" and .nodes == 3 and (.rows | length) == 4" &&
        assert_report ".runs[0].collective | sub(\"all_red\"; \"allred\") == \"$collective\""
    '
done

cluster_test "a sweep's busbw is the link's rate" '
    run_in_step 2 --collective allreduce -b $SIZE -e $SIZE -n 4 --json && cp out report.json &&
    assert_report ".rows[0] | [.busbw, .in_place.busbw] | map(. * 8000 / $CLUSTER_RATE) |
        min > 0.7 and max < 1.2"
'

cluster_test MOCKS 'a sweep of an NVLink clique uses its NVLink, as a job does' '
    fault inject n1 clique=1 && fault inject n2 clique=1 && fault inject n3 clique=1 &&
    run_in_step 2 --collective allreduce -b $SIZE -e $SIZE -n 4 --json && cp out report.json &&
    assert_report ".rows[0].busbw * 8000 / $CLUSTER_RATE > 1.3"
'

cluster_test 'a sweep counts wrong values, and one that hangs reports the size' '
    fault corrupt n2 && test_expect_code 1 run_in_step 3 --collective allreduce -b 1M -e 1M -n 1 &&
    grep "Out of bounds values : [1-9][0-9]* FAILED" out && fault clear &&
    append_directives Timeout=6 && fault cut n2 && test_expect_code 1 run_in_step 3 --collective allreduce &&
    grep -E "(hang|error) at 32M" err
'

cluster_test 'invalid usage is refused, with the cause' '
    test_expect_code 2 nccl-check run 2>err && grep "srun --mpi=pmix" err &&
    test_expect_code 2 nccl-check run -b 8 2>err && grep "needs --collective" err &&
    test_expect_code 2 nccl-check run --collective allreduce -b 64M 2>err && grep "64M is larger than -e 32M" err &&
    test_expect_code 2 nccl-check run --collective gather 2>err && grep "give allreduce" err &&
    ! run_as_tester srun -N1 -n2 "$GRES" --mpi=pmix nccl-check run 2>err &&
    test "$(grep -c "one task per node" err)" = 1
'

cluster_test 'an inner srun --nccl-check checks its own nodes, and then runs' '
    run_in_allocation --ntasks-per-node=2 \
        "srun -N2 -n4 -w n[2-3] --nccl-check --nccl-check-report=report.json printenv NCCL_CHECK_VERDICT" &&
    grep "^nccl-check: PASS n\[2-3\]" out && test "$(grep -cx pass out)" = 4 && ! grep UNKNOWN out &&
    assert_report ".verdict == \"pass\""
'

cluster_test 'an inner srun stops its step on a slow node, and neither ends the job nor drains the node' '
    fault slow n2 50 && run_in_allocation -Jx "! srun --nccl-check touch ran && srun -N1 -w n1 true" &&
    grep "n2 is faulty" out && grep "your step did not start" out && test ! -e ran && assert_drained_nodes "" &&
    run_in_allocation -Jx "srun --nccl-check-on-fail=warn printenv NCCL_CHECK_VERDICT" && grep -x fail out
'

cluster_test 'an srun with --jobid from outside the allocation is checked too' '
    job=$(run_as_tester salloc --no-shell -N2 "$GRES" 2>&1 | grep -oP "Granted job allocation \K\d+") &&
    run_as_tester srun --jobid="$job" --nccl-check true 2>out && grep "^nccl-check: PASS" out
'

command -v mpicc >/dev/null && test_set_prereq MPI
test_expect_success MPI 'an Open MPI program runs after a check' '
    reset_test_state && mpicc "$SOURCE/t/lib/helpers/mpi_sum.c" -o sum &&
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=mgmt PMIX_MCA_gds=hash \
        run_checked_job srun -N3 --mpi=pmix ./sum && grep PASS out && test "$(grep -cx 3 out)" = 3
'

finish_cluster_tests
