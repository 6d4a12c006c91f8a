#!/usr/bin/env bash
# usage: use_installed.sh BUILD_FOLDER COMPILER
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$1" --prefix "$scratch/prefix" >/dev/null
cmake -S "$here/consumer" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/prefix" \
  -DCMAKE_CXX_COMPILER="$2"
cmake --build "$scratch/build"
for transport in threads shm; do
  for nodes in {1..8}; do
    "$scratch/build/hello" --nodes "$nodes" --transport $transport |
      diff - <(seq -f 'hello world from node %g' 0 $((nodes - 1)))
  done
done
