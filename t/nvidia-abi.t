#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description="Our declarations of CUDA, NCCL and NVML agree with NVIDIA's headers"
. "$(dirname "$0")/lib/sharness.sh"

# CPATH adds other include directories.
compile_abi_program() {
    cc -std=gnu2x -I"$SOURCE" -isystem /usr/local/cuda/include -Werror -Wno-deprecated-declarations "$@"
}

has_header() {
    echo "#include <$1>" | compile_abi_program -E - >/dev/null 2>&1
}

if has_header cuda.h && has_header nccl.h && has_header nvml.h; then
    test_set_prereq HEADERS
fi

test_expect_success HEADERS 'functions, constants and layouts are the same' '
    compile_abi_program "$SOURCE/t/lib/helpers/nvidia_abi.c" -o ours &&
    compile_abi_program -DREAL "$SOURCE/t/lib/helpers/nvidia_abi.c" -o real &&
    ./ours >ours.out && ./real >real.out && test -s real.out && test_cmp real.out ours.out
'

test_expect_success HEADERS 'a wrong declaration is detected' '
    mkdir -p wrong/runner/worker/nvidia &&
    sed "s/cuMemAlloc_v2, (CUdeviceptr \*, size_t)/cuMemAlloc_v2, (CUdeviceptr *, int)/" \
        "$SOURCE/runner/worker/nvidia/api.h" >wrong/runner/worker/nvidia/api.h &&
    ! compile_abi_program -iquote wrong -DREAL -fsyntax-only "$SOURCE/t/lib/helpers/nvidia_abi.c" 2>errors &&
    grep incompatible errors
'

test_done
