add_executable(bench_collectives main.cpp players.cpp)
target_link_libraries(bench_collectives PRIVATE bench_harness orrery::group)
orrery_add_mpi_peer(bench_collectives collectives_mpi mpi.cpp)
