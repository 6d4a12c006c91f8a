# All that Orrery needs, without root:
#   conda env create --file environment.yml && conda activate orrery && ./run demo
name: orrery
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - binutils
  - cmake>=3.25
  - ninja
  - ccache
  - pkg-config
  - libboost-devel>=1.81
  - cereal
  - cli11
  - fmt>=12
  - giflib
  - hdf5
  - libhwy
  - libpng
  - nlohmann_json
  - openmpi
  - pugixml
  - tbb-devel
  - xxhash
  - zlib
  # For the tests.
  - catch2
  - rapidcheck
  - graphviz
  - jq
  - python=3.13
