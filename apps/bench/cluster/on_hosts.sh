#!/usr/bin/env bash
# Runs an MPI job on hosts that are made for it: network namespaces with their own host names,
# joined by veth pairs and a bridge. They reach nothing else, and end with this script.
#
# usage: on_hosts.sh openmpi|mpich HOSTS RANKS_EACH PROGRAM [ARGUMENT...]
#
# The exit status is mpirun's; 77 without the right to make namespaces; 99 if a rank outlives
# mpirun by ten seconds.
set -euo pipefail
self=$(realpath "${BASH_SOURCE[0]}")
PATH=$PATH:/usr/sbin

# Stands in for ssh: on_hosts.sh HOST COMMAND... A host has cores of its own if there are enough.
if [[ ${HOSTS_STAGE:-} == running ]]; then
  exec taskset -c "$(<"/run/cores/$1")" ip netns exec "$1" \
    unshare --uts bash -c "hostname $1 && ${*:2}"
fi

if [[ -z ${HOSTS_STAGE:-} ]]; then
  isolate=(unshare --net --mount --pid --fork --kill-child --mount-proc)
  [[ $EUID -eq 0 ]] || isolate+=(--map-root-user)
  if ! "${isolate[@]}" ip link add name bridge type bridge; then
    echo "skipped: this user may not make network namespaces" >&2
    exit 77
  fi
  HOSTS_STAGE=isolated exec "${isolate[@]}" "$self" "$@"
fi

mpi=$1 hosts=$2 each=$3
shift 3
mount -t tmpfs run /run
mount -t tmpfs shm /dev/shm
mkdir /run/cores
echo "127.0.0.1 localhost" >/run/hosts
mount --bind /run/hosts /etc/hosts
ip link add name bridge up type bridge

cores=()
for range in $(sed -n 's/^Cpus_allowed_list://p' /proc/self/status | tr , ' '); do
  for ((i = ${range%-*}; i <= ${range#*-}; ++i)); do cores+=("$i"); done
done
slots=
for ((i = 1; i <= hosts; ++i)); do
  ip netns add "host$i"
  ip link add name "port$i" up master bridge type veth peer name eth0 netns "host$i"
  ip -n "host$i" -batch - <<<"link set lo up
    link set eth0 up
    address add 10.0.0.$i/24 dev eth0"
  echo "10.0.0.$i host$i" >>/run/hosts
  own=("${cores[@]}")
  ((hosts * each > ${#cores[@]})) || own=("${cores[@]:(i-1)*each:each}")
  tr ' ' , <<<"${own[*]}" >"/run/cores/host$i"
  slots+=${slots:+,}host$i:$each
done

if [[ $mpi == openmpi ]]; then
  launch=(mpiexec.openmpi --allow-run-as-root --bind-to none --host "$slots"
    --mca plm_rsh_agent "$self" --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc
    --mca pml ob1 --mca btl self,vader,tcp)
else
  # UCX would otherwise notice that the hosts share a kernel.
  launch=(mpiexec.mpich -hosts "$slots" -launcher rsh -launcher-exec "$self"
    -genv UCX_TLS self,tcp -genv UCX_NET_DEVICES eth0)
fi

export HOSTS_STAGE=running OMPI_MCA_orte_tmpdir_base=/run PRTE_MCA_prte_tmpdir_base=/run
status=0
"$self" host1 "$(printf '%q ' exec "${launch[@]}" -n $((hosts * each)) "$@")" || status=$?

program=$(realpath "$1")
ranks_remain() { readlink /proc/[0-9]*/exe | grep -Fx "$program" >/dev/null; }
set +o pipefail
for _ in {1..100}; do
  ranks_remain || exit "$status"
  sleep 0.1
done
echo "ranks of $program are still running" >&2
exit 99
