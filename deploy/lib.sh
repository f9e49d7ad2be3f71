# shellcheck shell=bash
# What the set-up, test and CI scripts share.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 1; }

# Prints the comment that opens the calling script.
usage() { sed -n '1d; /^#/!q; s/^# \?//p' "$0"; }

# sudo may ask for a password.
can_be_root() { ((EUID == 0)) || { command -v sudo >/dev/null && sudo true; }; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

install_packages() { "$checkout/deploy/install-packages.sh" "$@"; }

# One compiler for each core, as far as the free memory goes at 1 GiB each.
build_jobs() {
  awk -v cores="$(nproc)" '/^MemAvailable:/ {
    jobs = int($2 / 2^20)
    print (jobs < 1 ? 1 : jobs < cores ? jobs : cores)
  }' /proc/meminfo
}

# build FOLDER PRESET [CMAKE_OPTION...]: configure and build in build/FOLDER, one caller at a time.
build() {
  local folder=$checkout/build/$1 preset=$2
  shift 2
  mkdir -p "$folder"
  flock "$folder" cmake -S "$checkout" -B "$folder" --preset "$preset" "$@" >/dev/null
  flock "$folder" cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(build_jobs)}"
}

# install_build FOLDER PREFIX
install_build() (umask 022 && cmake --install "$checkout/build/$1" --prefix "$2" >/dev/null)

# Unpacks the arm64 archives that the static agent links into build/aarch64-root, where
# cmake/aarch64.cmake looks. apt keeps its lists apart, so the system gains no architecture.
fetch_arm_libraries() {
  local root=$checkout/build/aarch64-root work package
  local packages=(libelf-dev liblz4-dev libssl-dev libzstd-dev zlib1g-dev)
  [[ $(cat "$root/packages" 2>/dev/null) == "${packages[*]}" ]] && return
  work=$(mktemp -d)
  mkdir -p "$work"/{lists/partial,cache,root} "$checkout/build"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o Dir::State::status=/dev/null)
  chmod 755 "$work"
  ((EUID != 0)) || chown -R _apt "$work"
  # Sources that have no arm64 fail to update; only the download tells whether that matters.
  "${apt[@]}" update 2>"$work/update.log" || true
  if ! (cd "$work" && "${apt[@]}" download "${packages[@]}"); then
    cat "$work/update.log" >&2
    rm -rf "$work"
    say "no arm64 packages could be downloaded. On Ubuntu they are in the \"ports\" archive:" \
      "add it to /etc/apt/sources.list.d with \"Architectures: arm64\"."
    return 1
  fi
  for package in "$work"/*.deb; do
    dpkg-deb --extract "$package" "$work/root" || return
  done
  echo "${packages[*]}" >"$work/root/packages"
  rm -rf "$root" && mv "$work/root" "$root" && rm -rf "$work"
}

# On an aarch64 machine the ordinary build makes that agent.
is_arm_machine() { [[ $(uname -m) == aarch64 ]]; }

# build_arm_agent [CMAKE_OPTION...]: after fetch_arm_libraries.
build_arm_agent() {
  build aarch64 release -DGPURUN_AGENT_ONLY=ON --toolchain "$checkout/cmake/aarch64.cmake" "$@"
}

# Names in GPURUN_PREFIX a new folder that every account can read, wherever the checkout is. It is
# removed when the script ends.
make_temporary_prefix() {
  GPURUN_PREFIX=$(mktemp -d /var/tmp/gpurun-prefix.XXXXXX)
  export GPURUN_PREFIX
  trap 'rm -rf "$GPURUN_PREFIX"' EXIT
  chmod 755 "$GPURUN_PREFIX"
}

# Builds and installs a release, unless GPURUN_PREFIX already names one.
provide_prefix() {
  [[ -z ${GPURUN_PREFIX-} ]] || return 0
  install_packages build
  build release release
  make_temporary_prefix
  install_build release "$GPURUN_PREFIX"
}

# To be run in the checkout. Under root, it must leave no files there.
# shellcheck disable=SC2034  # For the scripts that read this one.
pytest=(env PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest -p no:cacheprovider
  -c tests/pytest.ini --rootdir .)

# in_cluster COMMAND...: as root, beside a private test cluster. sudo would drop the variables.
in_cluster() {
  local name kept=()
  for name in PATH PYTHONDONTWRITEBYTECODE CI "${!GPURUN_@}"; do
    [[ ! -v $name ]] || kept+=("$name=${!name}")
  done
  as_root env "${kept[@]}" "$checkout/tests/cluster/isolated.sh" "$@"
}
