#!/usr/bin/env bash
# Usage: tests/gpu/run.sh [pack FOLDER | test FOLDER [PYTEST_ARGUMENT...]]
#
# Tests gpurun through a real sshd and a real Slurm on a real GPU. With no arguments it does both
# halves here; apart, they suit a GPU machine that has no network.
#
#   pack FOLDER   on Debian 12, with micromamba, and with CUDA 13's nvcc on PATH; needs no GPU.
#                 It packs the tree that GPURUN_PREFIX names, or else builds one.
#   test FOLDER   on an x86-64 machine with a GPU, pytest, and CUDA 13 in /usr/local/cuda. It needs
#                 root or sudo, and a machine that is yours alone: see tests/cluster/gpu-node.sh.
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/../../deploy/lib.sh"

gpu_node=$checkout/tests/cluster/gpu-node.sh

build_programs() {
  local examples=$checkout/examples toolkits
  toolkits=$("$checkout/tests/toolkits.sh" | tail -1)
  nvcc "$examples/saxpy.cu" -o "$1/saxpy"
  nvcc "$examples/saxpy.cu" -gencode arch=compute_75,code=compute_75 -o "$1/saxpy-ptx"
  nvcc "$examples/saxpy.cu" -gencode arch=compute_80,code=sm_80 -o "$1/saxpy-sm_80"
  nvcc "$examples/saxpy.cu" -gencode arch=compute_90,code=sm_90 -o "$1/saxpy-sm_90"
  "$toolkits/cuda12/bin/nvcc" "$examples/saxpy.cu" -arch=sm_75 -o "$1/saxpy-cuda12"
  nvcc "$examples/gemm.cu" -lcublas -o "$1/gemm"
  nvcc "$checkout/tests/gpu/witness.cu" -o "$1/witness"
  nvcc "$checkout/tests/gpu/scale.cu" -g -G -arch=sm_90 -o "$1/scale-debug"
  local workloads=("$checkout/tests/gpu/workloads.cu" -arch=sm_90 -o)
  nvcc "${workloads[@]}" "$1/workloads"
  nvcc "${workloads[@]}" "$1/workloads-libraries" -DWITH_LIBRARIES -lcublas -lcufft
  "$toolkits/cuda12/bin/nvcc" "${workloads[@]}" "$1/workloads-cuda12"
  cc "$examples/vector_add.c" -lOpenCL -o "$1/vector_add"
}

# copy_libraries FOLDER PROGRAM...: all that they load, but for what every Linux has.
copy_libraries() {
  ldd "${@:2}" | awk '$2 == "=>" && $1 !~ /^lib(c|m|gcc_s|stdc\+\+)\.so/ { print $3 }' | sort -u |
    xargs cp --dereference --target-directory "$1"
}

pack() {
  command -v nvcc >/dev/null || die 'nvcc is not on PATH'
  [[ -e $1/programs || -z $(ls -A "$1" 2>/dev/null) ]] || die "$1 is neither empty nor a pack"
  install_packages test
  provide_prefix
  rm -rf "${1:?}"/{programs,prefix,node}
  mkdir -p "$1"/{programs,node/lib}
  build_programs "$1/programs"
  cp -r "$GPURUN_PREFIX/." "$1/prefix"
  rm -f "$1"/prefix/libexec/gpurun/*-aarch64
  strip "$1"/prefix/{bin,libexec/gpurun}/*
  copy_libraries "$1/node/lib" "$1"/prefix/bin/* "$1/programs/vector_add"
  "$gpu_node" pack "$1/node"
  say "packed $(du -sm "$1" | cut -f1) MiB in $1"
}

run_tests() (
  [[ -d $1/programs ]] || die "$1 is not a pack; make one with: $0 pack FOLDER"
  as_root "$gpu_node" down
  trap 'as_root "$gpu_node" down' EXIT
  as_root "$gpu_node" up "$1/node"
  as_root env PATH="$PATH" GPURUN_PACK="$(realpath "$1")" PYTHONDONTWRITEBYTECODE=1 \
    python3 -m pytest -v -p no:cacheprovider "$checkout/tests/gpu" "${@:2}"
)

case ${1-}:$# in
  :0)
    pack "$checkout/build/gpu-pack"
    run_tests "$checkout/build/gpu-pack"
    ;;
  pack:2) pack "$2" ;;
  test:1) usage >&2; exit 2 ;;
  test:*) run_tests "${@:2}" ;;
  -h:1 | --help:1) usage ;;
  *) usage >&2; exit 2 ;;
esac
