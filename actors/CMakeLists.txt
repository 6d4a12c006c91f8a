orrery_add_library(actors)
target_link_libraries(orrery_actors
  PUBLIC orrery::runtime
  PRIVATE GIF::GIF PNG::PNG PkgConfig::xxhash)
