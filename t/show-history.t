#!/usr/bin/env bash
# shellcheck disable=SC2016,SC2034 # sharness evaluates the tests' text, and reads its variables
test_description='nccl-check history'
. "$(dirname "$0")/lib/viewer.sh"

test_expect_success 'set up: n2 is a third slower in jobs 6 and 7, and n3 hangs in job 20' '
    { print_healthy_jobs 5 && printf "%s\n" "slow n2 5 66" "slow n2 5 66" && print_healthy_jobs 12 && echo "hang n3 1"; } |
        generate-state state 4 8
'

test_expect_success 'a degradation is listed, drawn only on its rail, and marked among the checks' '
    assert_exit_status 0 history n2 && assert_output_matches "^n2: healthy; 1 degradation in 20 checks" \
        "04:13 .* 06:13 +2 +rail 5 +[0-9.]+\*\* +4[45](\.[0-9])? +3[3-5]% +faulty \(regression\) +7$" \
        "^  rail 5 .* #{5}[._]{2}#{13}$" "^  rail 4 .* #{20}$" " 6 +fail .*\*\* .*faulty" \
        " 5 +pass " " 8 +pass " && ! grep " 4  pass" out
'

test_expect_success 'a node that is slow from its first check is compared with its peers' '
    echo "slow n2 1 20" | generate-state first 4 2 && print_slurm_conf first >first.conf &&
    assert_exit_status 0 history n2 -f first.conf && assert_output_matches "ongoing .* rail 1 .* (79|80|81)% +faulty"
'

test_expect_success 'a UTF-8 terminal gets blocks' '
    LC_ALL=C.UTF-8 assert_exit_status 0 history n2 && assert_output_matches "rail 5 .*█(▃|▂){2}█"
'

test_expect_success "a node has no degradation for its peer's fault" '
    assert_exit_status 0 history n1 && assert_output_matches "^n1: healthy; 0 degradations" && ! grep "[*!]" out
'

test_expect_success 'a fault without a measurement is an ongoing degradation' '
    assert_exit_status 0 history n3 && assert_output_matches "^n3: faulty \(rail-broken\)" "ongoing" "nccl-check show n3"
'

test_expect_success '--json has the whole file and the degradations' '
    assert_exit_status 0 history --json n2 && assert_json "(.entries | length) == 20 and (.series | length) > 9 and
        (.dips | map([.checks, .job, .cause, .deepest.gpu, .until - .from > 7000])) ==
            [[2, 7, \"regression\", 5, true]]"
'

test_expect_success "the HTML page marks the two degraded checks in a chart" '
    assert_exit_status 0 history --html n2 && assert_output_matches "<figcaption>rail 5 at" "class=\"baseline\" d=\"M[0-9.]+ [0-9.]+L" &&
    test "$(grep -c "class=\"degraded\".*<title>" out)" = 2
'

test_expect_success 'one slow check among many is visible in the trend' '
    { print_healthy_jobs 60 && echo "slow n1 0 60" && print_healthy_jobs 60; } | generate-state long 4 1 &&
    print_slurm_conf long >long.conf && assert_exit_status 0 history -f long.conf n1 &&
    assert_output_matches "^  rail 0 .* #+[._]#+$" " 61 +fail "
'

test_expect_success 'the list of all nodes has that degradation, with the same end' '
    assert_exit_status 0 history -f long.conf --json n1 && jq .dips out >expected && grep until expected &&
    assert_exit_status 0 history -f long.conf --json && jq .nodes[0].dips out | test_cmp expected -
'

test_expect_success 'a regression that all nodes share is noted, and flags no node' '
    { print_healthy_jobs 5 && echo "slow all all 70"; } | generate-state all 4 1 &&
    print_slurm_conf all >all.conf && assert_exit_status 0 history -f all.conf &&
    assert_output_matches "^4 nodes: 0 flagged, 4 degraded but not flagged" "no, peers slowed too"
'

test_expect_success 'all nodes: the ongoing degradation is first, and a hung rail has no stale measurement' '
    assert_exit_status 0 history && assert_output_matches "^4 nodes: 1 flagged" && grep -m1 "^  n[0-9]" out | grep "n3 .*ongoing" &&
    assert_output_matches "^  n3 +[-0-9]+ [0-9:]+( +[0-9.]+){8} +faulty" "^  n4 +[-0-9]+ [0-9:]+( +[0-9.]+){9}$" &&
    assert_exit_status 0 history --json &&
    assert_json "[.nodes[] | [.node, .accused, (.dips | length)]] ==
        [[\"n1\", null, 0], [\"n2\", null, 1], [\"n3\", \"culprit\", 1], [\"n4\", null, 0]]"
'

test_expect_success 'many nodes get a heat map, in natural order' '
    echo "slow n70 1 40" | generate-state many 100 2 && print_slurm_conf many >many.conf &&
    assert_exit_status 0 history -f many.conf --html && assert_output_matches "class=\"s5\" title=\"n70, rail 1" &&
    seq -f n%g 100 >expected && grep -oP "<span>\Kn[0-9]+" out | test_cmp expected -
'

test_expect_success 'a new driver and a new GPU are noted, also in old checks' '
    edit_json state/history/n1.json ".entries[:3][].driver = \"570\" | .entries[:2][].gpus.\"4\" = \"old\"" &&
    assert_exit_status 0 history n1 && assert_output_matches " 4 +pass .*driver 580.65, was 570$" " 3 +pass .*new GPU 4$"
'

test_expect_success 'text is escaped' '
    edit_json state/history/n3.json ".entries[-1] += ({cause: \"$UNSAFE_TEXT\"} | .nccl = .cause)" &&
    assert_exit_status 0 history n3 && assert_text_escaped && assert_exit_status 0 history --html n3 && assert_text_escaped --html &&
    assert_exit_status 0 history && assert_text_escaped && assert_exit_status 0 history --html && assert_text_escaped --html
'

test_expect_success 'an invalid entry is skipped with a warning that names the field' '
    for value in null 1e300 "\"x\"" "[]" "{}"; do
        jq ".entries[3].time = $value" state/history/n2.json >state/history/invalid.json &&
        assert_exit_status 0 history invalid && assert_output_matches " in 19 checks" &&
        grep "history of invalid .*time: expected an integer" err &&
        assert_exit_status 0 history && assert_output_matches "^  invalid " "^  n1 " &&
        grep "history of invalid .*time: expected an integer" err || return
    done
'

test_expect_success 'extreme measurements do not prevent a page' '
    for value in 0 -1 1e-300 1e300; do
        jq ".entries[5:][].figures[] |= (.busbw = $value | .baseline = $value)" \
            state/history/n2.json >state/history/invalid.json &&
        assert_exit_status 0 history invalid && assert_output_matches " in 20 checks" &&
        assert_exit_status 0 history --html invalid && assert_exit_status 0 history --html || return
    done
'

test_expect_success 'a damaged file is named, and hides no other node' '
    echo "{" >state/history/n4.json && assert_usage_error "n4.json is damaged" history n4 &&
    assert_exit_status 3 history && assert_output_matches "^  n1 " && grep "n4.json is damaged" err
'

test_expect_success 'invalid input is rejected with its cause' '
    assert_usage_error "no history of a node n9" history n9 && assert_usage_error "not a node" history ../n1 &&
    print_slurm_conf none >none.conf && assert_usage_error "no history under $PWD/none" history -f none.conf
'

test_done
