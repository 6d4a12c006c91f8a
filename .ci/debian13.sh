#!/usr/bin/env bash
# Runs the README's two commands in a fresh Debian 13, on a copy of the checkout. Needs root.
#
# usage: .ci/debian13.sh [ROOT [COMMAND...]]
# ROOT is made if it is absent, and is left for the next time. COMMAND takes the place of the two.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source .ci/copy.sh
source .ci/packages.sh

root=$(realpath --canonicalize-missing "${1:-build/debian13}")
command=("${@:2}")
[[ ${#command[@]} -gt 0 ]] || command=(bash -c './run demo && ./run test')

if [[ ! -e $root/etc/debian_version ]]; then
  install_missing debootstrap
  debootstrap --variant=minbase trixie "$root"
fi
# It reaches the network as this system does.
for file in /etc/hosts /etc/resolv.conf; do cp --dereference "$file" "$root$file"; done
install -D --mode=644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/host.crt"
# Servers that come with a package are not to start.
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"

copy_checkout "$root$PWD"

# The mounts end with the namespace. After a chroot, tests could make no namespaces of their own.
enter() {
  local root=$1 checkout=$PWD folder
  mount --rbind "$root" "$root"
  for folder in dev proc sys; do mount --rbind "/$folder" "$root/$folder"; done
  cd "$root"
  pivot_root . mnt
  hash -r
  umount --lazy /mnt
  cd "$checkout"
  exec "${@:2}"
}
exec unshare --mount env --ignore-environment HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin \
  PIP_CERT=/etc/ssl/host.crt ORRERY_WERROR=ON \
  bash -ec "$(declare -f enter); enter \"\$@\"" enter "$root" "${command[@]}"
