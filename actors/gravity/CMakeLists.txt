orrery_add_library(gravity)
target_link_libraries(orrery_gravity
  PUBLIC orrery::group orrery::run
  PRIVATE hwy::hwy)

# These run once in many steps, and ./run demo waits for them to compile.
set_source_files_properties(src/collectives.cpp src/model.cpp src/simulation.cpp
  PROPERTIES COMPILE_OPTIONS -O1)
