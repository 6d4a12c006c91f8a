add_executable(bench_processes main.cpp)
target_link_libraries(bench_processes PRIVATE bench_harness orrery::timeline)
configure_file(simpy_peer.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/simpy_peer.py COPYONLY)
