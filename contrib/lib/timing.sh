# shellcheck shell=bash
# Times whole commands for contrib/bench. Samples are kept in a file for each label.

# record_sample LABEL VALUE
record_sample() {
    [[ $2 =~ ^-?[0-9] ]] || die "no measurement for $1"
    echo "$2" >>"samples.$1"
}

# time_command LABEL COMMAND... records milliseconds, and leaves the command's output in `out`.
time_command() {
    local start_micros=${EPOCHREALTIME/[.,]/} micros
    "${@:2}" >out 2>&1 || { tail -n 20 out >&2 && die "failed: ${*:2}"; }
    micros=$((${EPOCHREALTIME/[.,]/} - start_micros))
    record_sample "$1" "$((micros / 1000)).$((micros / 100 % 10))"
}

# time_when_idle LABEL COMMAND... lets the last job's epilog end first.
time_when_idle() {
    wait_until 120 are_all_nodes_idle
    time_command "$@"
}

compute_median() {
    sort -g "samples.$1" | awk '{v[NR] = $1} END {print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2}'
}

# print_row LABEL UNIT [REMARK]
print_row() {
    printf '%-34s %9s %-4s (%s to %s, n=%d) %s\n' "$1" "$(compute_median "$1")" "$2" \
        "$(sort -g "samples.$1" | head -n 1)" "$(sort -g "samples.$1" | tail -n 1)" \
        "$(wc -l <"samples.$1")" "${3-}"
}

# compare_medians FORMAT EXPRESSION LABEL LABEL, where the expression has the two medians as a and b.
compare_medians() {
    awk -v a="$(compute_median "$3")" -v b="$(compute_median "$4")" "BEGIN {printf \"$1\", $2}"
}
