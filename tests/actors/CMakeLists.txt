orrery_add_tests(actors orrery::orrery)

add_library(checkpoint_world STATIC checkpoint_world.cpp)
target_include_directories(checkpoint_world PUBLIC .. ${PROJECT_SOURCE_DIR}/actors/run/src)
target_link_libraries(checkpoint_world PUBLIC orrery::orrery fmt::fmt)
target_link_libraries(test_actors_checkpoint PRIVATE checkpoint_world)
target_link_libraries(test_actors_checkpoint_refusal PRIVATE checkpoint_world)

target_include_directories(test_actors_switch PRIVATE ${PROJECT_SOURCE_DIR}/apps)

# These run the loops of their own rules, which take minutes unless they are optimised.
if(ORRERY_SANITIZE)
  file(GLOB with_kernels lattice_*_test.cpp pairs_test.cpp)
  set_source_files_properties(${with_kernels} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
