# shellcheck shell=bash
# Starts a test of a command that reads a StateDir, which t/generate-state fills.
. "$(dirname "$0")/lib/sharness.sh"
PATH=$BUILD/cli:$BUILD/t:$PATH
# This slurm.conf names no controller, so no Slurm is ever reached.
export SLURM_CONF=$PWD/slurm.conf TZ=UTC LC_ALL=C

# print_slurm_conf DIRECTORY prints a slurm.conf.
print_slurm_conf() {
    echo "#NcclCheck StateDir=\"$PWD/$1\""
}
print_slurm_conf state >slurm.conf

# print_healthy_jobs COUNT prints the input of t/generate-state for COUNT healthy jobs.
print_healthy_jobs() {
    yes healthy | head -n "$1"
}

# assert_exit_status STATUS ARGUMENT... runs nccl-check, and saves its output in `out` and `err`.
assert_exit_status() {
    local status=0
    nccl-check "${@:2}" >out 2>err || status=$?
    [ "$status" = "$1" ] || { echo "exit status $status" && cat out err && false; }
}

# assert_output_matches PATTERN... asserts that each matches a line of `out`.
assert_output_matches() {
    local pattern
    for pattern; do
        grep -qE -- "$pattern" out || { echo "no '$pattern' in:" && cat out && return 1; }
    done
}

# assert_usage_error MESSAGE ARGUMENT...
assert_usage_error() {
    assert_exit_status 2 "${@:2}" && test ! -s out && { grep -qF -- "$1" err || { cat err && false; }; }
}

# assert_json JQ_CONDITION
assert_json() {
    jq -e "$1" out >/dev/null || { cat out && false; }
}

# edit_json FILE JQ_ARGUMENT...
edit_json() {
    jq "${@:2}" "$1" >edited && mv edited "$1"
}

# Terminal controls, a bidirectional override and markup, escaped as in a JSON string.
# shellcheck disable=SC2034 # for the tests
UNSAFE_TEXT='<b x=\"1\">&amp;%s%n\u001b[2J\u009b\u202e\r\nend'

# assert_text_escaped [--html] asserts that `out` has UNSAFE_TEXT, with controls and markup escaped.
assert_text_escaped() {
    ! grep -qP '[\x00-\x09\x0b-\x1f]|\xc2\x9b|\xe2\x80\xae|^end' out || return
    if [ $# = 0 ]; then
        assert_output_matches '<b x="1">&amp;%s%n'
    else
        assert_output_matches '&#60;b x=&#34;1&#34;&#62;&#38;amp;%s%n' && ! grep -q '<b x\|x="1"' out
    fi
}
