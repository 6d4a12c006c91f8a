add_subdirectory(io)

orrery_add_library(actors)
target_link_libraries(orrery_actors
  PUBLIC orrery::runtime orrery::io)
# Random numbers keep their bits on a processor that can fuse a multiplication and an addition.
set_source_files_properties(src/random.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

add_subdirectory(gravity)
