# The Debian packages that Orrery needs, and how to get them. Sourced by ./run and .ci/run.

# Debian 12's default Boost is too old.
boost=libboost-dev boost_context=libboost-context-dev
if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
  boost=libboost1.81-dev boost_context=libboost-context1.81-dev
fi

header_packages=("$boost" libcli11-dev nlohmann-json3-dev)
library_packages=(
  "$boost_context" libcaf-dev libcereal-dev libfmt-dev libgif-dev libhdf5-dev libhwy-dev libpng-dev
  libpugixml-dev libtbb-dev libxxhash-dev zlib1g-dev
)
build_packages=(
  g++ cmake ninja-build ccache pkg-config "${header_packages[@]}" "${library_packages[@]}"
  catch2 librapidcheck-dev libfabric-dev openmpi-bin libopenmpi-dev
)
test_packages=(
  gdb golly graphviz iproute2 jq python3-dev python3-venv spin
  mpich libmpich-dev hpcc lammps netpipe-openmpi netpipe-mpich2
)

# Whether the active conda environment has a compiler, as one made from environment.yml does. Many
# shells start in conda's base environment, which has none.
in_conda() { [[ -n ${CONDA_PREFIX:-} && -x $CONDA_PREFIX/bin/c++ ]]; }

# Installs whichever of its arguments are missing. Asks before that removes another package.
install_missing() {
  local package
  local -a missing=() removed=() as_root=()
  ! in_conda || return 0
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Make and activate the conda environment of environment.yml," \
      "or install the equivalents of these and use cmake directly: $*" >&2
    exit 1
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0

  echo "Installing: ${missing[*]}" >&2
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  mapfile -t removed < <(apt-get install --simulate --no-install-recommends "${missing[@]}" |
    awk '$1 == "Remv" { print $2 }')
  if [[ ${#removed[@]} -gt 0 ]]; then
    echo "Warning: this replaces packages that you have installed: ${removed[*]}" >&2
    if [[ -t 0 ]]; then
      read -r -p "Go on? [y/N] "
      [[ $REPLY == [yY]* ]] || exit 1
    fi
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# The environment that the Python package is built and tested in. CMake looks for build/venv.
install_python() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/orrery/python
  ! in_conda || prefix=$CONDA_PREFIX/var/orrery/python
  if ! cmp --silent apps/python/requirements.txt "$prefix/requirements.txt"; then
    echo "Installing: apps/python/requirements.txt, in $prefix" >&2
    python3 -m venv "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check \
      --requirement apps/python/requirements.txt >&2
    cp apps/python/requirements.txt "$prefix"
  fi
  mkdir -p build
  ln -sfn "$prefix" build/venv
}

# Debian's MPICH cannot load a libfabric provider, and conda-forge's can. Without micromamba, the
# tests and benchmarks that need it are skipped.
install_mpich() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/orrery/mpich
  command -v micromamba >/dev/null && ! in_conda || return 0
  if [[ ! -x $prefix/bin/mpiexec ]]; then
    echo "Installing: MPICH 5, in $prefix" >&2
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge mpich=5 >&2
  fi
  mkdir -p build
  ln -sfn "$prefix" build/mpich
}
