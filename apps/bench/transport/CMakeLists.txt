add_executable(bench_transport main.cpp contestant.cpp scale.cpp)
target_link_libraries(bench_transport PRIVATE bench_harness orrery::io orrery::net Threads::Threads)

# Every contestant writes and reads its bytes with the same code, compiled the same way.
add_executable(transport_orrery orrery.cpp)
target_link_libraries(transport_orrery PRIVATE orrery::net)
add_executable(transport_bare bare.cpp)
foreach(contestant transport_orrery transport_bare)
  target_compile_options(${contestant} PRIVATE -O3 -march=native)
  add_dependencies(bench_transport ${contestant})
endforeach()
orrery_add_mpi_peer(bench_transport transport_mpi mpi.cpp)
