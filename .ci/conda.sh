#!/usr/bin/env bash
# Runs the README's two commands in the conda environment of environment.yml, on a copy of the
# checkout, with shared libraries. Needs micromamba, and no root.
#
# usage: .ci/conda.sh [ENVIRONMENT [COMMAND...]]
# ENVIRONMENT is made if it is absent, and is left for the next time. COMMAND takes the place of
# the two.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source .ci/copy.sh

environment=$(realpath --canonicalize-missing "${1:-build/conda/environment}")
command=("${@:2}")
[[ ${#command[@]} -gt 0 ]] || command=(bash -c './run demo && ./run test')

[[ -d $environment ]] || micromamba create --yes --quiet --prefix "$environment" --file environment.yml
copy_checkout build/conda/checkout
cd build/conda/checkout
ORRERY_WERROR=ON CMAKE_ARGS=-DBUILD_SHARED_LIBS=ON \
  exec micromamba run --prefix "$environment" "${command[@]}"
