# shellcheck shell=bash
# Installs what the build and the test cluster need, and builds. The caller sets SOURCE.
# NCCL_CHECK_BUILD names a build tree other than the source tree.
BUILD=${NCCL_CHECK_BUILD:-$SOURCE}

# shellcheck disable=SC2034 # for the callers
CLUSTER_PACKAGES=(gcc make autoconf automake pkg-config libjansson-dev libpmix-dev libslurm-dev
    slurmctld slurmd slurm-client munge iproute2 nftables procps util-linux jq)
# shellcheck disable=SC2034 # for the callers
ACCOUNTING_PACKAGES=(slurmdbd mariadb-server)
# Optional for the build, and needed by t/discovery.t.
# shellcheck disable=SC2034 # for the callers
DISCOVERY_PACKAGES=(libibmad-dev libibumad-dev ibsim-utils lldpd)

log_info() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    log_info "$@"
    exit 2
}

# Runs the calling script again as root, with the arguments given.
become_root() {
    [ "$EUID" -ne 0 ] || return 0
    command -v sudo >/dev/null || die "run this as root"
    # sudo resets PATH.
    CC=$(command -v "${CC:-gcc-16}" || command -v "${CC:-gcc}" || echo "${CC-}")
    export CC
    exec sudo --preserve-env=CC,NCCL_CHECK_BUILD,NCCL_CHECK_STAGE,LD_LIBRARY_PATH -- "$0" "$@"
}

install_packages() {
    local package missing=()
    command -v apt-get >/dev/null || die "this needs Debian or Ubuntu"
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    log_info "installing ${missing[*]}"
    run_quietly apt-get update
    run_quietly env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

has_real_nccl() {
    nvidia-smi -L >/dev/null 2>&1 || return
    # The loader says whether it can find the library as it tries to preload it.
    [ -z "$(LD_PRELOAD=libnccl.so.2 /bin/true 2>&1)" ]
}

# Shows the command's output only if it fails.
run_quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    printf '%s\n' "$output" >&2
    die "failed: $*"
}

# What root has built in a user's checkout must not keep that user from building there.
restore_ownership() {
    [ "$EUID" -ne 0 ] || [ -O "$SOURCE/configure.ac" ] ||
        chown -hR --from=root --reference="$SOURCE/configure.ac" "$SOURCE"
}

# build [TARGET...] configures the tree if that is still to do. Several may run at once.
build() (
    mkdir -p "$BUILD" && cd "$BUILD" || exit
    exec 9<"$SOURCE/configure.ac"
    flock 9
    trap restore_ownership EXIT
    [ -x "$SOURCE/configure" ] || run_quietly autoreconf -i "$SOURCE"
    if [ ! -f Makefile ]; then
        log_info "building"
        run_quietly "$SOURCE/configure"
    fi
    run_quietly make -j"$(nproc)" "$@"
)
