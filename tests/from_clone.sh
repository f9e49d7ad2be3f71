#!/usr/bin/env bash
# Usage: tests/from_clone.sh
#
# Does what a new user does: clones the last commit by its URL and runs deploy/setup.sh. Then it
# deletes the clone, and runs first jobs on the test cluster from what was installed. It is a whole
# build, so CI leaves it out. Needs root or sudo.
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/../deploy/lib.sh"
cd "$checkout"

install_packages test cluster
make_temporary_prefix
clone=$(mktemp -d)
trap 'rm -rf "$clone" "$GPURUN_PREFIX"' EXIT
git clone --quiet "file://$checkout" "$clone"
"$clone/deploy/setup.sh" --prefix "$GPURUN_PREFIX"
rm -rf "$clone"

CI=true in_cluster "${pytest[@]}" tests/e2e/test_first_job.py
