# All of orrery::orrery but gravity, which has its own tests and is slow to build with sanitizers.
add_library(actors_under_test INTERFACE)
target_include_directories(actors_under_test INTERFACE ${PROJECT_SOURCE_DIR}/actors/include)
target_link_libraries(actors_under_test INTERFACE
  orrery::timeline orrery::lattice orrery::particles orrery::grammar)
orrery_add_tests(actors actors_under_test)

add_library(checkpoint_world STATIC checkpoint_world.cpp)
target_include_directories(checkpoint_world PUBLIC .. ${PROJECT_SOURCE_DIR}/actors/run/src)
target_link_libraries(checkpoint_world PUBLIC actors_under_test fmt::fmt)
target_link_libraries(test_actors_checkpoint PRIVATE checkpoint_world)
target_link_libraries(test_actors_checkpoint_refusal PRIVATE checkpoint_world)

# g++ 15 takes a flag that it has made for the temporaries of a `co_await` to be unset.
target_compile_options(test_actors_work_pool PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

target_include_directories(test_actors_switch PRIVATE ${PROJECT_SOURCE_DIR}/apps)

# These run the loops of their own rules, which take minutes unless they are optimised.
if(ORRERY_SANITIZE)
  file(GLOB with_kernels lattice_*_test.cpp pairs_test.cpp)
  set_source_files_properties(${with_kernels} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
