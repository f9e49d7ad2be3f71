#!/usr/bin/env bash
# Usage: deploy/package.sh [--from PREFIX] [--to FOLDER]
#
# Makes a .deb, and a tarball that runs from any folder. Both hold the agents for x86-64 and
# aarch64, the tracer and libssh2 1.11; without the CUDA Toolkit or micromamba, it exits 77. Run it
# on Debian 12: a newer system would make programs that older ones cannot start.
#
#   --from PREFIX   pack this installed tree, and build nothing
#   --to FOLDER     where to put them (default: build/packages)
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/lib.sh"
umask 022

oldest_glibc=2.34

build_tree() {
  install_packages build
  build release release
  install_build release "$1"
  if ! is_arm_machine; then
    install_packages arm
    fetch_arm_libraries
    # shellcheck disable=SC2119
    build_arm_agent
    install_build aarch64 "$1"
  fi
}

add_libssh2() {
  local folder
  folder=$("$checkout/deploy/libssh2-1.11.sh")
  install -D -m 644 "$folder/libssh2.so.1" "$1/lib/gpurun/libssh2.so.1"
  install -D -m 644 "$folder/../share/doc/libssh2/COPYING" "$1/share/doc/gpurun/licences/libssh2"
}

# Of the libraries that are linked in.
add_licences() {
  local package
  for package in libc6-dev libstdc++6 $(grep -oE '[a-z][a-z0-9.-]*-dev' "$checkout/deploy/packages/build.txt"); do
    [[ $package == libssh2* || ! -e /usr/share/doc/$package/copyright ]] ||
      install -m 644 "/usr/share/doc/$package/copyright" "$1/share/doc/gpurun/licences/${package%-dev}"
  done
}

# The .deb leaves these to the system, which keeps them up to date.
add_system_libraries() {
  local name path
  while read -r name _ path _; do
    if [[ $path == /* && $name != lib[cm].so.* && ! -e $1/lib/gpurun/$name ]]; then
      install -m 644 "$path" "$1/lib/gpurun/$name"
    fi
  done < <(ldd "$1/bin/gpurun-gateway")
}

check_glibc() {
  local file newest
  for file in "$1"/bin/* "$1"/lib/gpurun/*; do
    newest=$(readelf --version-info "$file" | grep -oP 'Name: GLIBC_\K[0-9.]+' | sort -V | tail -1)
    printf '%s\n' "$newest" $oldest_glibc | sort --check=quiet -V ||
      die "${file#"$1"/} needs glibc $newest, and must run on $oldest_glibc; pack on Debian 12"
  done
}

# The tracer is inside each agent, if the build has found CUPTI's headers.
check_tracer() {
  local agent
  for agent in "$1"/libexec/gpurun/gpurun-agent-*; do
    grep -q cuptiActivityEnable "$agent" || {
      say "${agent##*/} has no tracer; install the CUDA Toolkit, and build again"
      exit 77
    }
  done
}

# make_deb TREE FILE
make_deb() {
  local root=$work/deb
  mkdir -p "$root/DEBIAN"
  cp -a "$1" "$root/usr"
  mv "$root/usr/share/zsh"/{site-functions,vendor-completions}
  gzip -9n "$root"/usr/share/man/man1/*
  cat >"$root/DEBIAN/control" <<END
Package: gpurun
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The gpurun project
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: libc6 (>= $oldest_glibc), libsqlite3-0 (>= 3.35), libssl3, openssh-client, zlib1g
Section: science
Priority: optional
Description: run a program on a cluster's GPU as if it ran locally
 gpurun uploads a CUDA or OpenCL program, queues it under Slurm or Grid Engine,
 streams its output, brings its results back and exits with its status.
END
  (cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$2" >/dev/null
}

from=
to=$checkout/build/packages
while (($#)); do
  case $1 in
    --from | --to)
      [[ ${2-} ]] || die "$1 needs a folder"
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    -h | --help) usage; exit ;;
    *) die "unknown option $1; see --help" ;;
  esac
  shift
done
[[ -z $from || -x $from/bin/gpurun ]] || die "$from holds no bin/gpurun; name an installed tree"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/tree
if [[ $from ]]; then cp -R "$from/." "$tree"; else build_tree "$tree"; fi
check_tracer "$tree"
chmod -R u+w,go=rX "$tree"
strip "$tree"/bin/*
add_libssh2 "$tree"
add_licences "$tree"
version=$("$tree/bin/gpurun" --version | cut -d' ' -f2)

name=gpurun-$version-linux-$(uname -m)
cp -a "$tree" "$work/$name"
add_system_libraries "$work/$name"
check_glibc "$work/$name"

mkdir -p "$to"
deb=$to/gpurun_${version}_$(dpkg --print-architecture).deb
make_deb "$tree" "$deb"
tar --create --gzip --owner=0 --group=0 --sort=name --directory "$work" "$name" >"$to/$name.tar.gz"
printf '%s\n' "$deb" "$to/$name.tar.gz"
