#!/bin/bash
# Installs what the tests of real programs need, from conda-forge, below $GPURUN_TOOLKITS:
#   cuda12/, cuda13/   bin/nvcc, for the system's g++, and bin/cuobjdump
#   cuda-gdb/          bin/cuda-gdb and bin/cuda-gdbserver
#   cmake/             a CMake that has CMAKE_TEST_LAUNCHER
#   glibc217/          a root folder with the glibc of CentOS 7
# What is already there is kept. Exits 77 if micromamba is needed and absent.
set -euo pipefail

toolkits=${GPURUN_TOOLKITS:-/var/tmp/gpurun-toolkits}
umask 022

install() {
  local prefix=$toolkits/$1
  shift
  if [[ $(cat "$prefix/.installed" 2>/dev/null) == "$*" ]]; then
    return
  fi
  if ! command -v micromamba >/dev/null; then
    echo "toolkits.sh: micromamba is not on PATH; install it to test with nvcc and glibc 2.17" >&2
    exit 77
  fi
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/.installed"
}

mkdir -p "$toolkits"
# cuda-nvcc itself would bring a compiler of its own.
install cuda12 cuda-version=12.9 cuda-nvcc-impl cuda-cudart-static cuda-cuobjdump
install cuda13 cuda-version=13.0 cuda-nvcc-impl cuda-cudart-static cuda-cuobjdump
install cuda-gdb cuda-gdb=12.9
install cmake 'cmake>=4'
install sysroot sysroot_linux-64=2.17
[[ -L $toolkits/glibc217 ]] ||
  ln -s sysroot/x86_64-conda-linux-gnu/sysroot "$toolkits/glibc217"
echo "$toolkits"
