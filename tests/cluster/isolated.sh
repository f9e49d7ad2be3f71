#!/usr/bin/env bash
# isolated.sh COMMAND...: run COMMAND beside a fresh cluster, in private namespaces. The daemons are
# unreachable from outside, the accounts never reach the real /etc, any number of clusters can run
# at once, and everything ends with COMMAND. As root. See README.md.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
export GPURUN_BED=${GPURUN_BED:-/tmp/gpurun-bed}
export PATH=$PATH:/usr/sbin:/sbin # It may be an ordinary user's, passed through sudo.

(($#)) || { echo 'usage: isolated.sh COMMAND...' >&2; exit 2; }
if [[ $1 != --inside ]]; then
  "$here/cluster.sh" install >&2 # needs the network
  exec unshare --net --mount --uts --ipc --pid --fork --mount-proc --kill-child "$0" --inside "$@"
fi
shift

ip link set lo up
ip addr add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, AI_ADDRCONFIG look-ups find nothing
mount -t devpts -o newinstance,gid=5,mode=620,ptmxmode=666 devpts /dev/pts
mount --bind /dev/pts/ptmx /dev/ptmx

# Fresh state over the installed Lmod, and a throwaway layer over /etc.
cd "$GPURUN_BED"
mount -t tmpfs -o mode=755 bed "$GPURUN_BED"
cp -a lmod "$GPURUN_BED/"
cd "$OLDPWD"
mkdir -m 755 "$GPURUN_BED"/etc.{upper,work}
mount -t overlay -o "lowerdir=/etc,upperdir=$GPURUN_BED/etc.upper,workdir=$GPURUN_BED/etc.work" etc /etc

hostname login01
printf '127.0.0.1 %s\n' localhost login01 >/etc/hosts

"$here/cluster.sh" up >&2
"$@"
