#!/bin/bash
# Fuzzes the readers of binary files, frames, deltas and schedulers' output, and the ELF editor, under
# AddressSanitizer and UBSan.
#   run.sh           a quick run, with a fixed seed and number of inputs
#   run.sh SECONDS   that long for each target, with a random seed
# Needs clang-22 and libclang-rt-22-dev. An input that fails is left in build/fuzz/.
set -euo pipefail

cd "$(dirname "$0")/../.."
build=build/fuzz
if (($# == 0)); then
  extent=(-seed=1 -runs=40000)
elif [[ $# == 1 && $1 =~ ^[1-9][0-9]*$ ]]; then
  extent=(-max_total_time="$1")
else
  echo "usage: $0 [SECONDS]" >&2
  exit 2
fi

cmake -S tests/fuzz -B $build -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 --log-level=WARNING >/dev/null
cmake --build $build

corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT
python3 tests/fuzz/seeds.py "$corpus"

for source in tests/fuzz/*_fuzz.cpp; do
  target=$(basename "$source" _fuzz.cpp)
  log=$build/$target.log
  if ! "$build/${target}_fuzz" "${extent[@]}" -timeout=5 -malloc_limit_mb=64 -max_len=16384 \
    -artifact_prefix="$build/$target-" "$corpus/$target" 2>"$log"; then
    tail -n 60 "$log" >&2
    exit 1
  fi
  echo "$target: $(grep DONE "$log")"
done
