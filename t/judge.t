#!/bin/bash
# shellcheck disable=SC2016,SC2034 # sharness evaluates the tests' text, and reads its variables
test_description='nccl-check judge'
# shellcheck source=t/lib/sharness.sh
. "$(dirname "$0")/lib/sharness.sh"

PATH=$BUILD/cli:$PATH
export SLURM_CONF=$PWD/slurm.conf

cat >slurm.conf <<'EOF'
NodeName=n[1-8] Gres=gpu:h100:4
PartitionName=h100 Nodes=n[1-8]
PartitionName=debug Nodes=n8
#NcclCheck PartitionName=h100 Test=node      Size=1G  MinBusBW=400
#NcclCheck PartitionName=h100 Test=rail      Size=1G  MinBusBW=42
#NcclCheck PartitionName=h100 Test=allreduce Size=1G  MinBusBW=300 NodeCount=2-4
#NcclCheck PartitionName=h100 Test=alltoall  Size=64M MinBusBW=45
EOF

# print_run_start NODES GPUS [PROGRAM]
print_run_start() {
    local rank
    [ -z "$3" ] || echo "# Collective test starting: $3"
    echo "# Using devices"
    for ((rank = 0; rank < $1 * $2; rank++)); do
        echo "#  Rank $rank Group 0 Pid 9 on n$((rank / $2)) device $((rank % $2)) [0x1b] NVIDIA H100"
    done
    echo "#   out-of-place   in-place"
    echo "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"
}

# print_row RANKS MIB BUSBW [WRONG]: prints a row of all_reduce that is twice as fast in place
print_row() {
    awk -v n="$1" -v bytes=$(($2 << 20)) -v bus="$3" -v wrong="${4:-0}" 'BEGIN {
        alg = bus * n / (2 * (n - 1)); time = bytes / alg / 1e3
        printf "%.0f %.0f float sum -1 %.1f %.2f %.2f %s %.1f %.2f %.2f 0\n",
            bytes, bytes / 4, time, alg, bus, wrong, time / 2, alg * 2, bus * 2 }'
}

print_footer() {
    printf '# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1.5\n'
}

# print_allreduce_run NODES GPUS BUSBW: prints a whole run, with that busbw at 1G
print_allreduce_run() {
    print_run_start "$1" "$2" && print_row $(($1 * $2)) 1 10 &&
        print_row $(($1 * $2)) 1024 "$3" && print_footer
}

# assert_judge_report STATUS FILTER [OPTION...]: the log on standard input gives a report that passes FILTER
assert_judge_report() {
    test_expect_code "$1" nccl-check judge --json "${@:3}" - >report.json &&
        { jq -e "$2" report.json || { cat report.json && false; }; }
}

# assert_rejected MESSAGE ARGUMENT...
assert_rejected() {
    test_expect_code 2 nccl-check judge "${@:2}" >out 2>err &&
        test_must_be_empty out &&
        grep -F -- "$1" err
}

# assert_causes CAUSES NODES LINE: a run that prints LINE and fails has these causes
assert_causes() {
    { print_run_start "$2" 4 && echo "$3" && echo "n0: Test NCCL failure common.cu:1 'error'"; } |
        assert_judge_report 1 ".runs[0].outcome == \"error\" and ([.findings[].cause] | join(\" \")) == \"$1\""
}

test_expect_success 'a run at its threshold passes, and the report has the fields that scripts rely on' '
    print_allreduce_run 2 4 300 >good.log &&
    assert_judge_report 0 ".verdict == \"pass\" and .findings == [] and (.runs | length) == 1" <good.log &&
    jq -c ".runs[0] | [.collective, .ranks, .nodes, .outcome, (.rows[] | .bytes, .busbw)]" \
        report.json >actual &&
    echo "[\"unknown\",8,2,\"complete\",1048576,10,1073741824,300]" >expected &&
    test_cmp expected actual
'

test_expect_success 'a run below its threshold fails, whatever its in-place result' '
    print_allreduce_run 2 4 299.99 >slow.log &&
    test_expect_code 1 nccl-check judge -p h100 slow.log >out &&
    sed -E "s/^( +(run-slow|remediation):) .+/\1 TEXT/" out >actual &&
    cat >expected <<-EOF &&
	Thresholds: those of partition h100 in $SLURM_CONF

	Run 1, from line 1: all_reduce (inferred from its rows), 8 ranks on 2 nodes, NVIDIA H100
	  complete: 2 rows, busbw 299.99 GB/s at 1G
	  allreduce at 1G: 299.99 GB/s is BELOW the threshold of 300
	  run-slow: TEXT
	    remediation: TEXT

	FAIL: 1 of 1 run failed; 1 threshold applied
	EOF
    test_cmp expected actual
'

test_expect_success 'one node is checked against the node threshold, and two single GPUs against the rail threshold' '
    print_allreduce_run 1 4 390 |
        assert_judge_report 1 "[.runs[0].tests[].test, .findings[].cause] == [\"node\", \"gpu-link-slow\"]" &&
    print_allreduce_run 2 1 43 | assert_judge_report 0 "[.runs[0].tests[] | .test, .floor] == [\"rail\", 42]"
'

test_expect_success 'a threshold does not apply to other node counts, part of a node, or other partitions' '
    print_allreduce_run 5 4 100 | assert_judge_report 0 ".floors_applied == 0" &&
    print_allreduce_run 2 2 100 | assert_judge_report 0 ".floors_applied == 0" &&
    assert_judge_report 0 ".floors_applied == 0" -p debug <slow.log &&
    nccl-check judge -p debug slow.log | grep "speed is not evaluated"
'

test_expect_success 'the fastest of several rows of one size counts' '
    { print_run_start 2 4 && print_row 8 1024 200 && print_row 8 1024 310 &&
        print_row 8 1024 250 && print_footer; } |
        assert_judge_report 0 ".runs[0].tests[0].busbw == 310"
'

test_expect_success 'a sweep without the size of the threshold is unknown, and says so' '
    { print_run_start 2 4 && print_row 8 512 310 && print_row 8 2048 310 && print_footer; } |
        assert_judge_report 3 ".runs[0].notes[0] | endswith(\"needs a row at 1G\")"
'

test_expect_success 'a size that nccl-tests rounded to its ranks is checked against the threshold' '
    { print_run_start 3 4 alltoall_perf &&
        echo "67108800 1398100 float none -1 1398.1 48.00 44.00 0 1398.1 48.00 44.00 N/A" &&
        print_footer; } >alltoall.log &&
    assert_judge_report 1 ".runs[0] | .collective == \"alltoall\" and .tests[0].floor == 45" <alltoall.log &&
    test_expect_code 1 nccl-check judge alltoall.log >out &&
    grep "44.00 GB/s at 64.0M" out
'

test_expect_success '--collective names the runs that neither name nor show theirs' '
    sed "/Collective/d; s/44.00 0/44.00 N\/A/" alltoall.log >unnamed.log &&
    assert_judge_report 3 ".runs[0].notes[0] | endswith(\"give --collective\")" <unnamed.log &&
    assert_judge_report 1 ".runs[0].collective == \"alltoall\"" --collective AllToAll <unnamed.log &&
    assert_judge_report 1 ".runs[0].collective == \"alltoall\"" --collective allreduce <alltoall.log
'

test_expect_success 'an excerpt without its ranks is not checked against a threshold that depends on them' '
    grep -v Rank slow.log | assert_judge_report 3 ".runs[0] | .ranks == null and .nodes == null"
'

test_expect_success 'groups of NCCL_TESTS_SPLIT are not checked against a threshold' '
    sed "/n1 device/s/Group 0/Group 1/" slow.log | assert_judge_report 3 ".floors_applied == 0"
'

test_expect_success 'partitions with different thresholds need -p' '
    { cat slurm.conf && echo "#NcclCheck PartitionName=debug Test=allreduce MinBusBW=5"; } >two.conf &&
    assert_judge_report 3 ".floors | endswith(\"choose one with -p\")" -f two.conf <slow.log &&
    assert_judge_report 0 ".runs[0].tests[0].floor == 5" -f two.conf -p debug <slow.log
'

test_expect_success 'wrong values at one size fail a fast run' '
    { print_run_start 2 4 && print_row 8 16 100 7 && print_row 8 1024 350 && print_footer; } |
        assert_judge_report 1 "[.runs[0].outcome, .findings[].cause] == [\"wrong-values\", \"wrong-data\"]"
'

test_expect_success 'one run without an end fails the log, and the finding names that run' '
    { cat good.log && print_run_start 2 4 && cat good.log; } | assert_judge_report 1 "
        [.runs[].outcome] == [\"complete\", \"hang\", \"complete\"] and
        [.findings[] | .cause, .run] == [\"run-hangs\", 2] and .findings[0].advice != \"\""
'

test_expect_success 'an average alone is not evaluated' '
    { print_run_start 2 4 && print_footer; } | assert_judge_report 3 ".runs[0].rows == []"
'

test_expect_success 'messages are explained by the causes of the gate' '
    assert_causes run-fails 2 "n0:9:9 [0] NCCL WARN something new" &&
    assert_causes nvls 1 "n0:9:9 [0] transport/nvls.cc:1 NCCL WARN Cuda failure 1" &&
    assert_causes acs 2 "n0:9:9 [0] NCCL WARN NET/IB : Got completion with error 4, opcode 0" &&
    assert_causes ib-timeout 2 "n0:9:9 [0] NCCL WARN NET/IB : Got completion with error 12, opcode 0" &&
    assert_causes memlock 2 "n0:9:9 [0] NCCL WARN Call to ibv_reg_mr failed: Cannot allocate memory" &&
    assert_causes "wrong-interface run-fails" 2 "n0:9:9 [0] NCCL INFO Bootstrap: Using veth1:10.0.0.1" &&
    jq -e ".findings[0].evidence | .line == 12 and (.text | contains(\"veth1\"))" report.json
'

test_expect_success 'warnings are reported on a pass, and sockets matter only between nodes' '
    echo "n0:9:9 [0] NCCL INFO Using network Socket" >sockets &&
    cat sockets good.log | assert_judge_report 0 "[.findings[].cause] == [\"sockets\"]" &&
    { cat sockets && print_allreduce_run 1 4 450; } | assert_judge_report 0 ".findings == []" &&
    { echo "ERROR SHArP Job init error: No resource" && cat good.log; } |
        assert_judge_report 0 "[.findings[].cause] == [\"sharp-no-resource\"]"
'

test_expect_success 'messages without a run are explained, and the verdict is unknown' '
    echo "n0:9:9 [0] NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory" |
        assert_judge_report 3 ".runs == [] and [.findings[].cause] == [\"memlock\"]"
'

test_expect_success 'nothing in a log or an argument reaches the terminal as a control' '
    printf "n0: Test NCCL failure \033]0;title\007\033[2J\302\233\b done\n" >controls.log &&
    test_expect_code 1 nccl-check judge controls.log >out &&
    grep "Test NCCL failure  *done" out &&
    test_expect_code 2 nccl-check judge "$(printf "a\033[2J")" 2>>out &&
    test_expect_code 2 nccl-check judge --collective "$(printf "a\033[2J")" good.log 2>>out &&
    test_expect_code 2 nccl-check judge -p "$(printf "a\033[2J")" good.log 2>>out &&
    ! LC_ALL=C grep "[^ -~]" out
'

test_expect_success 'invalid usage and invalid thresholds are rejected' '
    nccl-check judge --help | grep -e --collective &&
    assert_rejected "give one log" &&
    assert_rejected "give one log" good.log slow.log &&
    assert_rejected "no such collective" --collective allsum good.log &&
    assert_rejected "did you mean h100?" -p h10 good.log &&
    assert_rejected "missing.conf" -f missing.conf good.log &&
    echo "#NcclCheck Test=rail MinBusBW=fast" >invalid.conf &&
    assert_rejected "invalid.conf:1:" -f invalid.conf good.log
'

test_expect_success 'input that is not a log is rejected with the reason' '
    assert_rejected "No such file" missing.log &&
    assert_rejected "Is a directory" . &&
    assert_rejected "the log is empty" /dev/null &&
    assert_rejected "no output of nccl-tests" slurm.conf &&
    tr "\n" " " <good.log >joined.log &&
    assert_rejected "line 1 contains a complete run" joined.log &&
    gzip <good.log >good.log.gz &&
    assert_rejected "unpack it" good.log.gz
'

test_expect_success 'a log beyond the limits is rejected' '
    truncate -s 1025M huge.log &&
    assert_rejected "at most 1 GiB" huge.log &&
    assert_rejected "line 1 is too long" /dev/zero
'

test_done
