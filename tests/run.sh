#!/usr/bin/env bash
# Usage: tests/run.sh [--sanitize | --thread] [--build-only] [PYTEST_ARGUMENT...]
#
# Installs what is missing, builds, and runs the unit tests, the scenarios in tests/e2e and, unless
# pytest is given arguments, those in tests/accounting.
# What this machine cannot run is skipped with a message; with CI=true, a skip is a failure.
#
#   --sanitize     build with AddressSanitizer and UBSan
#   --thread       build with ThreadSanitizer
#   --build-only   stop before the tests
#
# Paths for pytest are relative to the checkout: tests/run.sh tests/e2e -k cancel
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/../deploy/lib.sh"
cd "$checkout"

skip() {
  [[ ${CI-} != true ]] || die "CI must not skip $1"
  say "skipping $1"
}

preset=release
build_only=false
chosen=()
for argument; do
  case $argument in
    --sanitize) preset=sanitize ;;
    --thread) preset=thread ;;
    --build-only) build_only=true ;;
    -h | --help) usage; exit ;;
    *) chosen+=("$argument") ;;
  esac
done

lists=(build test)
is_arm_machine || lists+=(arm)
cluster=false
if can_be_root && as_root unshare --mount --net --pid --fork true; then
  cluster=true
  lists+=(cluster accounting)
else
  skip 'the tests on Slurm and Grid Engine, which need root or sudo, and private namespaces'
fi
install_packages "${lists[@]}"

tests/toolkits.sh >/dev/null || {
  (($? == 77)) || die 'the CUDA toolkits could not be installed'
  skip 'the tests that need nvcc or an old glibc'
}

build "$preset" "$preset" -DGPURUN_TESTS=ON -DGPURUN_WERROR=ON
make_temporary_prefix
install_build "$preset" "$GPURUN_PREFIX"
if ! is_arm_machine; then
  if fetch_arm_libraries; then
    build_arm_agent -DGPURUN_WERROR=ON
    install_build aarch64 "$GPURUN_PREFIX"
  else
    skip 'the tests of the aarch64 agent'
  fi
fi
! $build_only || exit 0

ctest --test-dir "build/$preset" --parallel "$(nproc)" --output-on-failure --no-tests=error
# To ctest, a program that skips some of its tests has passed.
if grep -A1 ': Skipped$' "build/$preset/Testing/Temporary/LastTest.log"; then
  skip 'the unit tests above'
fi

scenarios=("${pytest[@]}" -n 4 -o testpaths=tests/e2e "${chosen[@]}")
# A sanitized build has no manual, and is not fit for a package.
[[ $preset == release ]] || scenarios+=(--ignore tests/e2e/test_packages.py)
if $cluster; then
  in_cluster "${scenarios[@]}"
  # A cluster of their own, since Slurm then refuses users whom slurmdbd does not know.
  ((${#chosen[@]})) || GPURUN_BED_SACCT=1 in_cluster "${pytest[@]}" -n 4 tests/accounting
else
  "${scenarios[@]}"
fi
