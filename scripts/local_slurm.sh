#!/usr/bin/env bash
# A one-node SLURM on loopback, with all its files in one folder, to test slurm/*.sbatch on.
#   scripts/local_slurm.sh start DIR; export SLURM_CONF=DIR/slurm.conf; ...
#   scripts/local_slurm.sh stop DIR
# It needs root, and Debian's slurmctld, slurmd, slurm-client and munge (parts of slurm-wlm).
set -euo pipefail
action=${1:?start or stop} home=$(realpath -m "${2:?a folder for the cluster}")
export SLURM_CONF=$home/slurm.conf

start() {
    # With NoInAddrAny the daemons listen on the address of this host's name.
    if ! getent ahostsv4 "$(hostname)" | head -1 | grep -q '^127\.'; then
        echo "error: $(hostname) must resolve to a loopback address; see /etc/hosts." >&2
        exit 1
    fi
    mkdir -p "$home"/{state,spool}
    chmod 755 "$home"
    cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/munge
# A requeued job waits for its old credential to expire: two minutes by default.
AuthInfo=socket=$home/munge.socket,cred_expire=5
SlurmUser=root
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=usual Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
CONF
    mungekey --create --force --keyfile "$home/munge.key"
    munged --key-file "$home/munge.key" --socket "$home/munge.socket" --pid-file "$home/munged.pid" \
        --log-file "$home/munged.log" --seed-file "$home/munged.seed"
    slurmctld -c
    slurmd -N localhost
    for _ in $(seq 60); do
        [[ $(sinfo --noheader --partition usual --format %t 2>/dev/null) == idle ]] && return
        sleep 0.5
    done
    tail "$home"/*.log >&2
    stop
    exit 1
}

stop() {
    if [[ -s $home/slurmctld.pid ]]; then
        squeue --noheader --format %F | xargs --no-run-if-empty scancel || true
        for _ in $(seq 40); do [[ $(squeue --noheader) ]] && sleep 0.5 || break; done
    fi
    for daemon in slurmd slurmctld munged; do
        [[ -s $home/$daemon.pid ]] || continue
        pid=$(<"$home/$daemon.pid")
        if [[ $(ps -o comm= -p "$pid") == "$daemon" ]]; then
            kill "$pid"
            timeout 10 tail --pid "$pid" --sleep-interval 0.1 -f /dev/null || true
        fi
        rm -f "$home/$daemon.pid"
    done
}

case $action in
    start | stop) "$action" ;;
    *) echo "usage: $0 start|stop DIR" >&2 && exit 2 ;;
esac
