# shellcheck shell=bash
# The parts of contrib/bench that run nccl-tests beside the check. They need a GPU.
SWEEP_FLAGS=(-b 1M -e 64M -f 4)
SINGLE_SIZE_FLAGS=(-b 64M -e 64M -w 1 -n 3 -c 0)

# run_nccl_test PROGRAM NODES FLAG..., with the NCCL settings that the cluster gives the check.
run_nccl_test() {
    run_as_tester env OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=mgmt \
        PMIX_MCA_gds=hash NCCL_SOCKET_IFNAME=fab0 NCCL_NET=Socket \
        srun --mpi=pmix --gres=gpu:1 --ntasks-per-node=1 -w "$2" "$NCCL_TESTS/$1_perf" "${@:3}"
}

run_both_nccl_tests() {
    run_nccl_test all_reduce 'n[1-4]' "$@" && run_nccl_test alltoall 'n[1-4]' "$@"
}

# The check's largest size becomes nccl-tests'.
set_size_64m() {
    local test
    sed -i 's/ Size=[0-9]*M / Size=64M /' "$SLURM_CONF"
    for test in rail allreduce alltoall; do
        grep -q "Test=$test " "$SLURM_CONF" || append_directives "Test=$test Size=64M MinBusBW=0.05"
    done
}

# A batch script starts as soon as the prolog is over, where srun may wait. The job has one node:
# a script does not wait for the others, and here their workers are on the same GPU.
record_gpu_memory_in_use() {
    run_as_tester sbatch --wait --quiet -N1 --gres=gpu:1 --nccl-check=quick --output=gpu_memory.out \
        --wrap 'nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits'
    grep -q PASS gpu_memory.out || die "$(cat gpu_memory.out)"
    record_sample "GPU memory at the job's start" "$(tail -n 1 gpu_memory.out)"
}

bench_start() {
    local stage
    set_size_64m
    assert_check_passes -N4 >out 2>&1 || die "$(cat out)"
    for _ in $(seq "$RUNS"); do
        time_when_idle 'srun true' run_as_tester srun -N4 --gres=gpu:1 true
        time_when_idle nccl-check assert_check_passes -N4
        record_sample 'verdict' "$(jq '.seconds * 1000 | round' report.json)"
        for stage in start rail world; do
            record_sample "round: $stage" "$(jq "[.timeline[] | select(.stage == \"$stage\").seconds] |
                add * 1000 | round" report.json)"
        done
        time_when_idle 'nccl-tests, trimmed' run_both_nccl_tests "${SINGLE_SIZE_FLAGS[@]}"
        time_when_idle 'nccl-tests, usual' run_both_nccl_tests "${SWEEP_FLAGS[@]}"
    done
    for stage in 'srun true' nccl-check verdict 'round: '{start,rail,world}; do
        print_row "$stage" ms
    done
    for stage in 'nccl-tests, '{trimmed,usual}; do
        print_row "$stage" ms "$(compare_medians '%.2fx' a/b "$stage" nccl-check)"
    done
    record_gpu_memory_in_use
    print_row "GPU memory at the job's start" MiB
}

# run_pairs_in_parallel PAIR...
run_pairs_in_parallel() {
    local pair pids=()
    for pair; do
        run_nccl_test all_reduce "$pair" "${SINGLE_SIZE_FLAGS[@]}" &
        pids+=($!)
    done
    for pair in "${pids[@]}"; do
        wait "$pair" || return
    done
}

run_two_pair_rounds() {
    run_pairs_in_parallel n1,n2 n3,n4 n5,n6 n7,n8 && run_pairs_in_parallel n2,n3 n4,n5 n6,n7 n8,n1
}

assert_n2_is_faulty() {
    ! run_checked_job -N8 && jq -e '[.culprits[].node] == ["n2"]' report.json
}

bench_naming() {
    set_size_64m
    for _ in $(seq "$RUNS"); do
        fault slow n2 50
        time_when_idle 'nccl-tests, pairs' run_two_pair_rounds
        time_when_idle nccl-check assert_n2_is_faulty
        reset_cluster
    done
    print_row nccl-check ms
    print_row 'nccl-tests, pairs' ms "$(compare_medians '%.2fx' a/b 'nccl-tests, pairs' nccl-check)"
}

# record_busbw_comparison TEST PROGRAM NODES. The table's own busbw has too few digits for such slow links, so
# it is computed from the time: bytes times the fraction of them that crosses each link.
record_busbw_comparison() {
    local ranks
    ranks=$(scontrol show hostnames "$3" | wc -l)
    record_sample "$1: nccl-check" "$(jq "first(.tests[] | select(.test == \"$1\" and .floor)).busbw" report.json)"
    run_nccl_test "$2" "$3" "${SINGLE_SIZE_FLAGS[@]}" >out 2>&1 || die "$(cat out)"
    record_sample "$1: nccl-tests" "$(awk -v n="$ranks" -v passes="$([ "$1" = alltoall ] && echo 1 || echo 2)" \
        '$3 == "float" {print $1 / $6 / 1000 * passes * (n - 1) / n}' out)"
}

bench_accuracy() {
    local test
    set_size_64m
    for _ in $(seq "$RUNS"); do
        # One pair alone on both sides: two would take turns on the one GPU.
        assert_check_passes -w n1,n2 >out 2>&1 || die "$(cat out)"
        record_busbw_comparison rail all_reduce n1,n2
        assert_check_passes -N4 >out 2>&1 || die "$(cat out)"
        record_busbw_comparison allreduce all_reduce 'n[1-4]'
        record_busbw_comparison alltoall alltoall 'n[1-4]'
    done
    for test in rail allreduce alltoall; do
        print_row "$test: nccl-tests" GB/s
        print_row "$test: nccl-check" GB/s \
            "$(compare_medians '%+.1f%%' '100 * (a / b - 1)' "$test: nccl-check" "$test: nccl-tests")"
    done
}
