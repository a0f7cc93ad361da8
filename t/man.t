#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='The man pages and the completion list every command, option and directive key'
. "$(dirname "$0")/lib/sharness.sh"
PAGES=$SOURCE/docs/man
PATH=$BUILD/cli:$PATH
COMPLETION=/usr/share/bash-completion/bash_completion
! command -v scdoc >/dev/null || test_set_prereq SCDOC
[ ! -r $COMPLETION ] || test_set_prereq COMPLETION

list_commands() {
    nccl-check --help | grep -oP '^  \K[a-z]+'
}

# list_options [COMMAND]
list_options() {
    nccl-check "$@" --help | grep -oP '^  (-., |    )--[\w-]+' | grep -oP -- '-[\w-]+' | sort
}

# The options that head an entry in the text on standard input.
list_entry_options() {
    grep '^\*-' | grep -oP '\*\K-[\w-]+(?=\*)'
}

# print_section HEADING, of nccl-check(1)
print_section() {
    awk -v name="$1" '/^#/ { is_ours = $2 == name } is_ours' "$PAGES/nccl-check.1.scd"
}

# Prints each id that starts a table row in the Markdown on standard input.
list_table_ids() {
    grep -oP '^\| `\K[\w-]+' | sort -u
}

# assert_same_lines FILE FILE
assert_same_lines() {
    test -s "$1" && diff <(sort "$1") <(sort "$2")
}

# list_completions WORD...
list_completions() {
    PATH=$PWD:$PATH bash -c '. "$1" && . "$2" && COMP_WORDS=(nccl-check "${@:3}") &&
        COMP_CWORD=$(($# - 2)) COMP_LINE=${COMP_WORDS[*]} && COMP_POINT=${#COMP_LINE} &&
        { _nccl_check nccl-check 2>/dev/null; printf "%s\n" "${COMPREPLY[@]%=}"; }' \
        bash $COMPLETION "$SOURCE/contrib/package/completion/nccl-check" "$@"
}

test_expect_success 'nccl-check(1) has the commands, and the options that they share' '
    list_commands >actual && grep -oP "^## \K\w+" "$PAGES/nccl-check.1.scd" >documented && assert_same_lines actual documented &&
    { list_options && echo --json; } >actual && print_section OPTIONS | list_entry_options >documented && assert_same_lines actual documented
'

for command in $(list_commands); do
    test_expect_success "nccl-check(1) has the options of $command, and no others" '
        list_options $command >actual &&
        { print_section $command | list_entry_options; printf "%s\n" -h --help --json; } >documented && assert_same_lines actual documented
    '
done

test_expect_success 'nccl-check-options(7) has the options of the plugin' '
    grep -oP "\[JOB_OPTION_\w+\] = \{\"\K[\w-]+" "$SOURCE/policy/config/job_options.c" | sed s/^/--/ >actual &&
    list_entry_options <"$PAGES/nccl-check-options.7.scd" >documented && assert_same_lines actual documented
'

test_expect_success 'nccl-check-directives(5) has the keys, and its example is valid' '
    page=$PAGES/nccl-check-directives.5.scd &&
    grep -ohP "(^    \{|threshold_key = )\"\K[A-Z]\w+" "$SOURCE"/policy/{config/directive_keys.c,model/*.c} >actual &&
    grep -oP "^\*\K\w+(?=\*=)" "$page" >documented && assert_same_lines actual documented &&
    { echo PartitionName=h100 && grep -E "^(#NcclCheck|PrologFlags)" "$page"; } >slurm.conf &&
    nccl-check config -f slurm.conf --json | jq -e ".valid and .directives > 0"
'

test_expect_success 'the manual has each cause and each fault isolation rule' '
    grep -oP "^    \{\"\K[\w-]+" "$SOURCE/policy/analysis/causes.c" | sort -u >actual &&
    sed -n "/^## Causes/,\$p" "$SOURCE/docs/verdicts.md" | list_table_ids >documented &&
    assert_same_lines actual documented &&
    grep -oP "\"\K[a-z]+(-[a-z]+)+(?=\")" "$SOURCE/policy/analysis/isolation_rule.c" >actual &&
    cat "$SOURCE"/docs/{fault-isolation,timeouts}.md | list_table_ids | grep -e - >documented &&
    assert_same_lines actual documented
'

test_expect_success SCDOC 'scdoc accepts the pages, and no font change is left open' '
    for page in "$PAGES"/*.scd; do
        scdoc <"$page" >page.roff && grep -qx ".SH SEE ALSO" page.roff &&
        ! grep "\\\\f[IB].*\\\\f[IB]" <(sed "s/\\\\fR/\n/g" page.roff) || return 1
    done
'

test_expect_success COMPLETION 'bash completes commands and options' '
    { list_commands && printf "%s\n" --help --version; } >actual && list_completions "" >documented &&
    assert_same_lines actual documented &&
    for command in $(list_commands); do
        list_options $command | grep -e ^-- >actual && list_completions $command -- >documented &&
        assert_same_lines actual documented || return 1
    done
'

test_expect_success COMPLETION 'bash completes partitions, levels, collectives and files' '
    printf "#!/bin/sh\necho gpu; echo cpu\n" >sinfo && chmod +x sinfo && touch sweep.log &&
    test "$(list_completions scan -p g)" = gpu && test "$(list_completions scan f)" = full &&
    test "$(list_completions run --collective b)" = broadcast &&
    test "$(list_completions judge swe)" = sweep.log && test -z "$(list_completions run -f swe)"
'

test_done
