#!/usr/bin/env bash
# Cross-compiles for aarch64 in a Debian 13 of its own, and runs the tests there under qemu. Needs
# root, and Linux 6.7, from which a namespace can have emulators that the system does not see.
#
# usage: .ci/aarch64.sh [ROOT [CTEST ARGUMENTS...]]
# ROOT is made if it is absent, and is left for the next time.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
[[ ${1:-} == --inside ]] || exec .ci/debian13.sh "${1:-build/aarch64}" .ci/aarch64.sh --inside "${@:2}"
source .ci/packages.sh

dpkg --add-architecture arm64
install_missing g++-aarch64-linux-gnu qemu-user cmake ninja-build ccache golly graphviz jq \
  "${header_packages[@]}" "${library_packages[@]/%/:arm64}" {libcatch2-dev,librapidcheck-dev,pkgconf}:arm64

check() {
  mount --types binfmt_misc none /proc/sys/fs/binfmt_misc
  cat /usr/share/qemu/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
  cmake -B build -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DPKG_CONFIG_EXECUTABLE=aarch64-linux-gnu-pkg-config -DORRERY_WERROR=ON --log-level=NOTICE
  cmake --build build --parallel "$(nproc)" -- -k 0
  # qemu has no seccomp filters, and a limit on memory is its own and not the program's.
  local cannot="may not read each other's memory|and takes no memory|limit of address space"
  cannot+='|running out of memory'
  # These three outlast their timeouts, and Spin runs none of our code.
  local slow='killed at 50 random moments|resumes with the direct sums|keeps to the error that is asked'
  ctest --test-dir build --parallel "$(nproc)" --output-on-failure \
    --exclude-regex "$cannot|$slow|Spin finds" "$@"
}
export CCACHE_BASEDIR=$PWD CCACHE_SLOPPINESS=pch_defines,time_macros
exec unshare --map-root-user --mount bash -ec "$(declare -f check); check \"\$@\"" check "${@:2}"
