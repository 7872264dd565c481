#!/usr/bin/env bash
# A one-node Slurm of its own, for tests. It needs root, and Debian's slurm-wlm and munge.
#
#   export SLURM_CONF=$(scripts/slurm.sh start)
#   scripts/slurm.sh stop
#
# It listens on loopback, and its settings, key, state and sockets are in a temporary folder.
set -euo pipefail
PATH=$PATH:/usr/sbin

start() {
  [ "$(id -u)" = 0 ] || fail "slurmd needs root."
  hash munged slurmctld slurmd || fail "Run: apt-get install slurm-wlm munge"
  folder=$(mktemp -d -t cemt-slurm.XXXXXX)
  chmod 711 "$folder" # munged asks that its socket can be reached.
  export SLURM_CONF=$folder/slurm.conf
  trap 'tail -n 5 "$folder"/*.log >&2; stop' EXIT
  settings >"$SLURM_CONF"
  mungekey --create --keyfile "$folder/munge.key"
  munged --key-file "$folder/munge.key" --socket "$folder/munge.socket" --seed-file "$folder/munge.seed" \
    --pid-file "$folder/munged.pid" --log-file "$folder/munged.log"
  slurmctld >&2
  slurmd -N localhost >&2
  timeout 30 srun --quiet true || fail "Slurm does not run jobs here."
  trap - EXIT
  echo "$SLURM_CONF"
}

settings() {
  read -r controller node < <(python3 -c '
import socket
print(*(own.getsockname()[1] for own in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')
  cat <<END
ClusterName=cemt
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller
SlurmdPort=$node
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=1
PreemptType=preempt/partition_prio
PreemptMode=requeue
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=usual Nodes=localhost Default=yes PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
END
}

stop() {
  folder=$(dirname "${SLURM_CONF:-}")
  [[ $folder == */cemt-slurm.* && -d $folder ]] || fail "SLURM_CONF names no Slurm that this script started."
  if timeout 5 scancel --me --full --quiet; then
    for _ in $(seq 50); do [ -n "$(squeue --noheader)" ] && sleep 0.2 || break; done
  fi
  for daemon in slurmd slurmctld munged; do
    if [ -s "$folder/$daemon.pid" ] && pid=$(<"$folder/$daemon.pid") && kill "$pid"; then
      for _ in $(seq 50); do [ -e "$folder/$daemon.pid" ] && sleep 0.1 || break; done
    fi
  done
  rm -rf "$folder"
}

fail() {
  echo "$1" >&2
  exit 1
}

case ${1:-} in
start | stop) "$1" ;;
*) fail "Usage: $0 start|stop" ;;
esac
