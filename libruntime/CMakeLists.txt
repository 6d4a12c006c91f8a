if(CAF_FOUND)
  orrery_add_library(runtime)
  target_link_libraries(orrery_runtime PUBLIC CAF::core)
else()
  message(NOTICE "Building without <orrery/caf.hpp>, which needs CAF 0.17. All else is there.")
  orrery_add_library(runtime WITHOUT src/caf/)
  target_compile_definitions(orrery_runtime INTERFACE ORRERY_WITHOUT_CAF)
endif()
target_link_libraries(orrery_runtime
  PUBLIC orrery::net Boost::headers cereal::cereal
  PRIVATE TBB::tbb)
