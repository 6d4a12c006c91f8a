find_package(nlohmann_json REQUIRED)

orrery_add_library(graph)
target_link_libraries(orrery_graph
  PRIVATE pugixml::pugixml ZLIB::ZLIB $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
