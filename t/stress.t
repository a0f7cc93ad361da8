#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='A short part of each long run in contrib/bench-stress, and the demo'
. "$(dirname "$0")/lib/sharness.sh"

# A violated guarantee is reported on the test's own standard error, which prove shows.
exec 7>&2
run_stress_test() {
    "$SOURCE/contrib/bench-stress" "$@" 2>&7
}

test_expect_success 'the demo drains n2, and says which NCCL it used' '
    "$SOURCE/contrib/demo" >out && grep "^n2 nccl-check: rail" out && grep -E "real NCCL|mocks" out
'

test_expect_success 'busy CPUs drain nothing and stop no job' '
    run_stress_test busy 6
'

test_expect_success 'overlapping jobs under PrologFlags=Serial drain nothing and stop no job' '
    run_stress_test serial 8
'

test_expect_success 'a signal or scancel at a random time loses no job and leaks nothing' '
    run_stress_test chaos 12 1
'

test_expect_success 'jobs that fail at once stay within MaxDrain' '
    run_stress_test flood 7
'

test_done
