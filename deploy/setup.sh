#!/usr/bin/env bash
# Usage: deploy/setup.sh [--prefix FOLDER] [--arm]
#
# Sets gpurun up on Debian 12 or Ubuntu 24.04, or later: installs the packages that are missing,
# builds, installs, and runs a first job on this machine. It needs no cluster, GPU or CUDA toolkit.
#
#   --prefix FOLDER   where to install (default: ~/.local)
#   --arm             also build the agent for clusters with aarch64 nodes
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/lib.sh"

# The job gets a gateway of its own, so that it leaves nothing in the user's history.
run_first_job() (
  trial=$(mktemp -d)
  export GPURUN_HOME=$trial/home
  trap '"$gpurun" gateway stop &>/dev/null || true; rm -rf "$trial"' EXIT
  mkdir "$trial/project"
  cd "$trial/project"
  cc "$checkout/examples/hello.c" -o hello
  "$gpurun" submit ./hello --site local </dev/null
)

arguments=("$@")
prefix=~/.local
arm=false
while (($#)); do
  case $1 in
    --prefix)
      [[ ${2-} ]] || die '--prefix needs a folder'
      prefix=$2
      shift
      ;;
    --prefix=\~/*) prefix=~/${1#*/} ;; # The shell leaves that tilde alone.
    --prefix=?*) prefix=${1#*=} ;;
    --arm) is_arm_machine || arm=true ;;
    -h | --help) usage; exit ;;
    *) die "unknown option $1; see --help" ;;
  esac
  shift
done

# An agent from an earlier build must not stay beside the new ones.
[[ ! -e $prefix/libexec/gpurun/gpurun-agent-aarch64 ]] || is_arm_machine || arm=true

lists=(build)
! $arm || lists+=(arm)
install_packages "${lists[@]}"

# Under sudo, the build and ~/.local are still the user's. A named prefix may need root.
if ((EUID == 0)) && [[ $prefix == ~/.local && ${SUDO_USER:-root} != root &&
  $(stat -c %U "$checkout") == "$SUDO_USER" ]]; then
  exec sudo --set-home --user "$SUDO_USER" "$checkout/deploy/setup.sh" "${arguments[@]}"
fi

prefix=$(realpath --canonicalize-missing "$prefix")
gpurun=$prefix/bin/gpurun
{ mkdir -p "$prefix" && [[ -w $prefix ]]; } ||
  die "cannot write to $prefix; name another folder with --prefix"

! $arm || fetch_arm_libraries
say 'building; the first time takes some minutes'
build release release
install_build release "$prefix"
if $arm; then
  # shellcheck disable=SC2119
  build_arm_agent
  install_build aarch64 "$prefix"
fi

say 'running examples/hello.c through the gateway, on this machine'
run_first_job

printf '\ngpurun is installed in %s. Next:\n\n' "$prefix"
# shellcheck disable=SC2016  # $PATH is for the user's shell to expand.
[[ $(command -v gpurun) -ef $gpurun ]] || printf '  export PATH=%q:$PATH\n' "$prefix/bin"
cat <<END
  gpurun site add hpc --ssh USER@LOGIN_NODE
  gpurun submit $(printf %q "$(realpath --relative-base=. "$checkout/examples/saxpy.cu")")
END
