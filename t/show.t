#!/usr/bin/env bash
# shellcheck disable=SC2016,SC2034 # sharness evaluates the tests' text, and reads its variables
test_description='nccl-check show'
. "$(dirname "$0")/lib/viewer.sh"

test_expect_success 'set up: n2 is slow in jobs 5 and 6, and n3 hangs in job 8' '
    { print_healthy_jobs 4 && printf "%s\n" "slow n2 5 40" "slow n2 5 65" &&
        print_healthy_jobs 1 && echo "hang n3 1"; } | generate-state state 4 8 &&
    cp -a state original-state
'

restore_state() {
    rm -rf state && cp -a original-state state
}

test_expect_success 'a pass has every node and rail, and the sweep with its threshold' '
    assert_exit_status 0 show 1 && assert_output_matches "^PASS n\[1-4\]" "^  Node +intra-node test +rail 0 .* rail 7 +all_rails$" \
        "^  n4( +[0-9.]+){10}$" "^  allreduce +[0-9]+M +3[0-9]{2} +170$"
'

test_expect_success 'a failure has its cause, its rule, its evidence, and one marked cell' '
    assert_exit_status 1 show 5 && assert_output_matches "^n2 faulty: a rail is slow" "Location +GPU 5 \(GPU-n2-5\), NIC mlx5_5" \
        "Remediation +check the NIC" "^  Rule +$(jq -r ".culprits[0].rule" state/reports/5.0.json)$" \
        "rail 5 +64M +1[78](\.[0-9])?! +23 .* n1 +4[45]" \
        "^  n2( +[0-9.]+){6} +[0-9.]+!( +[0-9.]+){2} +faulty \(rail-slow\)" &&
    test "$(grep -cE "^  n[0-9] .*[!*]" out)" = 1
'

test_expect_success 'a hang is marked on the node, and not on its peers' '
    assert_exit_status 1 show 8 && assert_output_matches "^  n3 .* hang! " && test "$(grep -cE "^  n[0-9] .*hang" out)" = 1
'

test_expect_success 'the inventory has one row for equal NICs, and one for each that differs' '
    jq ".inventory[1].nics[2] |= {name, down: true} | .inventory[2].nics[0] += {pcie_width: 8, pcie_speed: 32}" \
        state/reports/1.0.json >r.json && assert_exit_status 0 show r.json &&
    assert_output_matches "^  (mlx5_[0-7] ){8} +400 +n1 and n4$" "^  mlx5_2 +down +n2$" "^  mlx5_0 +400 +x8 at 32 GT/s +n3$"
'

test_expect_success 'a slow uplink has its switches, and the results across them' '
    jq ".inventory[0].gpus[5].switch = \"leaf7\" | .findings = [{cause: \"uplink-slow\", description: \"d\", advice: \"a\",
        owner: \"fabric\", nodes: [], switches: [\"leaf7\"], details: [\"n1: a detail\"]}]" state/reports/1.0.json >r.json &&
    assert_exit_status 0 show r.json &&
    assert_output_matches "^  Switches +leaf7$" "^  Evidence +n1: a detail$" "rail 5 +64M .* n1 on leaf7 +n2 on s1$" &&
    test "$(grep -c " on leaf7" out)" = 1
'

test_expect_success 'the overview has the time of each stage, and what limited the check' '
    jq ".inventory[0].contended = true | .inventory[3].start_failed = true |
        .shared_misses = [{test: \"rail\", bytes: 67108864, threshold: 92, value: 46, never_met: true}] |
        .inventory[1].prior = {failed_starts: 2, failures: [], best_values: [], nics: []}" state/reports/5.0.json >r.json &&
    assert_exit_status 1 show r.json &&
    assert_output_matches "^  Stages +start 2.0 s, node 0.5 s, rail 1.5 s in 3 rounds$" "^  Used by other jobs +n1$" \
        "^  Did not start +n4$" "^  Missed by most +rail at 64M: 46 GB/s \(min 92\), which .* never met$" \
        "^  Earlier +did not start in 2 checks$"
'

test_expect_success 'a job, a file and standard input give the same JSON' '
    jq -S . state/reports/5.0.json >expected &&
    for argument in 5 5.0 state/reports/5.0.json -; do
        assert_exit_status 1 show --json $argument <expected && jq -S . out | test_cmp expected - || return
    done
'

test_expect_success '--json keeps the keys that a later release has added' '
    jq -cj ".added_key = 7" state/reports/1.0.json >r.json &&
    assert_exit_status 0 show --json r.json && assert_json ".added_key == 7" && test "$(wc -l <out)" = 1
'

test_expect_success 'a file with a byte order mark and CRLF is read, with no slurm.conf' '
    { printf "\xef\xbb\xbf" && sed "s/$/\r/" state/reports/1.0.json; } >saved &&
    SLURM_CONF=missing assert_exit_status 0 show saved && assert_output_matches ^PASS
'

test_expect_success 'unknown exits 3, and skipped 0' '
    jq ".verdict = \"unknown\"" state/reports/1.0.json >r.json && assert_exit_status 3 show r.json &&
    edit_json r.json ".verdict = \"skipped\"" && assert_exit_status 0 show r.json
'

test_expect_success "a node's name gives the latest report that flags it, and its recovery" '
    touch n2 && assert_exit_status 1 show n2 && rm n2 &&
    assert_output_matches "Job +6$" "Cause +regression" "Recovery +n2 has passed, most recently in job 8" &&
    assert_exit_status 1 show n3 && assert_output_matches "Job +8$" && ! grep Recovery out
'

test_expect_success 'the report of a node is found without a history, or after its last entry' '
    restore_state && rm state/history/n2.json && assert_exit_status 1 show n2 && assert_output_matches "Job +6$" &&
    edit_json state/history/n3.json ".entries |= .[:3]" && assert_exit_status 1 show n3 && assert_output_matches "Job +8$"
'

test_expect_success 'the history gives the cause if the report is missing' '
    restore_state && rm -r state/reports && assert_exit_status 1 show n2 &&
    assert_output_matches "^n2 was faulty in job 6 on .*: regression" "there is no report of job 6"
'

test_expect_success 'a requeued job shows its last attempt, and its node the one that flagged it' '
    restore_state && jq ".job = 6 | .restarts = 10" state/reports/7.0.json >state/reports/6.10.json &&
    jq ".job = 6 | .restarts = 2" state/reports/8.0.json >state/reports/6.2.json &&
    assert_exit_status 0 show 6 && assert_output_matches "^  6\.0 .*FAIL" "^  6\.10 \(shown\) .*PASS" &&
    assert_exit_status 1 show n2 && assert_output_matches "^  6\.0 \(shown\)" && assert_exit_status 1 show 6.2 && assert_output_matches "^n3 faulty"
'

test_expect_success 'a damaged last attempt is an error, and no earlier one is shown instead' '
    head -c 300 state/reports/7.0.json >state/reports/6.11.json && assert_usage_error "6.11.json:" show 6 &&
    grep "is truncated" err && assert_exit_status 1 show 6.0 && assert_output_matches "^  6\.11 .*is truncated"
'

test_expect_success "each partition's StateDir is searched, or that of -p" '
    restore_state && cat >two.conf <<-EOF &&
	PartitionName=a Nodes=m1
	PartitionName=b Nodes=n[1-4]
	#NcclCheck StateDir="$PWD/empty"
	#NcclCheck PartitionName=b StateDir="$PWD/state"
	EOF
    assert_exit_status 0 show -f two.conf 1 && assert_usage_error "no report of job 1 under $PWD/empty;" show -f two.conf -p a 1 &&
    assert_usage_error partition show -f two.conf -p c 1
'

test_expect_success 'an error in slurm.conf is reported only if it may hide a report' '
    { print_slurm_conf state && echo "#NcclCheck StateDri=/x"; } >invalid.conf &&
    assert_exit_status 0 show -f invalid.conf 1 && test ! -s err && assert_usage_error "invalid.conf:2" show -f invalid.conf 99
'

test_expect_success 'the HTML page has the matrix and the chart with its threshold, and loads nothing' '
    assert_exit_status 0 show --html 1 && assert_output_matches "^<!DOCTYPE html>" "<figcaption>allreduce" "class=\"threshold\" d=\"M[0-9.]+ [0-9.]+m" &&
    assert_exit_status 1 show --html 5 && assert_output_matches "<h2>n2 faulty" "<td class=\"s5 numeric\">! 1[78]" "^</html>" &&
    ! grep -E "<script|src=|href=|url\(" out
'

test_expect_success 'the terminal shows the worst of 512 nodes, and the HTML page shows all' '
    echo "slow n300 5 40" | generate-state large 512 8 && assert_exit_status 1 show large/reports/1.0.json &&
    test "$(wc -l <out)" -lt 60 && grep -m1 -E "^  n[0-9]+ " out | grep "n300 .*!" &&
    assert_exit_status 1 show --html large/reports/1.0.json &&
    test "$(grep -oE "title=\"n[0-9]+, " out | wc -l)" = $((512 * 9)) &&
    test "$(grep -oP "class=\"s5\" title=\"\K[^:]+" out)" = "n300, rail 5"
'

test_expect_success 'every text field is escaped' '
    for job in 1 5 8; do
        jq "reduce (paths(strings) | select(last | IN(\"verdict\", \"blame\", \"test\", \"outcome\",
                \"owner\", \"stage\", \"level\", \"without\") | not)) as \$path
                (.; setpath(\$path; getpath(\$path) + \"$UNSAFE_TEXT\"))" \
            state/reports/$job.0.json >r.json &&
        { nccl-check show r.json >out; assert_text_escaped; } &&
        { nccl-check show --html r.json >out; assert_text_escaped --html; } || return
    done
'

test_expect_success 'the error for a field of the wrong type names the field' '
    for value in null 1e300 "\"x\"" "[]" "{}"; do
        jq ".tests[3].round = $value" state/reports/5.0.json >r.json &&
        assert_usage_error "r.json: invalid report: tests[3].round: expected an integer" show r.json || return
    done &&
    jq "del(.culprits[0].evidence)" state/reports/5.0.json >r.json &&
    assert_usage_error "culprits[0].evidence: missing field" show r.json
'

test_expect_success 'extreme measurements and unknown nodes do not prevent a page' '
    for value in 0 -1 1e-300 1e300; do
        jq ".tests[] |= (.busbw = $value | .baseline = $value) | .inventory |= .[2:]" \
            state/reports/5.0.json >r.json &&
        assert_exit_status 1 show --html r.json && assert_output_matches "^</html>" &&
        jq ".tests[].busbw = $value | .inventory = []" state/reports/1.0.json >r.json &&
        assert_exit_status 0 show --html r.json && assert_output_matches "^</html>" || return
    done
'

test_expect_success "an invalid report of another job does not hide a node's report" '
    restore_state && rm state/history/n2.json && edit_json state/reports/8.0.json ".rounds = null" &&
    assert_exit_status 1 show n2 && assert_output_matches "Job +6$"
'

test_expect_success 'a collective in several groups shows the slowest group at each size' '
    print_healthy_jobs 1 | generate-state groups 32 1 &&
    edit_json groups/reports/1.0.json "(.tests[] | select(.test == \"alltoall\" and
        (.nodes | index(\"n32\"))) | .busbw) = 1.25" &&
    assert_exit_status 0 show --html groups/reports/1.0.json &&
    assert_output_matches "<figcaption>alltoall, slowest of 2 groups, GB/s" &&
    assert_exit_status 0 show groups/reports/1.0.json &&
    grep "^  alltoall " out >rows && ! grep -v " 1\.25" rows
'

test_expect_success 'invalid input is rejected with its cause' '
    : >empty.json && echo "# nThread 1 nGpus 8" >log.txt && echo "[1]" >list.json &&
    jq ".format = 2" state/reports/1.0.json >later.json &&
    assert_usage_error "file is empty" show empty.json && assert_usage_error "nccl-check judge" show log.txt &&
    assert_usage_error "no verdict" show list.json && assert_usage_error "later format" show later.json &&
    assert_usage_error "history NODE" show state/history/n1.json && assert_usage_error "Is a directory" show state &&
    assert_usage_error "gone.json: No such file" show gone.json && assert_usage_error "no report of job 99" show 99 &&
    assert_usage_error "no report of job 5.1" show 5.1 && assert_usage_error "no such job id" show 99999999999 &&
    assert_usage_error JobIDRaw show 12_3 && assert_usage_error "give one node" show "n[1-2]" &&
    assert_usage_error "8 checks in the history of n1" show n1 && assert_usage_error "flags a node n9" show n9 &&
    assert_usage_error "give a job id" show && assert_usage_error "one argument" show 1 2 &&
    assert_usage_error "not both" show --html --json 1 && assert_usage_error "no.conf: No such file" show -f no.conf 1
'

test_done
