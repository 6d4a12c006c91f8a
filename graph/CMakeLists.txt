find_package(nlohmann_json REQUIRED)
find_package(pegtl REQUIRED)

orrery_add_library(graph)
target_link_libraries(orrery_graph
  PRIVATE pugixml::pugixml ZLIB::ZLIB
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:taocpp::pegtl>)
