add_executable(bench_cluster main.cpp)
target_link_libraries(bench_cluster PRIVATE bench_harness)

add_executable(cluster_actors actors.cpp)
target_link_libraries(cluster_actors PRIVATE orrery::array)
add_dependencies(bench_cluster cluster_actors)
orrery_add_mpi_peer(bench_cluster cluster_peer mpi.cpp)

configure_file(on_hosts.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/on_hosts.sh COPYONLY)
