# These run once in many steps, or mostly pass messages, and ./run demo waits for them to compile.
set(unhurried src/collectives.cpp src/model.cpp src/simulation.cpp src/tree/tree.cpp)
set_source_files_properties(${unhurried} PROPERTIES COMPILE_OPTIONS "${ORRERY_LESS_OPTIMISED}")

orrery_add_library(gravity ${unhurried})
target_link_libraries(orrery_gravity
  PUBLIC orrery::group orrery::run
  PRIVATE orrery::domain hwy::hwy)
