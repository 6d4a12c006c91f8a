add_executable(bench_collectives main.cpp players.cpp)
target_link_libraries(bench_collectives PRIVATE bench_harness orrery::orrery)
# Like the peer, whose reductions choose their instructions at run time.
target_compile_options(bench_collectives PRIVATE -O3 -march=native)
orrery_add_mpi_peer(bench_collectives collectives_mpi mpi.cpp)
