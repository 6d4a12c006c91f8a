add_executable(bench_actors main.cpp messaging.cpp savina.cpp work_pool.cpp)
target_link_libraries(bench_actors PRIVATE orrery::array bench_harness)

orrery_add_mpi_peer(bench_actors actors_peer mpi_peer.cpp)

if(CAF_FOUND)
  find_library(CAF_IO_LIBRARY caf_io)
  add_executable(actors_peer_caf caf_peer.cpp)
  target_link_libraries(actors_peer_caf PRIVATE CAF::core ${CAF_IO_LIBRARY} Threads::Threads)
  add_dependencies(bench_actors actors_peer_caf)
endif()

configure_file(ping_pong.escript ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ping_pong.escript COPYONLY)
