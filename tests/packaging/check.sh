#!/usr/bin/env bash
# Takes the checkout's last commit in each of the three ways that a user can, outside the checkout,
# and runs the hello program and an N-body job. The Debian package is installed, then removed.
set -euo pipefail
checkout=$(git -C "$(dirname "${BASH_SOURCE[0]}")" rev-parse --show-toplevel)
as_root=()
[[ $EUID -eq 0 ]] || as_root=(sudo)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache

# usage: [targets=...] build_consumer NAME [CMAKE ARGUMENTS...]
build_consumer() {
  echo "packaging: $1"
  cp -r "$checkout/tests/packaging/consumer" "$1"
  cp "$checkout/apps/examples/hello.cpp" "$1"
  cmake -S "$1" -B "$1/build" --log-level=WARNING "${@:2}" >/dev/null
  # shellcheck disable=SC2086
  CCACHE_BASEDIR=$scratch ninja -C "$1/build" -j "$(nproc)" --quiet ${targets:-}
}

# usage: try HELLO ORRERY
try() {
  local transport nodes
  for transport in threads shm; do
    for nodes in {1..8}; do
      timeout 60 "$1" --nodes "$nodes" --transport $transport |
        diff - <(seq -f 'hello world from node %g' 0 $((nodes - 1)))
    done
  done
  timeout 60 mpiexec.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader \
    --mca oob_tcp_if_include lo -n 3 "$1" </dev/null |
    diff - <(seq -f 'hello world from node %g' 0 2)
  timeout 60 "$2" nbody --generate plummer --bodies 512 --dt 0.001 --steps 20 --nodes 2 \
    --transport shm --json | jq --exit-status '.energy_final / .energy_initial - 1 | fabs < 1e-4'
}

# The same folders and flags as in ./run, so that the compiler's cache serves this build too.
git clone --quiet "$checkout" clone
cmake -S clone -B clone/build -DORRERY_BUILD_TESTS=OFF -DORRERY_WERROR="${ORRERY_WERROR:-OFF}" \
  --log-level=WARNING >/dev/null
CCACHE_BASEDIR=$scratch/clone cmake --build clone/build --parallel "$(nproc)" -- --quiet
cmake --install clone/build --prefix prefix >/dev/null
cpack --config clone/build/CPackConfig.cmake -B package
rm -rf clone

build_consumer installed -DCMAKE_PREFIX_PATH="$scratch/prefix"
try installed/build/hello prefix/bin/orrery
ORRERY_FI_STATS=1 timeout 60 prefix/bin/orrery mpiexec -n 2 NPopenmpi -i -n 1 -u 8 2>&1 |
  grep 'orrery-fi: sent'
rm -rf prefix

# This one is built by clang and not optimised, so that both of those stay supported.
targets='hello orrery' build_consumer fetched -DCMAKE_CXX_COMPILER=clang++-22 \
  -DORRERY_GIT_URL="file://$checkout" -DORRERY_GIT_TAG="$(git -C "$checkout" rev-parse HEAD)" \
  -DORRERY_BUILD_APPS=ON
try fetched/build/hello "$(find fetched/build -type f -name orrery)"

if dpkg-query --show orrery 2>/dev/null; then
  echo "packaging: skipped the Debian package, which would replace the one installed here"
  exit
fi
trap '"${as_root[@]}" dpkg --purge orrery; rm -rf "$scratch"' EXIT
"${as_root[@]}" dpkg --install package/orrery_*.deb
build_consumer debian
try debian/build/hello /usr/bin/orrery
