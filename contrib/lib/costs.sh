# shellcheck shell=bash
# The parts of contrib/bench that need no GPU: what the gate and the command cost by themselves.

# Sizes so small that transfers take no time. Their measurements are noise, and so have no baselines.
use_tiny_sizes() {
    sed -i /MinBusBW/d "$SLURM_CONF"
    append_directives "Test="{rail,allreduce,alltoall}" Size=4K MinBusBW=0.000001" "Timeout=10m Baseline=no"
}

# srun learns of a prolog's end only every tenth of a second, so the gate is also timed by itself:
# started on each node as a site's Prolog would start it, for a job that Slurm does not know.
# run_gates NODES [PROGRAM_INSTEAD]
run_gates() {
    local node plugin
    read -r _ plugin <"${SLURM_CONF%/*}/plugstack.conf"
    for node in $(seq "$1"); do
        SLURM_SCRIPT_CONTEXT=prolog_slurmd SLURM_JOB_ID=999999 SLURM_JOB_UID=1 SLURM_JOB_GPUS=0 \
            SLURM_JOB_PARTITION=gpu SLURM_NODELIST="n[1-$1]" SLURMD_NODENAME=n$node \
            nsenter --mount --net --target "$(<"$CLUSTER_ROOT/n$node/pid")" \
            "${2-${plugin%/*}/nccl-check-gate}" &
    done
    wait
}

# time_job LABEL PLUGSTACK_LINE
time_job() {
    wait_until 30 is_queue_empty
    echo "$2" >"${SLURM_CONF%/*}/plugstack.conf"
    time_command "$1" run_as_tester srun -N4 --gres=gpu:1 true
}

bench_overhead() {
    local plugin label
    plugin=$(<"${SLURM_CONF%/*}/plugstack.conf")
    for _ in $(seq $((4 * RUNS))); do
        time_job 'srun, no plugin' ''
        time_job 'srun, not checked' "$plugin"
        time_command 'gate, not checked' run_gates 1
        time_command 'true instead of the gate' run_gates 1 true
    done
    append_directives "Prolog=quick MaxAge=1h"
    assert_check_passes -N4 >out 2>&1 || die "$(cat out)"
    for _ in $(seq $((4 * RUNS))); do
        time_job 'srun, no plugin again' ''
        time_job 'srun, skipped' "$plugin"
        grep -q MaxAge out || die "the check was not skipped"
        time_command 'gates, skipped' run_gates 4
        grep -q MaxAge "$CLUSTER_ROOT/n4/run/999999/notice" || die "the check was not skipped"
        time_command 'true instead of the gates' run_gates 4 true
    done
    for label in 'srun, '{'no plugin','not checked','no plugin again',skipped} \
        'true instead of the gate' 'gate, not checked' 'true instead of the gates' 'gates, skipped'; do
        print_row "$label" ms
    done
}

# All requests but those that any job and sdiag make.
count_controller_rpcs() {
    sdiag | grep -P '^\s*REQUEST_.*count:' |
        grep -vE '_(RESOURCE_ALLOCATION|JOB_READY|JOB_STEP_CREATE|STEP_COMPLETE|COMPLETE_\w+|STATS_INFO) ' |
        grep -oP 'count:\K\d+' | awk '{sum += $1} END {print sum}'
}

get_max_message_count() {
    grep -c 'Processing RPC: REQUEST_FORWARD_DATA' "$CLUSTER_ROOT"/log/n* | cut -d: -f2 | sort -n |
        tail -n 1
}

# For each node, the milliseconds of processor time that slurmd and its exited children have used.
# Unlike wall time, this does not grow because all nodes share this machine's cores.
print_cpu_times() {
    local node
    wait_until 120 is_queue_empty
    for node in $(seq "$CLUSTER_NODES"); do
        echo "/proc/$(<"$CLUSTER_ROOT/n$node/pid")/stat"
    done | xargs awk -v hertz="$(getconf CLK_TCK)" '{print ($14 + $15 + $16 + $17) * 1000 / hertz}'
}

# Takes three readings: before an unchecked job, between it and a checked one, and after.
record_cpu_times() {
    paste "$@" | awk '{print ($3 - $2) - ($2 - $1)}' >samples.added
    record_sample "processor time on the leader, ms" "$(head -n 1 samples.added)"
    record_sample "on the median node, ms" "$(compute_median added)"
}

bench_scale() {
    local label
    use_tiny_sizes
    for _ in $(seq "$RUNS"); do
        print_cpu_times >before
        run_as_tester srun -N"$CLUSTER_NODES" --gres=gpu:1 true >out 2>&1 || die "$(cat out)"
        print_cpu_times >between
        truncate -s 0 "$CLUSTER_ROOT"/log/n*
        sdiag --reset >/dev/null
        assert_check_passes -N"$CLUSTER_NODES" >out 2>&1 || die "$(cat out)"
        record_sample "calls to slurmctld" "$(count_controller_rpcs)"
        record_sample "messages to the busiest node" "$(get_max_message_count)"
        record_sample "verdict, ms" "$(jq '.seconds * 1000 | round' report.json)"
        record_sample "outside the rounds, ms" \
            "$(jq '(.seconds - ([.timeline[].seconds] | add)) * 1000 | round' report.json)"
        print_cpu_times >after
        record_cpu_times before between after
    done
    for label in {verdict,'outside the rounds','processor time on the leader','on the median node'}', ms' \
        'messages to the busiest node' 'calls to slurmctld'; do
        print_row "$label" ''
    done
}

# Node records with no slurmd, outside the partition, each on a line of its own.
print_absent_nodes() {
    echo 'PartitionName=gpu Nodes=n[1-4] Default=YES'
    seq -f 'NodeName=x%.0f NodeAddr=127.0.0.1 CPUs=8 State=DOWN' "$1"
}

count_controller_bytes() {
    nft list counter ip bench replies | grep -oP 'bytes \K\d+'
}

# Prints the bytes that slurmctld sends to the nodes for one job. measure_job_bytes COMMAND...
measure_job_bytes() {
    wait_until 30 is_queue_empty
    sdiag --reset >/dev/null
    nft reset counter ip bench replies >/dev/null
    "$@" >out 2>&1 || die "$(cat out)"
    count_controller_bytes
}

bench_rpcs() {
    local absent_count nodes first bytes
    absent_count=$(grep -c '^NodeName=x' "$SLURM_CONF")
    for first in $(seq 1 16 "$absent_count"); do
        echo "SwitchName=x$first Nodes=x[$first-$((first + 15 < absent_count ? first + 15 : absent_count))]"
    done >>"${SLURM_CONF%/*}/topology.conf"
    restart_slurmctld && wait_until 60 are_all_nodes_idle
    use_tiny_sizes
    nft -f - <<-END
		table ip bench {
		    counter replies {}
		    chain out { type filter hook output priority 0; oifname "mgmt" tcp sport 6817 counter name replies; }
		}
	END
    for nodes in 1 4; do
        for _ in $(seq "$RUNS"); do
            bytes=$(measure_job_bytes run_as_tester srun -N$nodes --gres=gpu:1 true)
            record_sample "$nodes nodes: bytes" $(($(measure_job_bytes assert_check_passes -N$nodes) - bytes))
            record_sample "$nodes nodes: RPCs" "$(count_controller_rpcs)"
        done
        print_row "$nodes nodes: RPCs" '' "with $((absent_count + CLUSTER_NODES)) node records"
        print_row "$nodes nodes: bytes" ''
    done
}

bench_memory() {
    local program pid
    assert_check_passes -N4 >out 2>&1 &
    while kill -0 $! 2>/dev/null; do
        for program in gate pmix runner; do
            for pid in $(pgrep -f "^[^ ]*/nccl-check-$program"); do
                grep -soP 'VmHWM:\s+\K\d+' "/proc/$pid/status" >>"samples.$program" || true
            done
        done
    done
    wait $! || die "$(cat out)"
    for program in gate pmix runner; do
        echo "$program: at most $(sort -n "samples.$program" | tail -n 1) kB resident"
    done
}

# Any verdict is accepted, as such a slow sweep prints a busbw of 0.00.
assert_log_is_accepted() {
    nccl-check judge "$1" || [ $? -ne 2 ]
}

bench_commands() {
    local label step=(srun -N"$CLUSTER_NODES" --gres=gpu:1 --mpi=pmix nccl-check run)
    use_tiny_sizes
    for label in $(seq "$CLUSTER_NODES"); do
        sed -n "s/^#NcclCheck /&PartitionName=p$label /p" "$SLURM_CONF"
        echo "PartitionName=p$label Nodes=n$label"
    done >large.conf
    for _ in $(seq "$RUNS"); do
        time_command config nccl-check config -f large.conf
        time_when_idle 'doctor -p' nccl-check doctor -p gpu
        time_when_idle calibrate nccl-check calibrate -p gpu --size=256K
        time_when_idle scan nccl-check scan -p gpu
        scontrol update NodeName="n[1-$((CLUSTER_NODES / 4))]" State=DRAIN Reason='nccl-check: for the benchmark'
        time_command recheck nccl-check recheck --force
        time_when_idle run "${step[@]}"
        time_when_idle 'run, a sweep' "${step[@]}" --collective allreduce -b 1K -e 4K -f 2 -n 2
        mv out sweep.log
        time_command judge assert_log_is_accepted sweep.log
        assert_check_passes -N"$CLUSTER_NODES" >out 2>&1
        time_command show nccl-check show report.json --html
        time_command history nccl-check history
    done
    for label in config 'doctor -p' calibrate scan recheck run 'run, a sweep' judge show history; do
        print_row "$label" ms
    done
}
