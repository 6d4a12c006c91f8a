add_executable(bench_lattice main.cpp balance.cpp heat.cpp life.cpp modes.cpp)
target_link_libraries(bench_lattice PRIVATE bench_harness cli_lattice nlohmann_json::nlohmann_json)
add_dependencies(bench_lattice orrery)
orrery_add_mpi_peer(bench_lattice heat_mpi heat_mpi.cpp)
