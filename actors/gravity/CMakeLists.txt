orrery_add_library(gravity)
target_link_libraries(orrery_gravity
  PUBLIC orrery::group orrery::run
  PRIVATE hwy::hwy)
