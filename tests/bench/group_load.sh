#!/usr/bin/env bash
# Usage: tests/bench/group_load.sh [--scheduler slurm|local] [--seconds N]
#
# Loads a group's gateway with 1,000 active jobs and 500 attached clients, and prints its memory and
# the time of status requests. It measures the tree that GPURUN_PREFIX names, or else builds one.
# It needs root or sudo. docs/group.md explains the method.
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/../../deploy/lib.sh"

[[ ${1-} != -h && ${1-} != --help ]] || { usage; exit; }
{
  install_packages test cluster
  provide_prefix
} >&2

export PYTHONDONTWRITEBYTECODE=1
in_cluster env PYTHONPATH="$checkout/tests/e2e" \
  /usr/bin/python3 "$checkout/tests/bench/group_load.py" "$@"
