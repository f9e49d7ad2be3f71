#!/usr/bin/env bash
# Usage: tests/bench/run.sh [--only SCENARIO]... [--rounds N]
#
# Times gpurun beside the manual workflows, on a private cluster with the schedulers' default
# timing, and prints Markdown tables. It measures the tree that GPURUN_PREFIX names, or else builds
# one. It needs root or sudo. docs/performance.md lists the scenarios and explains the method.
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/../../deploy/lib.sh"

[[ ${1-} != -h && ${1-} != --help ]] || { usage; exit; }
{
  install_packages build cluster
  provide_prefix
  # Without the toolkits, the scenarios that need nvcc are left out.
  GPURUN_TOOLKITS=$("$checkout/tests/toolkits.sh" | tail -1) || (($? == 77))
} >&2

export GPURUN_TOOLKITS GPURUN_BED_TIMING=default PYTHONDONTWRITEBYTECODE=1
in_cluster /usr/bin/python3 "$checkout/tests/bench/main.py" "$@"
