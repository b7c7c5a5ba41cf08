#!/usr/bin/env bash
# Run a command beside a throw-away one-node Slurm, for tests. As root:
#
#     scripts/with_slurm.sh sbatch --wait --wrap hostname
#
# Needs Debian's slurmctld, slurmd, slurm-client, munge and iproute2. The daemons and the command
# share private namespaces whose only network is loopback: nothing in them can reach another
# Slurm, and the configuration and every process vanish with the command, even after SIGKILL.
set -euo pipefail

# Where this build of Slurm looks for slurm.conf. SLURM_CONF would not do: Snakemake's executor
# drops that variable before it calls srun.
etc=${ITEMGAPS_SLURM_ETC:-/etc/slurm}

refuse() {
    echo "Not starting a test Slurm: $1" >&2
    exit 1
}

check_machine() {
    [[ -z ${SLURM_CONF:-}${SLURM_CONF_SERVER:-}${SLURM_JOB_ID:-} ]] ||
        refuse "SLURM_CONF, SLURM_CONF_SERVER or SLURM_JOB_ID points at a cluster."
    for conf in {"$etc",/etc/slurm-llnl,/usr/local/etc,/run/slurm/conf}/slurm.conf; do
        [[ ! -e $conf && ! -L $conf ]] || refuse "$conf exists, and this script did not write it."
    done
    ((EUID == 0)) || refuse "it needs root."
    for program in slurmctld slurmd sbatch munged ip; do
        command -v $program >/dev/null || refuse "$program is not installed."
    done
}

isolate() {
    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, glibc resolves no IPv4 name
    mount -t tmpfs -o mode=755 slurm "$etc"
    mkdir "$etc"/{state,spool}
}

configure() {
    # The node claims more than this machine may have, so that the profiles run unchanged.
    cat >"$etc/slurm.conf" <<CONF
ClusterName=itemgaps-test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$etc/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
SlurmdParameters=config_overrides
MinJobAge=43200
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
StateSaveLocation=$etc/state
SlurmdSpoolDir=$etc/spool
SlurmctldPidFile=$etc/slurmctld.pid
SlurmdPidFile=$etc/slurmd.pid
SlurmctldLogFile=$etc/slurmctld.log
SlurmdLogFile=$etc/slurmd.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000
PartitionName=test Nodes=ALL Default=YES State=UP
CONF
}

start_daemons() {
    mungekey --create --keyfile="$etc/munge.key"
    munged --key-file="$etc/munge.key" --socket="$etc/munge.sock" --pid-file="$etc/munged.pid" \
        --log-file="$etc/munged.log" --seed-file="$etc/munge.seed"
    slurmctld
    slurmd
    for _ in {1..120}; do
        [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]] && return
        sleep 1
    done
    tail "$etc"/*.log >&2
    refuse "its node did not come up."
}

check_machine
# The script starts again as the first process of the new namespaces.
if [[ ${1:-} != --isolated ]]; then
    exec unshare --mount --uts --net --pid --fork --kill-child --mount-proc \
        bash "$0" --isolated "$@"
fi
(($$ == 1)) || refuse "--isolated is for the script's own use."
shift
isolate
configure
start_daemons
"$@" && exit # bash stays, to reap the daemons' children
