if(NOT ORRERY_BUILD_APPS)
  return()
endif()

orrery_batch_sources(sources targets targets/restore.cpp)
add_library(fuzz_targets STATIC ${sources})
target_include_directories(fuzz_targets PRIVATE
  ${PROJECT_SOURCE_DIR}/actors/lattice/src ${PROJECT_SOURCE_DIR}/actors/timeline/src)
target_link_libraries(fuzz_targets
  PUBLIC test_support
  PRIVATE checkpoint_world command_epidemic command_life command_nbody command_rules
          PkgConfig::hdf5 ZLIB::ZLIB)
orrery_precompile(fuzz_targets WITH tests)

# The inputs that have been kept are replayed in every build.
orrery_add_tests(fuzz fuzz_targets)

if(ORRERY_FUZZ)
  add_executable(fuzzer entry.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
