orrery_add_library(particles)
target_link_libraries(orrery_particles PUBLIC orrery::domain orrery::io)
target_compile_options(orrery_particles INTERFACE ${without_errno})
# g++ 15 takes the swap of two variants, inside std::stable_sort, for a read of what is not set.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(orrery_particles PRIVATE -Wno-maybe-uninitialized)
endif()
