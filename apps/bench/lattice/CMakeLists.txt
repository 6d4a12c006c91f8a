add_executable(bench_lattice main.cpp balance.cpp heat.cpp life.cpp modes.cpp plain.cpp solvers.cpp)
target_link_libraries(bench_lattice PRIVATE bench_harness cli_lattice nlohmann_json::nlohmann_json)
# Only when compiling: to link with -ffast-math would flush Orrery's subnormals too.
set_source_files_properties(plain.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math")
foreach(peer devito_peer.py lbmpy_peer.py)
  configure_file(${peer} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${peer} COPYONLY)
endforeach()
add_dependencies(bench_lattice orrery)
orrery_add_mpi_peer(bench_lattice heat_mpi heat_mpi.cpp)
