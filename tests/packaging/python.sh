#!/usr/bin/env bash
# Has pip install the checkout's last commit from git, and the wheel that it has built for that, each
# in a fresh environment outside the checkout. Both run the README's Python and the orrery command.
set -euo pipefail
checkout=$(git -C "$(dirname "${BASH_SOURCE[0]}")" rev-parse --show-toplevel)
source=git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_CACHE_DIR=$scratch/cache
# The same compiler, folders and flags as in ./run, so that ccache holds all but the module.
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch CCACHE_SLOPPINESS=pch_defines,time_macros
export CXX=c++ CMAKE_CXX_COMPILER_LAUNCHER=ccache SKBUILD_BUILD_DIR=build
export CMAKE_ARGS=-DORRERY_WERROR=${ORRERY_WERROR:-OFF}

# usage: first_block LANGUAGE
first_block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`\`\`/!p}" "$checkout/README.md"; }

# usage: try ENVIRONMENT
try() {
  echo "packaging: Python, from $1"
  first_block python >example.py
  timeout 120 "$1/bin/python" example.py | diff - <(first_block text)
  timeout 60 "$1/bin/orrery" nbody --generate plummer --bodies 512 --dt 0.001 --steps 20 --nodes 2 \
    --transport shm --json | jq --exit-status '.energy_error < 1e-4'
  # All that they load from the system is what any Linux has.
  if ldd "$1"/lib/*/site-packages/orrery/{_core*.so,bin/orrery} | grep '=>' | grep -v "=> $scratch/" |
    grep -vE '^\s(libc|libm|libdl|libpthread|libresolv|libz|libgcc_s|libstdc\+\+)\.so'; then
    echo "packaging: the wheel does not carry those" >&2
    exit 1
  fi
}

python3 -m venv git
if CMAKE_ARGS=-DCMAKE_IGNORE_PATH=/usr/include/hdf5/serial git/bin/pip install "$source" &>refusal; then
  echo "packaging: pip did not miss HDF5" >&2
  exit 1
fi
grep 'apt-get install libhdf5-dev$' refusal || { cat refusal; exit 1; }

git/bin/pip install --quiet "$source"
try git

python3 -m venv wheel
wheel/bin/pip install --quiet "$(find cache -name 'orrery-*.whl')"
try wheel
