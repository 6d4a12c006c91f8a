add_executable(bench_switch main.cpp)
target_link_libraries(bench_switch PRIVATE bench_harness orrery::orrery)
