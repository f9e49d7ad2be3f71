#!/usr/bin/env bash
# Usage: tests/campaign/run.sh [JOBS FAULTS [SEED [PYTEST_ARGUMENT...]]]
#
# Runs that many jobs under that many faults, on Slurm and again on Grid Engine, and checks that no
# job ran twice, lost a byte, ended in a false state or left anything behind. The seed fixes the jobs
# and the order of the faults, but not their timing. The default is a short run: 45 22 1.
#
# It needs root or sudo. It tests the tree that GPURUN_PREFIX names, or else builds one.
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/../../deploy/lib.sh"
cd "$checkout"

export GPURUN_CAMPAIGN="${1-45} ${2-22} ${3-1}"
[[ $GPURUN_CAMPAIGN =~ ^([1-9][0-9]*\ ){2}[0-9]+$ ]] || { usage >&2; exit 2; }
install_packages test cluster
provide_prefix
in_cluster "${pytest[@]}" -n 2 -q -rP tests/campaign "${@:4}"
