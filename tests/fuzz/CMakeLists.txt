if(NOT ORRERY_BUILD_APPS)
  return()
endif()
set(root ${PROJECT_SOURCE_DIR})

# The inputs that have been kept are replayed in every build.
orrery_add_tests(fuzz command_epidemic command_life command_nbody)
target_sources(test_fuzz_replay PRIVATE
  atoms.cpp checkpoint.cpp edge_list.cpp fabric.cpp grammar.cpp image.cpp lattice.cpp pattern.cpp
  table.cpp trace.cpp)
target_include_directories(test_fuzz_replay PRIVATE ${root}/actors/run/src ${root}/actors/lattice/src)

if(NOT ORRERY_FUZZ)
  return()
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "ORRERY_FUZZ needs libFuzzer: give -DCMAKE_CXX_COMPILER=clang++-22")
endif()
find_package(nlohmann_json REQUIRED)
find_package(pegtl REQUIRED)

add_library(fuzzing INTERFACE)
target_compile_options(fuzzing INTERFACE -fsanitize=fuzzer-no-link,address,undefined
  -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -gline-tables-only -ffunction-sections)
# A source may refer to more of Orrery, from functions that no reader calls.
target_link_options(fuzzing INTERFACE -fsanitize=fuzzer,address,undefined
  -Wl,--gc-sections,-z,start-stop-gc)
target_include_directories(fuzzing INTERFACE .. ${root}/apps ${root}/graph/src
  ${root}/actors/io/src ${root}/actors/run/src ${root}/actors/lattice/src
  $<TARGET_PROPERTY:orrery::orrery,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(fuzzing INTERFACE
  ORRERY_SOURCE_DIR="${root}" ORRERY_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(fuzzing INTERFACE
  fmt::fmt GIF::GIF PNG::PNG PkgConfig::xxhash nlohmann_json::nlohmann_json taocpp::pegtl
  PkgConfig::hdf5 pugixml::pugixml ZLIB::ZLIB)

# Makes the program fuzz_NAME of NAME.cpp and of the sources that the other arguments match.
function(orrery_add_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${root}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(fuzz_${name}_reader OBJECT ${name}.cpp ../support/files.cpp ${sources})
  target_link_libraries(fuzz_${name}_reader PUBLIC fuzzing)
  add_executable(fuzz_${name} entry.cpp)
  target_compile_definitions(fuzz_${name} PRIVATE TARGET=${name})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_reader)
endfunction()

set(io graph/src/io/*.cpp actors/io/src/state_hash.cpp)
set(table ${io} actors/io/src/table*.cpp apps/cli/command.cpp)
orrery_add_fuzzer(atoms ${table} actors/io/src/atoms.cpp actors/io/src/lammps_data.cpp
  actors/io/src/xyz.cpp)
orrery_add_fuzzer(checkpoint ${io} actors/array/src/random.cpp actors/run/src/checkpoint/archive.cpp
  actors/run/src/checkpoint/manifest.cpp actors/run/src/checkpoint/shard_file.cpp
  tests/fuzz/no_runtime.cpp)
orrery_add_fuzzer(edge_list ${table} apps/cli/epidemic/network*.cpp apps/cli/epidemic/*_formats.cpp
  apps/cli/epidemic/contact_list.cpp apps/cli/epidemic/look_alikes.cpp actors/array/src/random.cpp)
orrery_add_fuzzer(fabric graph/src/fabric.cpp graph/src/topology.cpp)
orrery_add_fuzzer(grammar ${io} graph/src/grammar/*.cpp)
orrery_add_fuzzer(image ${io} actors/io/src/image_reader.cpp)
orrery_add_fuzzer(lattice ${io} actors/io/src/n*.cpp actors/io/src/vtk_*.cpp
  actors/lattice/src/cell_files.cpp actors/domain/src/geometry.cpp)
orrery_add_fuzzer(pattern ${table} apps/cli/life/pattern*.cpp apps/cli/life/r*.cpp
  apps/cli/lattice_job.cpp actors/domain/src/geometry.cpp tests/fuzz/no_runtime.cpp)
orrery_add_fuzzer(table ${table} apps/cli/nbody/read_bodies.cpp apps/cli/nbody/columns.cpp
  apps/cli/nbody/dates.cpp apps/cli/nbody/units.cpp actors/io/src/n*.cpp actors/io/src/vtk_*.cpp
  actors/io/src/hdf5_file.cpp actors/io/src/snapshot.cpp)
orrery_add_fuzzer(trace ${io} graph/src/computation/*.cpp)
