#!/usr/bin/env bash
# Usage: tests/lint.sh [FILE...]
#
# Runs every linter on the named files, or on all that git does not ignore, and fails if any does.
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/../deploy/lib.sh"

[[ ${1-} != -h && ${1-} != --help ]] || { usage; exit; }
install_packages build test lint
if (($#)); then
  names=$(realpath --canonicalize-existing --relative-to="$checkout" "$@")
else
  names=$(git -C "$checkout" ls-files --cached --others --exclude-standard)
fi
cd "$checkout"

failed=()

# lint PATTERN COMMAND...: gives COMMAND the files whose names match.
lint() {
  local files
  mapfile -t files < <(grep -P "$1" <<<"$names")
  shift
  ((${#files[@]} == 0)) || "$@" "${files[@]}" || failed+=("${1##*/}")
}

# clang cannot read GCC's precompiled headers, so it gets a build folder in which only its own are
# made. The largest files go first, so that the cores finish together.
clang_tidy() {
  cmake --preset edit -B build/lint -DGPURUN_TESTS=ON -DCMAKE_C_COMPILER=clang-22 \
    -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_COMPILER_LAUNCHER= \
    -DCMAKE_CXX_FLAGS_RELEASE= >/dev/null &&
    ninja -C build/lint -t targets all | sed -n 's/\(cmake_pch\.hxx\.pch\):.*/\1/p' |
    xargs -d '\n' ninja -C build/lint >/dev/null &&
    stat -c '%s %n' "$@" | sort -rn | cut -d' ' -f2- |
    xargs -d '\n' -n 1 -P "$(build_jobs)" clang-tidy-22 --quiet -p build/lint
}

# The types of one file depend on the others, so the dashboard is checked as a whole.
dashboard() (
  cd server/web || exit
  [[ node_modules/.package-lock.json -nt package-lock.json ]] ||
    npm ci --prefer-offline --loglevel=error >/dev/null || exit
  npm run --silent lint
)

lint '\.(c|cu|cpp|hpp)$' clang-format-22 --dry-run --Werror
lint '\.sh$|^\.ci/run$' shellcheck --external-sources
lint '\.py$' /usr/bin/black --check --diff --quiet
lint '\.py$' /usr/bin/flake8
lint '^(?!tests/(?!bench/)).*\.py$' /usr/bin/mypy # of tests/, only the benchmark
lint '^server/web/' dashboard
lint '\.cpp$' clang_tidy

((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
say 'no findings'
