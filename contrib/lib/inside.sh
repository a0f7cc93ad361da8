# shellcheck shell=bash
# For scripts that run inside contrib/cluster: the tests, the demo and the benchmarks.
CLUSTER_ROOT=/run/cluster

run_as_tester() {
    runuser -u tester -- "$@"
}

# is_slurm_at_least RELEASE, such as 24.11
is_slurm_at_least() {
    printf '%s\n' "$1" "$(slurmd -V | grep -oP '\d+\.\d+' | head -n 1)" | sort -CV
}

find_cgroup_mount() {
    findmnt -fn -t cgroup -O "$1" -o TARGET
}

has_cgroups_v1() {
    find_cgroup_mount devices >/dev/null && find_cgroup_mount freezer >/dev/null
}

# wait_until SECONDS COMMAND...
wait_until() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        [ $SECONDS -lt "$deadline" ] || { echo "timed out: ${*:2}" >&2 && return 1; }
        sleep 0.1
    done
}

# Prints a list such as "n2,n5".
list_drained_nodes() {
    sinfo -hN -t drain -o %N | sort -uV | paste -sd,
}

list_reserved_nodes() {
    local now
    now=$(date +%FT%T)
    scontrol -o show reservations |
        sed -nE 's/^ReservationName=nccl-check-.* EndTime=(\S+) .* Nodes=(\S+) .*/\1 \2/p' |
        awk -v now="$now" '$1 > now {print $2}' | sort -uV | paste -sd,
}

is_queue_empty() {
    [ -z "$(squeue -ah)" ]
}

# A node that has just been resumed takes jobs only once it has answered slurmctld.
are_all_nodes_idle() {
    [ "$(sinfo -ho %t "$@" | sort -u)" = idle ]
}

# get_job_field JOB NAME
get_job_field() {
    scontrol show job "$1" | grep -oP "(?<=\b$2=)\S*" | head -n 1
}

has_job_state() {
    [ "$(get_job_field "$1" JobState)" = "$2" ]
}

has_process_exited() {
    ! kill -0 "$1" 2>/dev/null
}

# stop_daemon PID_FILE SIGNAL returns when the process has exited.
stop_daemon() {
    local pid
    pid=$(<"$1") && kill "-$2" "$pid" && wait_until 120 has_process_exited "$pid"
}

# stop_slurmd NODE [SIGNAL]. On TERM, the default, slurmd may first wait for its running prologs.
stop_slurmd() {
    stop_daemon "$CLUSTER_ROOT/$1/pid" "${2:-TERM}"
}

is_slurmd_listening() {
    [ -n "$(nsenter --net="/run/netns/$1" ss -Hltn 'sport = 6818')" ]
}

# start_slurmd NODE. The node's munged keeps its namespaces while slurmd is stopped.
start_slurmd() (
    for path in ${CLUSTER_CGROUP_PATHS-}; do
        echo "$BASHPID" >"$path/$1/cgroup.procs"
    done
    nsenter --target "$(<"$CLUSTER_ROOT/$1/munge/pid")" --mount --uts --net \
        ${CLUSTER_CGROUPS:+--cgroup} sh "$CLUSTER_ROOT/$1/start-slurmd" </dev/null &&
        wait_until 30 is_slurmd_listening "$1"
)

is_slurmctld_up() {
    [[ $(scontrol ping) == *' is UP'* ]]
}

restart_slurmctld() {
    stop_daemon "$CLUSTER_ROOT/controller/pid" TERM && slurmctld </dev/null &&
        wait_until 60 is_slurmctld_up
}

# Appends directives to slurm.conf.
append_directives() {
    printf '#NcclCheck %s\n' "$@" >>"$SLURM_CONF"
}

# Prints the processes and files that checks have left behind.
list_leaked_resources() {
    pgrep -af '^[^ ]*/nccl-check-(gate|pmix|runner|worker|discover)'
    find "$CLUSTER_ROOT"/n*/run /dev/shm -mindepth 1 ! -path '*/run/passed*' ! -name switches
}

# Cancels all jobs, clears all faults and resumes all nodes.
reset_cluster() {
    local name
    fault clear
    until is_queue_empty; do
        squeue -aho %A | xargs -r scancel -Q
        sleep 0.1
    done
    for name in $(scontrol -o show reservations | grep -oP '^ReservationName=\K\S+'); do
        scontrol delete ReservationName="$name"
    done
    [ -z "$(list_drained_nodes)" ] || scontrol update NodeName="$(list_drained_nodes)" State=UNDRAIN
    wait_until 60 are_all_nodes_idle
}
