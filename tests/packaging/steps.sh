# What the checks of a user's project share. Sourcing it enters a scratch folder.
checkout=$(git -C "$(dirname "${BASH_SOURCE[0]}")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache

# A user's warnings, which are stricter than ours.
strict='-Werror -Wall -Wextra -Wsign-conversion -Wold-style-cast -Wcast-qual -Wfloat-equal -Wundef'
strict+=' -Wnon-virtual-dtor -Wmissing-field-initializers -Wdouble-promotion'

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
  OMPI_MCA_oob_tcp_if_include=lo timeout 60 mpiexec.openmpi --allow-run-as-root --oversubscribe \
    --mca btl self,vader -n 3 "$1" </dev/null |
    diff - <(seq -f 'hello world from node %g' 0 2)
  timeout 60 "$2" nbody --generate plummer --bodies 512 --dt 0.001 --steps 20 --nodes 2 \
    --transport shm --json | jq --exit-status '.energy_final / .energy_initial - 1 | fabs < 1e-4'
}
