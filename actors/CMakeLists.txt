orrery_add_library(actors)
target_link_libraries(orrery_actors
  PUBLIC orrery::runtime
  PRIVATE GIF::GIF PNG::PNG PkgConfig::xxhash)
# Random numbers keep their bits on a processor that can fuse a multiplication and an addition.
set_source_files_properties(src/random.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
