orrery_add_tests(graph orrery::graph)
find_package(nlohmann_json REQUIRED)
target_link_libraries(test_graph_perfetto PRIVATE nlohmann_json::nlohmann_json)
