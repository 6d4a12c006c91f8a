orrery_add_library(runtime)
target_link_libraries(orrery_runtime
  PUBLIC orrery::net Boost::headers cereal::cereal CAF::core
  PRIVATE TBB::tbb)
