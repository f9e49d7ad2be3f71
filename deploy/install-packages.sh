#!/usr/bin/env bash
# Usage: deploy/install-packages.sh LIST...
#
# Installs what is missing from the named lists in deploy/packages/, whose lines are Debian
# dependencies. It removes nothing, and neither starts nor enables a service. It needs root or sudo
# only if something is missing.
set -euo pipefail
# shellcheck source=deploy/lib.sh
. "$(dirname "$0")/lib.sh"

(($#)) || { usage >&2; exit 2; }
command -v apt-get >/dev/null ||
  die "this needs Debian 12 or Ubuntu 24.04, or later. Elsewhere, install the equivalents of" \
    "deploy/packages/build.txt and run: cmake --preset release && cmake --build build/release"

wanted=$(cd "$checkout/deploy/packages" && grep -hv '^#' "${@/%/.txt}" | paste -sd,)
apt=(apt-get -qq --no-install-recommends --no-remove -o DPkg::Lock::Timeout=600)

plan() { LC_ALL=C "${apt[@]}" --simulate satisfy "$wanted"; }

disable_services_of() {
  local file
  dpkg-query --listfiles "$@" | while read -r file; do
    case $file in
      /etc/init.d/*) # It complains of a script that has no systemd unit, and then succeeds.
        as_root update-rc.d "${file##*/}" disable 2>/dev/null || die "cannot disable $file" ;;
      */systemd/system/*/* | *@.*) ;;
      */systemd/system/*.service | */systemd/system/*.socket | */systemd/system/*.timer)
        ! command -v systemctl >/dev/null || as_root systemctl --quiet disable "${file##*/}" ;;
    esac
  done
}

if steps=$(plan 2>/dev/null) && [[ $steps != *'Inst '* ]]; then
  exit 0
fi
can_be_root ||
  die "packages are missing, and installing them needs root. Ask for:" \
    "apt-get satisfy --no-install-recommends '$wanted'"

# A broken source that has nothing to do with these packages must not stop them.
as_root "${apt[@]}" update || true
steps=$(plan) ||
  die "apt cannot install these packages, or would have to remove others. To see why, and to" \
    "decide: sudo apt-get satisfy --no-install-recommends '$wanted'"
# An upgrade has its old version, in square brackets, after the name.
mapfile -t added < <(awk '$1 == "Inst" && $3 ~ /^\(/ { print $2 }' <<<"$steps")
say "installing ${#added[@]} packages"

# Packages start their services through these two commands, which dpkg finds on its PATH.
inert=$(mktemp -d)
trap 'rm -r "$inert"' EXIT
ln -s /bin/true "$inert/invoke-rc.d"
ln -s /bin/true "$inert/deb-systemd-invoke"

if [[ " ${added[*]} " == *' gridengine-common '* ]]; then
  as_root debconf-set-selections <<<'gridengine-common shared/gridengineconfig boolean false'
fi
as_root env DEBIAN_FRONTEND=noninteractive "${apt[@]}" --yes \
  -o "DPkg::Path=$inert:/usr/sbin:/usr/bin:/sbin:/bin" satisfy "$wanted" &>"$inert/log" ||
  die "apt failed:"$'\n'"$(tail -n 30 "$inert/log")"
((${#added[@]} == 0)) || disable_services_of "${added[@]}"
