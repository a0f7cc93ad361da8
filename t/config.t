#!/bin/bash
# shellcheck disable=SC2016,SC2034 # sharness evaluates the tests' text, and reads its variables
test_description='nccl-check config'
. "$(dirname "$0")/lib/sharness.sh"

PATH=$BUILD/cli:$PATH
samples=$SOURCE/../shared/data/slurm-conf
umask 022

cat >slurm.conf <<'EOF'
PrologFlags=Alloc
PartitionName=DEFAULT State=UP
PartitionName=h100 Nodes=gpu[001-128]
PartitionName=debug Nodes=gpu129
#NcclCheck Env=NCCL_SOCKET_IFNAME=eth0
#NcclCheck PartitionName=h100 Prolog=quick
#NcclCheck PartitionName=h100 NodeCount=32- Prolog=full
#NcclCheck PartitionName=h100 NodeCount=16-63 Timeout=2m
#NcclCheck PartitionName=h100 Test=allreduce Size=1G NodeCount=3-64 MinBusBW=300
#NcclCheck PartitionName=h100 Test=rail Size=256M MinBusBW=42.1
#NcclCheck PartitionName=h100 Test=node GpusPerNode=4- GpuModel=H100 MinBusBW=440
EOF

# Writes edited.conf: slurm.conf, and from line 12 on the arguments.
write_edited_conf() {
    { cat slurm.conf && printf '%s\n' "$@"; } >edited.conf
}

# assert_usage_error MESSAGE ARGUMENT...
assert_usage_error() {
    test_expect_code 2 nccl-check "${@:2}" >out 2>err &&
        test_must_be_empty out &&
        grep -F -- "$1" err
}

test_expect_success 'help and version' '
    nccl-check --help | grep "^  config " &&
    nccl-check config --help | grep -e --partition &&
    nccl-check --version | grep -E "^nccl-check [0-9]+\.[0-9]+"
'

test_expect_success 'invalid usage is rejected' '
    assert_usage_error Usage: &&
    assert_usage_error "did you mean config?" confg &&
    assert_usage_error "no such option" --frob &&
    assert_usage_error "nccl-check config --help" config --frob &&
    assert_usage_error "nccl-check config --help" config -f &&
    assert_usage_error "give a file with -f" config slurm.conf
'

cat >expected <<'EOF'
slurm.conf: valid, 7 directives

Partition h100
  Settings          Prolog=quick Epilog=off Action=drain AllowOff=no Baseline=yes
                    Tolerance=15% Timeout=60s MaxDrain=10% MaxAge=0s
                    StateDir=/var/lib/nccl-check SlurmComments=yes
                    Env=NCCL_SOCKET_IFNAME=eth0
  16-31 nodes       Timeout=120s
  32-63 nodes       Prolog=full
                    Timeout=120s
  64 or more nodes  Prolog=full
  Thresholds        TEST               SIZE      MINIMUM  JOBS
                    node            largest     440 GB/s  any node count, 4 or more GPUs of each, model H100
                    rail               256M    42.1 GB/s  any node count
                    allreduce            1G     300 GB/s  3-64 nodes, all GPUs of each
  No threshold      allreduce on 1-2 nodes, allreduce on 65 or more nodes, alltoall

Partition debug
  Settings          Prolog=off Epilog=off Action=report AllowOff=no Baseline=yes
                    Tolerance=15% Timeout=60s MaxDrain=10% MaxAge=0s
                    StateDir=/var/lib/nccl-check SlurmComments=yes
                    Env=NCCL_SOCKET_IFNAME=eth0
  No threshold      node, rail, allreduce, alltoall
EOF

test_expect_success 'the settings and thresholds of each partition are printed' '
    nccl-check config -f slurm.conf >out 2>&1 &&
    test_cmp expected out
'

test_expect_success 'SLURM_CONF names the file when -f does not' '
    SLURM_CONF=slurm.conf nccl-check config >out &&
    test_cmp expected out
'

test_expect_success 'the JSON has the same values' '
    nccl-check config -f slurm.conf --json >out &&
    jq -e ".valid and (.partitions | map([.name, .prolog, .action])) ==
        [[\"h100\", \"quick\", \"drain\"], [\"debug\", \"off\", \"report\"]]" out &&
    jq -e "(.partitions[0].floors | map([.test, .bytes, .min_busbw])) ==
        [[\"node\", null, 440], [\"rail\", 268435456, 42.1], [\"allreduce\", 1073741824, 300]]" out
'

test_expect_success '-p selects a partition, and a misspelled name gets a suggestion' '
    nccl-check config -f slurm.conf -p debug --json | jq -e "[.partitions[].name] == [\"debug\"]" &&
    assert_usage_error "h10: no such partition; did you mean h100?" config -f slurm.conf -p h10
'

test_expect_success 'a threshold of 0 overrides a general one' '
    write_edited_conf "#NcclCheck Test=rail MinBusBW=9" "#NcclCheck PartitionName=debug Test=rail MinBusBW=0" &&
    nccl-check config -f edited.conf -p debug >out &&
    grep -E "rail +largest +none" out &&
    grep "No threshold .* rail," out
'

test_expect_success 'every invalid directive gets file, line and cause' '
    write_edited_conf "#NcclCheck Test=rail MinBusBW=300Gb" "#NcclCheck Prolg=quick" &&
    assert_usage_error "edited.conf:12: MinBusBW=300Gb: give GB/s" config -f edited.conf &&
    grep -F "edited.conf:13: Prolg: no such key; did you mean Prolog?" err
'

test_expect_success 'errors are in the JSON too, whatever their encoding' '
    write_edited_conf "$(printf "#NcclCheck Prolog=\351")" &&
    test_expect_code 2 nccl-check config -f edited.conf --json >out &&
    jq -e "(.valid | not) and .partitions == [] and (.errors[0] | test(\"edited.conf:12\"))" out
'

test_expect_success 'a file that cannot be read is rejected, and an empty one gets a warning' '
    assert_usage_error "absent.conf: cannot read the file: No such file" config -f absent.conf &&
    nccl-check config -f /dev/null 2>err &&
    grep "defines no partition" err
'

test_expect_success 'it warns of PrologFlags that keep the check from running' '
    grep -v PrologFlags slurm.conf >edited.conf &&
    nccl-check config -f edited.conf --json >out 2>err &&
    grep "warning: .*PrologFlags=Alloc" err &&
    jq -e ".warnings | length == 1" out
'

test_expect_success 'an EnvFile that is absent here only gets a warning' '
    write_edited_conf "#NcclCheck EnvFile=\"$PWD/nccl.env\"" &&
    nccl-check config -f edited.conf 2>err &&
    grep "edited.conf:12: EnvFile .*/nccl.env is not checked here" err
'

test_expect_success 'a valid EnvFile passes, with a warning where it relies on a shell' '
    printf "%s\n" "export NCCL_IB_HCA=mlx5" "LD_LIBRARY_PATH=/opt:\$LD_LIBRARY_PATH" >nccl.env &&
    nccl-check config -f edited.conf 2>err &&
    grep "LD_LIBRARY_PATH is taken as written" err &&
    test "$(wc -l <err)" = 1
'

test_expect_success 'an invalid EnvFile is an error' '
    echo "module load nccl" >>nccl.env &&
    assert_usage_error "nccl.env:3: write NAME=VALUE" config -f edited.conf &&
    chmod g+w nccl.env &&
    assert_usage_error "it is writable by its group or by others" config -f edited.conf
'

test_expect_success 'output that cannot be written is not a success' '
    test_expect_code 3 nccl-check config -f slurm.conf >/dev/full 2>err &&
    grep "cannot write" err
'

# A row with no partitions is a file with an include that is missing.
assert_sample_partitions() {
    if test "$2" = -; then
        assert_usage_error "No such file" config -f "$samples/$1"
    else
        nccl-check config -f "$samples/$1" --json >out &&
            test "$(jq -r '[.partitions[].name] | join(",")' out)" = "$2"
    fi
}

if test -f "$samples/expected.tsv"; then
    while IFS=$'\t' read -r -u 9 file partitions _; do
        test_expect_success "a real site's $file" 'assert_sample_partitions "$file" "$partitions"'
    done 9< <(tail -n +2 "$samples/expected.tsv")
else
    test_expect_success SAMPLES "real sites' files" false
fi

test_done
