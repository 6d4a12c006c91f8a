add_executable(bench_grammar main.cpp by_hand.cpp)
target_link_libraries(bench_grammar PRIVATE bench_harness orrery::orrery)
target_compile_definitions(bench_grammar PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/apps/examples")
