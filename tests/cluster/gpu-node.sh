#!/usr/bin/env bash
# Real Slurm and OpenSSH around a real GPU, on an x86-64 machine that cannot install packages.
#   gpu-node.sh pack DIR   on Debian 12: download what is needed into DIR
#   gpu-node.sh up DIR     on the GPU machine, as root. DIR/lib may hold further shared libraries.
#   gpu-node.sh down       stop the daemons, and remove what `up` put into system folders
# In between: ssh -F /tmp/gpurun-gpu/ssh_config gpu srun --gres=gpu:1 nvidia-smi -L
# This Slurm has no authentication, so any user of the machine can become root: use a machine that
# is yours alone.
set -euo pipefail

B=/tmp/gpurun-gpu
LIB=usr/lib/x86_64-linux-gnu
PORT=22200
SLURM_DAEMONS=(slurmctld slurmd slurmstepd)

die() { echo "gpu-node.sh: $*" >&2; exit 1; }

pack() {
  mkdir -p "$1" && cd "$1"
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download slurmctld slurmd slurm-client \
    slurm-wlm-basic-plugins libhwloc15 libnuma1 openssh-server openssh-client libwrap0 libnsl2 \
    libtirpc3 libgssapi-krb5-2 libkrb5-3 libkrb5support0 libk5crypto3 libkeyutils1 \
    libdw1 libelf1 # the last two let nsys write reports
}

# link_missing FOLDER FILE...: what the machine has already stays in use.
link_missing() {
  local file
  for file in "${@:2}"; do
    [[ -e $1/${file##*/} ]] || ln -sfn "$file" "$1/${file##*/}"
  done
}

unpack() {
  local file
  for file in "$1"/*.deb; do dpkg -x "$file" $B/root; done
  [[ ! -d $1/lib ]] || cp --remove-destination "$1"/lib/* $B/root/$LIB/
  link_missing /$LIB $B/root/$LIB/slurm-wlm $B/root/{usr/,}lib/x86_64-linux-gnu/*.so.*
  ldconfig
  link_missing /usr/local/bin $B/root/usr/bin/*
  mkdir -p /usr/local/sbin
  link_missing /usr/local/sbin $B/root/usr/sbin/sshd
}

start_slurm() {
  local host daemon
  host=$(hostname -s)
  mkdir $B/{slurm,state,spool}
  ln -s $B/slurm /etc/slurm
  echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
  echo "Name=gpu File=$(compgen -G '/dev/nvidia[0-9]*' | head -1)" >/etc/slurm/gres.conf
  cat >/etc/slurm/slurm.conf <<END
ClusterName=gpu
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
StateSaveLocation=$B/state
SlurmdSpoolDir=$B/spool
SlurmctldPidFile=$B/slurmctld.pid
SlurmdPidFile=$B/slurmd.pid
SlurmctldLogFile=$B/slurmctld.log
SlurmdLogFile=$B/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=32768 Gres=gpu:1
PartitionName=gpu Nodes=ALL Default=YES
END
  # The daemons tell their role from their own name, and slurmd looks for slurmstepd only here.
  for daemon in "${SLURM_DAEMONS[@]}"; do
    cp "$B/root/usr/sbin/$daemon-wlm" "/usr/sbin/$daemon"
  done
  /usr/sbin/slurmctld
  /usr/sbin/slurmd
}

start_sshd() {
  mkdir -p /run/sshd
  id sshd &>/dev/null || useradd -r sshd
  ssh-keygen -q -N '' -t ed25519 -f $B/host_key
  ssh-keygen -q -N '' -t ed25519 -f $B/id
  echo "[127.0.0.1]:$PORT $(cut -d' ' -f1,2 $B/host_key.pub)" >$B/known_hosts
  printf '%s\n' 'Host gpu' 'HostName 127.0.0.1' "Port $PORT" "IdentityFile $B/id" \
    "UserKnownHostsFile $B/known_hosts" >$B/ssh_config
  printf '%s\n' "ListenAddress 127.0.0.1:$PORT" "HostKey $B/host_key" \
    "AuthorizedKeysFile $B/id.pub" "PidFile $B/sshd.pid" 'AuthenticationMethods publickey' \
    'StrictModes no' 'UsePAM no' 'Subsystem sftp internal-sftp' >$B/sshd_config
  $B/root/usr/sbin/sshd -f $B/sshd_config -E $B/sshd.log
}

up() {
  compgen -G '/dev/nvidia[0-9]*' >/dev/null || die 'this machine has no NVIDIA GPU'
  [[ ! -e $B ]] || die "$B is left from an earlier start; run: $0 down"
  [[ ! -e /etc/slurm && ! -e /usr/sbin/slurmd && ! -e /usr/sbin/slurmctld ]] ||
    die 'this machine has a Slurm of its own, which would be overwritten'
  mkdir $B
  unpack "$1"
  start_slurm
  start_sshd
  for _ in {1..100}; do
    [[ $(sinfo -h -o %t) == idle ]] && return
    sleep 0.2
  done
  tail $B/*.log >&2
  die 'Slurm did not come up'
}

down() {
  local daemon pid
  [[ -O $B ]] || return 0
  if [[ /etc/slurm -ef $B/slurm ]]; then
    scancel --partition gpu || true
    for daemon in slurmd slurmctld sshd; do
      # After a reboot the number in a pid file may be another program's.
      if pid=$(cat "$B/$daemon.pid" 2>/dev/null) && grep -qsx $daemon "/proc/$pid/comm"; then
        kill -KILL "$pid"
      fi
    done
    rm -f /etc/slurm "${SLURM_DAEMONS[@]/#//usr/sbin/}"
  fi
  find /$LIB /usr/local -maxdepth 2 -lname "$B/*" -delete
  ldconfig
  rm -r $B
}

case ${1-}:$# in
  pack:2) pack "$2" ;;
  up:2 | down:1)
    ((EUID == 0)) || die 'run as root'
    "$@"
    ;;
  *) die 'usage: gpu-node.sh pack DIR | up DIR | down' ;;
esac
