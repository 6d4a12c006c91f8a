add_executable(bench_timeline main.cpp)
target_link_libraries(bench_timeline PRIVATE bench_harness orrery::orrery)
add_dependencies(bench_timeline orrery)
