#!/usr/bin/env bash
# Run a command beside a throw-away one-node Grid Engine, for tests. As root:
#
#     scripts/with_sge.sh qsub -sync y -b y hostname
#
# Needs Debian's gridengine-master, gridengine-exec, gridengine-client and iproute2. The daemons
# and the command share private namespaces whose only network is loopback: nothing in them can
# reach another Grid Engine, and the configuration and every process vanish with the command.
set -euo pipefail

share=/usr/share/gridengine
spool=/var/spool/gridengine
export SGE_ROOT=/var/lib/gridengine SGE_CELL=default

isolate() {
    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, glibc resolves no IPv4 name
    mount -t tmpfs sge $SGE_ROOT/$SGE_CELL
    mount -t tmpfs sge $spool
    mkdir -p $SGE_ROOT/$SGE_CELL/common $spool/{qmaster/job_scripts,spooldb,execd}
}

start_master() {
    sed 's/sgeadmin/root/' $share/default-bootstrap >$SGE_ROOT/$SGE_CELL/common/bootstrap
    echo localhost >$SGE_ROOT/$SGE_CELL/common/act_qmaster
    # Root may submit, and no mail is sent.
    sed -E 's/^(min_[ug]id) .*/\1 0/; s|^mailer .*|mailer /bin/true|' \
        $share/default-configuration >$spool/configuration
    /usr/lib/gridengine/spoolinit berkeleydb libspoolb $spool/spooldb init
    /usr/lib/gridengine/spooldefaults configuration $spool/configuration
    /usr/lib/gridengine/spooldefaults complexes $share/util/resources/centry
    /usr/lib/gridengine/spooldefaults usersets $share/util/resources/usersets
    /usr/lib/gridengine/spooldefaults managers root
    sge_qmaster
    timeout 120 sh -c 'until qconf -sm; do sleep 1; done' 2>/dev/null
}

# Apply a sed script to the form that a qconf command opens in an editor.
edit() {
    printf '#!/bin/sh\nsleep 1; sed -i -E "$CHANGES" "$1"\n' >$spool/editor
    chmod +x $spool/editor
    CHANGES=$1 EDITOR=$spool/editor qconf "${@:2}"
}

start_node() {
    qconf -as localhost
    edit 's/^(schedule_interval) .*/\1 0:0:1/' -msconf
    edit 's/^slots .*/slots 8/' -ap smp
    edit 's/^hostlist .*/hostlist localhost/; s/^slots .*/slots 8/; s/^pe_list .*/pe_list smp/
        s/^load_thresholds .*/load_thresholds NONE/' -aq test
    sge_execd
}

# The script starts again as the first process of the new namespaces.
if [[ ${1:-} != --isolated ]]; then
    exec unshare --mount --uts --net --pid --fork --kill-child --mount-proc \
        bash "$0" --isolated "$@"
fi
(($$ == 1)) || { echo "--isolated is for the script's own use." >&2 && exit 1; }
shift
isolate
start_master >/dev/null
start_node >/dev/null
"$@" && exit # bash stays, to reap the daemons' children
