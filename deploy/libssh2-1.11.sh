#!/usr/bin/env bash
# Installs conda-forge's libssh2 1.11 if it is missing, and prints the folder of the library.
# It brings no dependencies, so the system's OpenSSL stays in use. Exits 77 without micromamba.
set -euo pipefail

prefix=/var/tmp/gpurun-libssh2-1.11-$EUID
if [[ ! -e $prefix/lib/libssh2.so.1 ]]; then
  command -v micromamba >/dev/null || { echo 'libssh2 1.11 needs micromamba' >&2; exit 77; }
  micromamba create --yes --quiet --no-deps --prefix "$prefix" --channel conda-forge libssh2=1.11 >&2
fi
[[ -O $prefix ]] || { echo "$prefix belongs to another user; remove it" >&2; exit 1; }
echo "$prefix/lib"
